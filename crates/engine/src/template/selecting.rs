//! `selector=` and `namespaceSelector=` of a `list`.
//!
//! The labels that a selector requires become queries, which an index answers. So the cost goes by
//! the matches, and not by all objects of the kind.

use minijinja::value::Kwargs;
use minijinja::{Error, State, Value};
use opless_data::diagnostic::{Diagnostic, quote};
use opless_data::node::Node;
use opless_data::source::Origin;
use opless_kubernetes::label_selector;
use smol_str::SmolStr;

use super::{Lookup, Scope, Stop, lookups, value};
use crate::snapshot::{Found, Hit, Item, Query};

/// The label that an API server gives every Namespace.
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub struct Selection {
    /// `None` selects nothing.
    objects: Option<Node>,
    /// `None` leaves the namespaces to the query.
    namespaces: Option<Node>,
}

impl Selection {
    /// `None` if the call has neither argument. An unset selector means what it does in a field of
    /// Kubernetes: no object, or the resource's own namespace. The latter goes into `query`.
    pub fn of(scope: &Scope, kwargs: &Kwargs, query: &mut Query) -> Result<Option<Self>, Error> {
        let given = |key| kwargs.args().any(|given| given == key);
        if !given("selector") && !given("namespaceSelector") {
            return Ok(None);
        }
        let read = |key| checked(&kwargs.get::<Value>(key)?, key).map_err(Error::from);
        let mut selection = Selection { objects: Some(Node::object::<&str>([])), namespaces: None };
        if given("selector") {
            selection.objects = read("selector")?;
        }
        if given("namespaceSelector") {
            let namespaces = read("namespaceSelector")?;
            match namespaces {
                _ if scope.host.is_namespaced(&query.api_version, &query.kind) == Some(false) => {}
                None => _ = query.namespace.get_or_insert_with(|| scope.globals.namespace.clone()),
                Some(_) => selection.namespaces = namespaces,
            }
        }
        Ok(Some(selection))
    }

    /// The objects among those of `asked` that it selects. `find` answers one query.
    pub fn apply<T: Clone>(
        &self,
        scope: &Scope,
        state: &State,
        asked: &Lookup,
        find: impl Fn(&Query) -> Result<Found<T>, Stop>,
    ) -> Result<Found<T>, Stop> {
        let Some(selector) = &self.objects else { return Ok(Found::from_iter([])) };
        let pay = |steps: usize| {
            state.consume_fuel(steps as u64).map_err(|_| Stop::from(super::stop::too_many_steps()))
        };
        let mut chosen: Vec<Item<T>> = Vec::new();
        for query in narrowed(&asked.query, selector) {
            let found = find(&query)?;
            let mut start = 0;
            while let Some(Hit { item: first, .. }) = found.get(start) {
                let end = end_of_namespace(&found, start);
                pay(20)?;
                if self.takes_namespace(scope, &asked.cluster, &first.namespace)? {
                    pay(end - start)?;
                    let items = (start..end).filter_map(|at| found.get(at)).map(|hit| &hit.item);
                    let is_selected = |item: &&Item<T>| {
                        label_selector::selects(selector, &item.node()["metadata"]["labels"])
                    };
                    chosen.extend(items.filter(is_selected).cloned());
                }
                start = end;
            }
        }
        chosen.sort_by(|a, b| a.key().cmp(&b.key()));
        Ok(chosen.into_iter().collect())
    }

    fn takes_namespace(
        &self,
        scope: &Scope,
        cluster: &SmolStr,
        name: &SmolStr,
    ) -> Result<bool, Stop> {
        let Some(selector) = &self.namespaces else { return Ok(true) };
        let terms = selector["matchExpressions"].items().iter().map(|term| term["key"].text());
        let keys = selector["matchLabels"].entries().iter().map(|entry| entry.key.as_str());
        let mut labels = Node::object::<&str>([]);
        if keys.chain(terms).any(|key| key != NAME_LABEL) {
            let known = namespace(scope, cluster, name)?;
            labels = Node::map(known["metadata"]["labels"].entries().iter().cloned(), Origin::NONE);
        }
        labels.set(NAME_LABEL, name.as_str().into());
        Ok(label_selector::selects(selector, &labels))
    }
}

