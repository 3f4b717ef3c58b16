//! Keys for which empty means everything, such as a NetworkPolicy's `from`. A template must not leave one empty by accident.
//!
//! The type of the key's place decides. A fragment has no place yet, so what it leaves empty is judged in the manifest.

use smol_str::SmolStr;

use super::Host;
use super::fill::Filled;
use super::skeleton::{MapPart, Part};
use crate::data::diagnostic::Diagnostic;
use crate::data::node::Node;
use crate::data::source::Origin;
use crate::kubernetes::schema::{Schema, Shape};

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

/// False for most values, whatever their key.
#[inline]
pub fn may_be_suspect(node: &Node) -> bool {
    node.is_empty() || node.entries().first().is_some_and(|entry| entry.node.is_empty())
}

/// Whether `key` came out empty without the template saying so in so many words. `kind` is that of its manifest.
pub fn is_suspect(key: &str, part: &Part, filled: &Filled, map: &MapPart, kind: Option<&str>) -> bool {
    let (node, is_emptied) = match (part, filled) {
        (Part::Fixed(_), _) | (_, Filled::Dropped) => return false,
        (_, Filled::Emptied) => (&Node::default(), true),
        (_, Filled::Node(node)) => (node, false),
    };
    match key {
        "from" | "to" => node.is_empty() && (kind.is_some() || is_rule(map)),
        // Containers and Services have `ports` too, and a map that held nothing else is gone.
        "ports" => node.is_empty() && (kind.is_some() || is_rule(map) || (!is_emptied && map.entries.len() == 1)),
        "resourceNames" | "loadBalancerSourceRanges" => {
            is_emptied || (matches!(part, Part::List(_)) && node.is_empty())
        }
        _ if key == "selector" || (key.ends_with("Selector") && key != "nodeSelector") => {
            node.is_null() || (matches!(part, Part::Map(_)) && node.entries().iter().all(|entry| entry.node.is_empty()))
        }
        _ => false,
    }
}

fn is_rule(map: &MapPart) -> bool {
    map.entries.iter().any(|(key, ..)| is_peers(key))
        && map.entries.iter().all(|(key, ..)| is_peers(key) || key == "ports")
}

/// Whether empty means everything for `key` in a map of the type `holder`. Where a custom resource's schema does not
/// say what a field is, its name stands.
pub fn is_meant(key: &str, holder: Option<&Schema>, kind: &str) -> bool {
    let (name, field) = (holder.map_or("", Schema::short_name), holder.and_then(|holder| holder.field(key)));
    let may_be = |shape| field.is_none_or(|field| field.shape == shape || field.shape == Shape::Any);
    match key {
        "from" | "to" | "ports" if name.is_empty() => kind.ends_with("NetworkPolicy") && may_be(Shape::Array),
        "from" | "to" | "ports" => matches!(name, "NetworkPolicyIngressRule" | "NetworkPolicyEgressRule"),
        "resourceNames" | "loadBalancerSourceRanges" => may_be(Shape::Array),
        // Calico writes its selectors as strings.
        _ => may_be(Shape::Object) || holder.is_some_and(|it| name.is_empty() && it.property(key).is_some()),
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

    /// The key of `map` that this is: its own if `map` holds the entries beside it, or the one that its value was put under.
    fn key_in<'a>(&'a self, map: &'a Node) -> Option<&'a str> {
        let is_same = |a: &Node, b: &Node| a.origin == b.origin && a == b;
        let Some(value) = &self.value else {
            let mut beside = self.holder.entries().iter();
            let is_here = beside.any(|it| map.entry(&it.key).is_some_and(|own| own.origin == it.origin))
                && self
                    .holder
                    .entries()
                    .iter()
                    .all(|it| map.entry(&it.key).is_none_or(|own| own.origin != it.origin || own == it));
            return (is_here && !map.has(&self.key)).then_some(&self.key);
        };
        let is_own = |key: &str, origin| origin == self.origin || (key.ends_with("elector") && value.is_map());
        map.entries().iter().find(|it| is_own(&it.key, it.origin) && is_same(&it.node, value)).map(|it| it.key.as_str())
    }
}

/// Judges what fragments left empty, by where it stands in `documents`.
pub fn check(documents: &[Node], suspects: &[Suspect], host: &dyn Host) -> Result<(), Diagnostic> {
    fn visit(
        node: &Node,
        ty: Option<&Schema>,
        kind: &str,
        suspects: &[Suspect],
        host: &dyn Host,
    ) -> Result<(), Diagnostic> {
        let is_object = node.has("apiVersion") && node.has("kind") && ty.is_none_or(|ty| ty.open);
        let own = is_object.then(|| host.type_of(node["apiVersion"].text(), node["kind"].text()));
        let (ty, kind) = own.as_ref().map_or((ty, kind), |own| (own.as_deref(), node["kind"].text()));
        let is_guilty =
            |suspect: &&Suspect| suspect.key_in(node).is_some_and(|key| kind.is_empty() || is_meant(key, ty, kind));
        if let Some(suspect) = suspects.iter().find(is_guilty) {
            return Err(suspect.error());
        }
        let fields = node.entries().iter().map(|it| (&it.node, ty.and_then(|ty| ty.field(&it.key))));
        let items = node.items().iter().map(|item| (item, ty.and_then(|ty| ty.items.as_ref())));
        fields.chain(items).try_for_each(|(part, ty)| visit(part, ty.map(|ty| &**ty), kind, suspects, host))
    }
    documents.iter().filter(|_| !suspects.is_empty()).try_for_each(|it| visit(it, None, "", suspects, host))
}
