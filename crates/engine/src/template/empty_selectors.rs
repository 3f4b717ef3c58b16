//! Keys that select everything when they are empty, such as a NetworkPolicy's `from`. A template
//! must not leave one empty by accident, as when a loop has no item.
//!
//! A key's name alone only makes it a *suspect*; the type of the map that holds it decides. A
//! fragment has no type until it is placed, so its suspects are judged later, in the manifest.

use opless_data::diagnostic::Diagnostic;
use opless_data::node::{Entry, Node};
use opless_data::source::Origin;
use opless_kubernetes::schema::{Schema, Shape};
use smol_str::SmolStr;

use super::Host;
use super::fill::Filled;
use super::skeleton::{MapPart, YamlPart};

/// A key that came out empty, and that has the name of such a field.
pub struct Suspect {
    pub key: SmolStr,
    pub origin: Origin,
    /// `None` if the key was dropped.
    pub value: Option<Node>,
    /// The map that it is, or would have been, in.
    pub holder: Node,
}

fn is_peers(key: &str) -> bool {
    key == "from" || key == "to"
}

/// A quick test, which spares most values the slower `is_suspect`.
#[inline]
pub fn may_be_suspect(node: &Node) -> bool {
    node.is_empty() || node.entries().first().is_some_and(|entry| entry.node.is_empty())
}

/// Whether `key` came out empty, though the template does not write it as empty. `kind` is that of
/// its manifest.
pub fn is_suspect(
    key: &str,
    part: &YamlPart,
    filled: &Filled,
    map: &MapPart,
    kind: Option<&str>,
) -> bool {
    let (node, is_emptied) = match (part, filled) {
        (YamlPart::Fixed(_), _) | (_, Filled::Dropped) => return false,
        (_, Filled::Emptied) => (&Node::default(), true),
        (_, Filled::Node(node)) => (node, false),
    };
    match key {
        "from" | "to" => node.is_empty() && (kind.is_some() || is_rule(map)),
        // Containers and Services have `ports` too, so outside a manifest the map must look like a
        // rule. If `ports` was its only key and was dropped, the map is dropped too, and nothing is
        // selected.
        "ports" => {
            node.is_empty()
                && (kind.is_some() || is_rule(map) || (!is_emptied && map.entries.len() == 1))
        }
        "resourceNames" | "loadBalancerSourceRanges" => {
            is_emptied || (matches!(part, YamlPart::List(_)) && node.is_empty())
        }
        _ if key == "selector" || (key.ends_with("Selector") && key != "nodeSelector") => {
            node.is_null()
                || (matches!(part, YamlPart::Map(_))
                    && node.entries().iter().all(|entry| entry.node.is_empty()))
        }
        _ => false,
    }
}

/// Whether the map has the keys of a NetworkPolicy's rule.
fn is_rule(map: &MapPart) -> bool {
    map.entries.iter().any(|(key, ..)| is_peers(key))
        && map.entries.iter().all(|(key, ..)| is_peers(key) || key == "ports")
}

/// Whether empty means everything for `key` in a map of the type `holder`. Where a custom
/// resource's schema does not say what a field is, its name decides.
pub fn selects_everything(key: &str, holder: Option<&Schema>, kind: &str) -> bool {
    let name = holder.map_or("", Schema::short_name);
    let field = holder.and_then(|holder| holder.field(key));
    let may_be =
        |shape| field.is_none_or(|field| field.shape == shape || field.shape == Shape::Any);
    match key {
        "from" | "to" | "ports" if name.is_empty() => {
            kind.ends_with("NetworkPolicy") && may_be(Shape::Array)
        }
        "from" | "to" | "ports" => {
            matches!(name, "NetworkPolicyIngressRule" | "NetworkPolicyEgressRule")
        }
        "resourceNames" | "loadBalancerSourceRanges" => may_be(Shape::Array),
        // Calico writes its selectors as strings.
        _ => {
            may_be(Shape::Object)
                || holder.is_some_and(|it| name.is_empty() && it.property(key).is_some())
        }
    }
}

impl Suspect {
    pub fn error(&self) -> Diagnostic {
        let hint = match self.key.as_str() {
            "loadBalancerSourceRanges" => "to mean everything, put the key itself under `{% if %}`",
            "from" | "to" | "ports" | "resourceNames" => {
                "put the whole rule under `{% if %}`; to mean everything, leave the key out"
            }
            _ => "put what holds it under `{% if %}`; to select everything, write `{}`",
        };
        Diagnostic::error(format!("`{}` came out empty, which would mean everything", self.key))
            .at(self.origin)
            .hint(hint)
    }

    /// The key under which this suspect ended up in `map`, if it did.
    fn key_in<'a>(&'a self, map: &'a Node) -> Option<&'a str> {
        let Some(value) = &self.value else {
            return self.was_dropped_from(map).then_some(&self.key);
        };
        // A caller may have put the value under a key of its own, as in `podSelector: {{ x.selector
        // }}`.
        let is_its_key = |entry: &Entry| {
            entry.origin == self.origin || (entry.key.ends_with("elector") && value.is_map())
        };
        let is_its_value =
            |entry: &Entry| entry.node.origin == value.origin && entry.node == *value;
        let entry = map.entries().iter().find(|entry| is_its_key(entry) && is_its_value(entry))?;
        Some(&entry.key)
    }

    /// A dropped key leaves no trace, so its map is recognised by the entries that stood beside it.
    fn was_dropped_from(&self, map: &Node) -> bool {
        let mut has_neighbour = false;
        for neighbour in self.holder.entries() {
            if let Some(entry) = map.entry(&neighbour.key)
                && entry.origin == neighbour.origin
            {
                // The same line with another value comes from another call of the fragment.
                if entry != neighbour {
                    return false;
                }
                has_neighbour = true;
            }
        }
        has_neighbour && !map.has(&self.key)
    }
}

/// Judges what fragments left empty, by where it stands in `documents`.
pub fn check(documents: &[Node], suspects: &[Suspect], host: &dyn Host) -> Result<(), Diagnostic> {
    if suspects.is_empty() {
        return Ok(());
    }
    documents.iter().try_for_each(|document| visit(document, None, "", suspects, host))
}

/// `kind` is that of the nearest manifest around `node`; empty if there is none.
fn visit(
    node: &Node,
    ty: Option<&Schema>,
    kind: &str,
    suspects: &[Suspect],
    host: &dyn Host,
) -> Result<(), Diagnostic> {
    let is_object = node.has("apiVersion") && node.has("kind") && ty.is_none_or(|ty| ty.open);
    let own_type =
        if is_object { host.type_of(node["apiVersion"].text(), node["kind"].text()) } else { None };
    let ty = if is_object { own_type.as_deref() } else { ty };
    let kind = if is_object { node["kind"].text() } else { kind };
    for suspect in suspects {
        if suspect
            .key_in(node)
            .is_some_and(|key| kind.is_empty() || selects_everything(key, ty, kind))
        {
            return Err(suspect.error());
        }
    }
    for entry in node.entries() {
        let field = ty.and_then(|ty| ty.field(&entry.key));
        visit(&entry.node, field.map(|field| &**field), kind, suspects, host)?;
    }
    let item_type = ty.and_then(|ty| ty.items.as_deref());
    node.items().iter().try_for_each(|item| visit(item, item_type, kind, suspects, host))
}
