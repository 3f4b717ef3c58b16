//! Whether a policy's `matchConstraints`, or a binding's `matchResources`, take in an object.

use opless_data::node::Node;

use crate::label_selector::{selects, term_holds};
use smol_str::SmolStr;

use super::UNDECLARED_NAMESPACE;
use crate::object::split_api_version;
use crate::plural::guess_plural;
use crate::schema::{KindSchema, table};

/// The label that every Namespace has.
pub const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// An answer, or what it depends on that opless does not know.
pub type Maybe = Result<bool, &'static str>;

/// An object, as a request to create it names it.
pub struct Subject<'a> {
    pub node: &'a Node,
    pub(super) schema: Option<&'a KindSchema>,
    pub(super) group: &'a str,
    pub(super) version: &'a str,
    pub(super) kind: &'a str,
    pub(super) plural: SmolStr,
    pub(super) is_plural_guessed: bool,
    /// Empty if it has none.
    pub(super) namespace: &'a str,
    pub(super) name: &'a str,
}

impl<'a> Subject<'a> {
    pub fn new(node: &'a Node, schema: Option<&'a KindSchema>) -> Subject<'a> {
        let api_version = node["apiVersion"].text();
        let kind = node["kind"].text();
        let metadata = &node["metadata"];
        let (group, version) = split_api_version(api_version);
        let stated = schema.and_then(|schema| schema.plural.clone());
        let builtin =
            || table::kind_in_group(group, kind).map(|known| SmolStr::new_static(known.plural));
        let known = stated.or_else(builtin);
        Subject {
            node,
            schema,
            group,
            version,
            kind,
            is_plural_guessed: known.is_none(),
            plural: known.unwrap_or_else(|| guess_plural(kind).into()),
            namespace: metadata["namespace"].text(),
            name: metadata["name"].text(),
        }
    }

    /// A server generates the name before it asks any policy.
    pub(super) fn is_name_generated(&self) -> bool {
        self.name.is_empty() && !self.node["metadata"]["generateName"].text().is_empty()
    }

    /// The namespace of the request. For a Namespace, that is its own name.
    pub(super) fn request_namespace(&self) -> &'a str {
        if self.is_namespace() { self.name } else { self.namespace }
    }

    fn is_namespace(&self) -> bool {
        self.kind == "Namespace" && self.group.is_empty()
    }

    /// Whether the rules of `selection` take it in. With none, as a binding may have, they do.
    pub(super) fn is_named_by(&self, selection: &Node) -> Maybe {
        let any = |key: &str| {
            selection[key]
                .items()
                .iter()
                .map(|rule| self.fits(rule, selection))
                .fold(Ok(false), either)
        };
        let is_included =
            if selection["resourceRules"].is_empty() { Ok(true) } else { any("resourceRules") };
        both(is_included, || match any("excludeResourceRules") {
            Err(UPDATE) => Ok(true),
            is_excluded => is_excluded.map(|is_excluded| !is_excluded),
        })
    }

    fn fits(&self, rule: &Node, selection: &Node) -> Maybe {
        let lists = |key: &str, wanted: &str| {
            rule[key].items().iter().any(|item| item.text() == wanted || item.text() == "*")
        };
        let is_resource = |item: &Node| {
            let name = item.text().strip_suffix("/*").unwrap_or(item.text());
            name == self.plural || name == "*"
        };
        let names = &rule["resourceNames"];
        let is_about_it = rule["resources"].items().iter().any(is_resource)
            && lists("apiGroups", self.group)
            && rule["scope"].text()
                != if self.namespace.is_empty() { "Namespaced" } else { "Cluster" }
            && (names.is_empty() || names.items().iter().any(|name| name.text() == self.name));
        if !is_about_it {
            return Ok(false);
        }
        let operation = if lists("operations", "CREATE") {
            Ok(true)
        } else {
            unless(lists("operations", "UPDATE"), UPDATE)
        };
        both(operation, || {
            let is_served = |version: &Node| {
                table::kind_in_group(self.group, self.kind).is_none()
                    || table::kind(&format!("{}/{}", self.group, version.text()), self.kind)
                        .is_some()
            };
            let converts = || {
                selection["matchPolicy"].text() != "Exact"
                    && rule["apiVersions"].items().iter().any(is_served)
            };
            if lists("apiVersions", self.version) {
                Ok(true)
            } else {
                unless(converts(), OTHER_VERSION)
            }
        })
    }

    /// Whether the selectors of `selection` pick it. `labels` are its own, and `namespace` its
    /// Namespace, if that is known.
    pub(super) fn is_picked_by(
        &self,
        selection: &Node,
        labels: &Node,
        namespace: Option<&Node>,
    ) -> Maybe {
        let own = &selection["objectSelector"];
        let outer = &selection["namespaceSelector"];
        both(Ok(selects(own, labels)), || match namespace {
            _ if self.is_namespace() => Ok(selects(outer, labels)),
            _ if self.namespace.is_empty() => Ok(true),
            Some(namespace) => Ok(selects(outer, &namespace["metadata"]["labels"])),
            None => holds(outer, |key| {
                if key == NAME_LABEL { Ok(Some(self.namespace)) } else { Err(UNDECLARED_NAMESPACE) }
            }),
        })
    }
}

const UPDATE: &str = "the object that an update replaces";
const OTHER_VERSION: &str = "the object in another version of its kind";

/// False, unless it `may` be true.
fn unless(may: bool, what: &'static str) -> Maybe {
    if may { Err(what) } else { Ok(false) }
}

fn either(a: Maybe, b: Maybe) -> Maybe {
    if b == Ok(true) || a == Ok(false) { b } else { a }
}

pub fn both(a: Maybe, b: impl FnOnce() -> Maybe) -> Maybe {
    match a {
        Ok(false) => a,
        Ok(true) => b(),
        Err(_) => b().ok().filter(|holds| !holds).map_or(a, Ok),
    }
}

/// For labels of which some cannot be known.
fn holds<'l>(
    selector: &Node,
    label: impl Fn(&str) -> Result<Option<&'l str>, &'static str>,
) -> Maybe {
    let exact = selector["matchLabels"]
        .entries()
        .iter()
        .map(|entry| Ok(label(&entry.key)? == Some(entry.node.text())));
    let terms = selector["matchExpressions"].items().iter();
    let terms = terms.map(|term| Ok(term_holds(term, label(term["key"].text())?)));
    exact.chain(terms).reduce(|so_far, term| both(so_far, || term)).unwrap_or(Ok(true))
}
