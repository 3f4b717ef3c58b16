//! Compares a manifest with the live object, field by field. A difference is what the next apply would change.
//!
//! So a field that only the live object has is none, since it is the server's default or another manager's, unless it
//! was applied earlier or is part of a value that is always replaced as a whole.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::data::diagnostic::Diagnostic;
use crate::data::memory::{Forecast, Shortage};
use crate::data::node::{FieldPath, Node, Step, Value};
use crate::data::source::Sources;
use crate::engine::snapshot::applied;
use crate::kubernetes::merge::identity;
use crate::kubernetes::object;
use crate::kubernetes::schema::{ListKind, Schema, table};
use crate::kubernetes::stored::{self, as_stored};

/// Fields of Kubernetes' own types for which the server takes `""`, `0` or `[]` to mean "choose for me".
#[rustfmt::skip]
const DEFAULTED: &[&str] = &[
    "apiGroup", "apiVersion", "caBundle", "clusterIP", "clusterIPs", "concurrencyPolicy", "dnsPolicy",
    "externalTrafficPolicy", "failureThreshold", "healthCheckNodePort", "imagePullPolicy", "ipFamilies", "nodePort",
    "path", "periodSeconds", "podManagementPolicy", "policyTypes", "protocol", "restartPolicy", "schedulerName",
    "scheme", "sessionAffinity", "successThreshold", "targetPort", "terminationMessagePath", "terminationMessagePolicy",
    "timeoutSeconds", "type", "volumeName",
];
/// Fields whose `""`, `0` or `false` the server keeps, since it means something else than unset. So do a security
/// context's.
#[rustfmt::skip]
const KEEPS_ZERO: &[&str] = &[
    "automountServiceAccountToken", "hostUsers", "maxUnavailable", "minAvailable", "storageClassName",
    "tolerationSeconds", "ttlSecondsAfterFinished",
];
/// Types that have no defaults, and that an apply replaces as a whole.
const CLOSED: &[&str] = &[
    "IPBlock",
    "LabelSelector",
    "NetworkPolicyEgressRule",
    "NetworkPolicyIngressRule",
    "NetworkPolicyPeer",
    "PolicyRule",
];
/// Argo CD adds this label to what it applies, if it tracks by label.
const TRACKING_LABEL: &str = "app.kubernetes.io/instance";

pub struct Difference {
    pub path: FieldPath,
    /// Each is null if that side has no such field, and both are if `is_hidden`.
    pub rendered: Node,
    pub live: Node,
    /// The values are secret.
    pub is_hidden: bool,
}

/// `sources` know which values were secret where they were written.
pub fn compare(
    manifest: &Node,
    live: &Node,
    schema: Option<&Schema>,
    sources: &Sources,
    forecast: &Forecast,
) -> Result<Vec<Difference>, Diagnostic> {
    let (mut manifest, mut applied) = (as_stored(manifest), as_stored(&applied::outline_of(live)));
    manifest.remove("status");
    manifest.remove_at(&["metadata", "namespace"]);
    applied.remove_at(&["metadata", "namespace"]);
    applied.remove_at(&["metadata", "labels", TRACKING_LABEL]);
    if manifest.has("aggregationRule") {
        manifest.remove("rules");
        applied.remove("rules");
    }
    let live = &without_default_tolerations(live, &manifest);
    let mut comparer = Comparer {
        is_builtin: table::kind(live["apiVersion"].text(), live["kind"].text()).is_some(),
        is_secret: object::is_secret(live),
        sources,
        path: FieldPath::default(),
        found: Ok(Vec::new()),
        forecast,
    };
    comparer.value(Sides { rendered: &manifest, live, applied: &applied }, schema, false);
    comparer.found.map_err(|it| it.error("list so many differences", "compare fewer resources at a time"))
}