/// The Namespace that the project declares, or else the observed one. Null if it is known to be
/// absent.
fn namespace(scope: &Scope, cluster: &SmolStr, name: &SmolStr) -> Result<Node, Stop> {
    if cluster == "*" {
        let error = Diagnostic::error("a Namespace has its labels in one cluster, and this is `*`");
        return Err(error.hint("loop over `clusters`, and pass each as `cluster`").into());
    }
    let all = Query { api_version: "v1".into(), kind: "Namespace".into(), ..Query::default() };
    let named = Query { name: Some(name.clone()), ..all.clone() };
    if let Some(hit) = lookups::find_declared(scope, cluster, &named)?.get(0) {
        return Ok(hit.item.node());
    }
    if scope.host.readable("v1", "Namespace").is_none() {
        let message = format!("the labels of the namespace {} are not known", quote(name));
        let hint = "declare the Namespace in the project, or add \
                    `{apiVersion: v1, kind: Namespace}` to `observes` in pack.yaml";
        return Err(Diagnostic::error(message).hint(hint).into());
    }
    // The whole list also answers for a namespace that is new, so that one holds nothing up.
    let found = lookups::find_observed(scope, cluster, &all)?;
    Ok(found.named(("", name)).map(Item::node).unwrap_or_default())
}

/// The position after the last object that has the namespace of the one at `start`.
fn end_of_namespace<T>(found: &Found<T>, start: usize) -> usize {
    let namespace = |position| found.get(position).map(|hit| &hit.item.namespace);
    let (mut inside, mut end) = (start, found.count());
    while end - inside > 1 {
        let middle = inside.midpoint(end);
        if namespace(middle) == namespace(start) { inside = middle } else { end = middle }
    }
    end
}

/// Queries that together find each object once that both `query` and `selector` may match.
fn narrowed(query: &Query, selector: &Node) -> Vec<Query> {
    let is_free = |query: &Query, key: &str| query.labels.iter().all(|(known, _)| known != key);
    let with_label = |mut query: Query, key: &str, value: &str| {
        if is_free(&query, key) {
            query.labels.push((key.into(), value.into()));
            query.labels.sort();
        }
        query
    };
    let labels = selector["matchLabels"].entries().iter();
    let query = labels.fold(query.clone(), |query, it| with_label(query, &it.key, it.node.text()));
    let mut terms = selector["matchExpressions"].items().iter();
    let Some(choice) =
        terms.find(|term| term["operator"].text() == "In" && is_free(&query, term["key"].text()))
    else {
        return vec![query];
    };
    let with_value = |value: &Node| with_label(query.clone(), choice["key"].text(), value.text());
    let mut queries: Vec<Query> = choice["values"].items().iter().map(with_value).collect();
    queries.sort();
    queries.dedup();
    queries
}

/// The selector in the argument `name`, unless it is unset. A part that is not understood would
/// select too much, so it is an error.
fn checked(argument: &Value, name: &str) -> Result<Option<Node>, Stop> {
    if value::is_unset(argument) || argument.is_none() {
        return Ok(None);
    }
    let selector = value::to_node(argument, Origin::NONE)?;
    let Some((part, fault)) = fault(&selector) else { return Ok(Some(selector)) };
    let error = Diagnostic::error(format!("`{name}` is not a label selector: {fault}"));
    Err(error.at(part.origin).into())
}

fn fault(selector: &Node) -> Option<(&Node, &'static str)> {
    let is_part = |key: &str| key == "matchLabels" || key == "matchExpressions";
    let (labels, terms) = (&selector["matchLabels"], &selector["matchExpressions"]);
    if !selector.is_map() || !selector.entries().iter().all(|entry| is_part(&entry.key)) {
        Some((selector, "it must be a map with only `matchLabels` and `matchExpressions`"))
    } else if !(labels.is_null() || (labels.is_map() && are_strings(labels))) {
        Some((labels, "`matchLabels` must be a map of strings"))
    } else if !terms.is_null() && !terms.is_list() {
        Some((terms, "`matchExpressions` must be a list"))
    } else {
        terms.items().iter().find_map(|term| Some((term, fault_of_term(term)?)))
    }
}

fn are_strings(node: &Node) -> bool {
    node.children().all(|child| child.as_str().is_some())
}

fn fault_of_term(term: &Node) -> Option<&'static str> {
    let values = &term["values"];
    match term["operator"].text() {
        _ if term["key"].text().is_empty() => Some("an expression needs a `key`"),
        "In" | "NotIn" if values.items().is_empty() || !are_strings(values) => {
            Some("`In` and `NotIn` need a list of strings as `values`")
        }
        "Exists" | "DoesNotExist" if !values.is_null() && !values.is_empty() => {
            Some("`Exists` and `DoesNotExist` take no `values`")
        }
        "In" | "NotIn" | "Exists" | "DoesNotExist" => None,
        _ => Some("`operator` must be In, NotIn, Exists or DoesNotExist"),
    }
}