/// A Pod, less the tolerations of a node's troubles that admission adds to those of `manifest`.
fn without_default_tolerations(live: &Node, manifest: &Node) -> Node {
    let (mut live, own) = (live.clone(), manifest["spec"]["tolerations"].items());
    let is_added = |toleration: &Node| {
        toleration["key"].text().starts_with("node.kubernetes.io/")
            && own.iter().all(|own| own["key"] != toleration["key"] || own["effect"] != toleration["effect"])
    };
    if live["apiVersion"].text() == "v1" && live["kind"].text() == "Pod" {
        let all = live["spec"]["tolerations"].clone();
        match all.items().iter().filter(|toleration| !is_added(toleration)).cloned().collect::<Vec<_>>() {
            kept if kept.is_empty() => _ = live.remove_at(&["spec", "tolerations"]),
            kept => live.set_at(&["spec", "tolerations"], Node::list(kept, all.origin)),
        }
    }
    live
}

/// One field in the manifest, in the live object, and in what was applied to that. Each may be null.
#[derive(Clone, Copy)]
struct Sides<'a> {
    rendered: &'a Node,
    live: &'a Node,
    applied: &'a Node,
}

struct Comparer<'a> {
    is_builtin: bool,
    is_secret: bool,
    sources: &'a Sources,
    path: FieldPath,
    found: Result<Vec<Difference>, Shortage>,
    forecast: &'a Forecast,
}

impl Comparer<'_> {
    /// In a value that `is_closed`, the live object must have no more keys.
    fn value(&mut self, sides: Sides, schema: Option<&Schema>, is_closed: bool) {
        let Sides { rendered, live, .. } = sides;
        let is_dictionary = schema.is_some_and(|ty| ty.additional.is_some());
        match (&rendered.value, &live.value) {
            (Value::Map(_), Value::Map(_)) => self.map(sides, schema, is_closed),
            // The server drops a map of labels or data that is empty, so only its keys can differ.
            (Value::Map(_), Value::Null) | (Value::Null, Value::Map(_)) if is_dictionary => {
                self.map(sides, schema, is_closed)
            }
            (Value::List(_), Value::List(_)) => self.list(sides, schema),
            (Value::Null, Value::List(_)) if schema.is_some_and(|ty| ty.list != ListKind::Atomic) => {
                self.list(sides, schema)
            }
            _ if rendered == live || schema.is_some_and(|ty| stored::is_same_amount(rendered, live, ty)) => {}
            _ => self.differ(rendered, live, schema),
        }
    }

    fn map(&mut self, sides: Sides, schema: Option<&Schema>, is_closed: bool) {
        let is_closed = is_closed || schema.is_some_and(|ty| CLOSED.contains(&ty.short_name()));
        let is_removed =
            |key: &str| !sides.rendered.has(key) && sides.live.has(key) && (is_closed || sides.applied.has(key));
        let removed = sides.live.entries().iter().filter(|entry| is_removed(&entry.key));
        for entry in sides.rendered.entries().iter().filter(|entry| !entry.node.is_null()).chain(removed) {
            let key = entry.key.as_str();
            let field = Sides { rendered: &sides.rendered[key], live: &sides.live[key], applied: &sides.applied[key] };
            let ty = schema.and_then(|schema| schema.field(key)).map(|ty| &**ty);
            let is_same = |parent| self.is_builtin && stored::is_same_field(parent, key, field.rendered, field.live);
            if schema.is_some_and(|parent| is_same(parent) || self.is_servers_choice(parent, key, field)) {
                continue;
            }
            let is_labels = ty.is_some_and(|ty| ty.additional.is_some());
            let is_selector =
                self.is_builtin && is_labels && ["matchLabels", "nodeSelector", "selector"].contains(&key);
            self.path.0.push(Step::Key(entry.key.clone()));
            match field.rendered.is_null() && field.applied.is_map() && !field.applied.is_empty() && !is_closed {
                // Others may have fields in it, and the server its defaults.
                true => self.map(field, ty, is_selector),
                false => self.value(field, ty, is_selector),
            }
            self.path.0.pop();
        }
    }

    /// Whether the field is a zero that the server has dropped or replaced, or an empty value that only the server has.
    fn is_servers_choice(&self, parent: &Schema, key: &str, Sides { rendered, live, .. }: Sides) -> bool {
        if !(self.is_builtin || parent.short_name() == "ObjectMeta") || parent.property(key).is_none() {
            return false;
        }
        let keeps_zero = KEEPS_ZERO.contains(&key) || parent.short_name().ends_with("SecurityContext");
        let is_zero = match &rendered.value {
            Value::Null => return live.is_empty() && !CLOSED.contains(&parent.short_name()),
            Value::List(items) => items.is_empty(),
            Value::Bool(false) | Value::Int(0) => !keeps_zero,
            Value::String(text) => text.is_empty() && !keeps_zero,
            _ => false,
        };
        is_zero && (live.is_null() || DEFAULTED.contains(&key))
    }

    fn list(&mut self, sides: Sides, schema: Option<&Schema>) {
        let (null, item_schema) = (Node::default(), schema.and_then(|schema| schema.items.as_deref()));
        let (rendered, live) = (sides.rendered.items(), sides.live.items());
        let Some(schema) = schema.filter(|schema| schema.list != ListKind::Atomic) else {
            if rendered.len() != live.len() {
                return self.differ(sides.rendered, sides.live, schema);
            }
            for (index, (rendered, live)) in rendered.iter().zip(live).enumerate() {
                self.path.0.push(Step::Index(index));
                self.value(Sides { rendered, live, applied: &null }, item_schema, false);
                self.path.0.pop();
            }
            return;
        };
        let applied: FxHashMap<_, _> =
            sides.applied.items().iter().rev().map(|it| (identity(schema, it), it)).collect();
        let applied = |item: &Node| applied.get(&identity(schema, item)).map(|it| (*it).clone());
        // By identity, last first.
        let mut unmatched = FxHashMap::<_, Vec<usize>>::default();
        for (index, item) in live.iter().enumerate().rev() {
            unmatched.entry(identity(schema, item)).or_default().push(index);
        }
        for (index, item) in rendered.iter().enumerate() {
            let live = unmatched.get_mut(&identity(schema, item)).and_then(Vec::pop).map_or(&null, |at| &live[at]);
            self.path.0.push(Step::to_item(item, index));
            self.value(Sides { rendered: item, live, applied: &applied(item).unwrap_or_default() }, item_schema, false);
            self.path.0.pop();
        }
        let unmatched: BTreeSet<usize> = unmatched.into_values().flatten().collect();
        for (index, item) in unmatched.into_iter().map(|at| (at, &live[at])).filter(|(_, it)| applied(it).is_some()) {
            self.path.0.push(Step::to_item(item, index));
            self.differ(&null, item, item_schema);
            self.path.0.pop();
        }
    }

    fn differ(&mut self, rendered: &Node, live: &Node, schema: Option<&Schema>) {
        let is_metadata = self.path.0.first() == Some(&Step::Key("metadata".into()));
        let is_hidden =
            (self.is_secret && !is_metadata) || self.has_secret(rendered, schema) || self.has_secret(live, schema);
        let shown = |node: &Node| if is_hidden { Node::default() } else { node.clone() };
        let Ok(found) = &mut self.found else { return };
        found.push(Difference { path: self.path.clone(), rendered: shown(rendered), live: shown(live), is_hidden });
        if let Err(shortage) = self.forecast.add_shown(&self.path, [rendered, live]) {
            self.found = Err(shortage);
        }
    }

    fn has_secret(&self, node: &Node, schema: Option<&Schema>) -> bool {
        schema.is_some_and(|ty| matches!(ty.format.as_str(), "byte" | "password"))
            || (!node.is_map() && self.sources.is_secret(node.origin))
            || node.items().iter().any(|item| self.has_secret(item, schema.and_then(|ty| ty.items.as_deref())))
            || (node.entries().iter())
                .any(|entry| self.has_secret(&entry.node, schema.and_then(|ty| ty.field(&entry.key)).map(|ty| &**ty)))
    }
}
