//! `observed` and `declared`: from a template's arguments to a query, and from its answer to
//! values.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use minijinja::value::{Enumerator, Kwargs, Object, ObjectRepr, ValueKind, from_args};
use minijinja::{Error, State, Value};
use opless_data::diagnostic::{Diagnostic, quote};
use opless_data::node::Node;
use opless_kubernetes::object::{ObjectId, group_of};
use smol_str::SmolStr;

use super::functions::text_argument;
use super::observed_part::ObservedPart;
use super::selecting::Selection;
use super::stop::{refuse, refuse_with};
use super::value::{self, Guard};
use super::{Declaration, Lookup, Scope, Stop};
use crate::key::ObjectKey;
use crate::snapshot::{Found, Hit, Kept, Query, kept_keys};

/// What a call asks. An argument that is given but unset is an error: leaving it out would ask a
/// wider question.
fn lookup(
    scope: &Scope,
    method: &str,
    args: &[Value],
) -> Result<(Lookup, Option<Selection>), Error> {
    let (positional, kwargs): (&[Value], Kwargs) = from_args(args)?;
    let keyword = |key: &'static str| kwargs.has(key).then(|| kwargs.get::<Value>(key)).transpose();
    let text = |key: &'static str| {
        keyword(key)?.map(|value| text_argument(&value, format_args!("`{key}`"))).transpose()
    };
    let (api_version, kind, name) = match (method, positional) {
        ("get" | "covers", [api_version, kind, name]) => {
            (api_version, kind, Some(text_argument(name, "the name")?))
        }
        ("get" | "covers", [api_version, kind]) if kwargs.has("name") => {
            (api_version, kind, text("name")?)
        }
        ("list" | "covers", [api_version, kind]) => (api_version, kind, None),
        ("get", _) => {
            return Err(refuse("`get` takes (apiVersion, kind, name, namespace=, cluster=)"));
        }
        _ => {
            return Err(refuse(format!(
                "`{method}` takes (apiVersion, kind, namespace=, labels=, fields=, selector=, \
                 namespaceSelector=, cluster=)"
            )));
        }
    };
    let api_version = text_argument(api_version, "the apiVersion")?;
    let kind = text_argument(kind, "the kind")?;
    let mut query =
        Query { api_version, kind, namespace: text("namespace")?, name, ..Query::default() };
    match scope.host.is_namespaced(&query.api_version, &query.kind) {
        Some(false) => query.namespace = None,
        _ if query.name.is_some() && query.namespace.is_none() => {
            query.namespace = Some(scope.globals.namespace.clone())
        }
        _ => {}
    }
    let mut selection = None;
    if query.name.is_none() {
        selection = Selection::of(scope, &kwargs, &mut query)?;
        query.labels = keyword("labels")?.map_or(Ok(Vec::new()), |map| pairs(&map, "labels"))?;
        query.fields = keyword("fields")?.map_or(Ok(Vec::new()), |map| pairs(&map, "fields"))?;
    }
    let cluster = text("cluster")?.unwrap_or_else(|| scope.globals.cluster.clone());
    if scope.globals.is_confined && cluster != scope.globals.cluster {
        let hint = "in a project with `clusters`, that takes `crossCluster: true` in pack.yaml";
        return Err(refuse_with(
            format!("the pack looks into another cluster, {}", quote(&cluster)),
            hint,
        ));
    }
    kwargs.assert_all_used()?;
    Ok((Lookup { cluster, query, pack: 0 }, selection))
}

fn pairs(map: &Value, name: &str) -> Result<Vec<(SmolStr, SmolStr)>, Error> {
    if map.kind() != ValueKind::Map {
        return Err(refuse(format!("`{name}` must be a map, and is {}", value::describe(map))));
    }
    let mut pairs = Vec::new();
    for key in map.try_iter()? {
        let key_text = text_argument(&key, "a key")?;
        let value =
            text_argument(&map.get_item(&key)?, format_args!("the value of `{key}` in `{name}`"))?;
        pairs.push((key_text, value));
    }
    pairs.sort();
    Ok(pairs)
}

/// The objects that a `list` found. Each becomes a value only when the template reads it.
struct Listed<T, W>(Found<T>, W);

impl<T, W> std::fmt::Debug for Listed<T, W> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a list")
    }
}

impl<T: Send + Sync, W: Fn(&Hit<T>) -> Value + Send + Sync> Object for Listed<T, W> {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.0.get(key.as_usize()?).map(&self.1)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.0.count())
    }
}

fn one_or_all<T: Send + Sync + 'static>(
    method: &str,
    state: &State,
    found: Found<T>,
    wrap: impl Fn(&Hit<T>) -> Value + Send + Sync + 'static,
) -> Result<Value, Error> {
    state.consume_fuel(20 + 5 * found.count() as u64)?;
    Ok(if method == "get" {
        found.get(0).map(wrap).unwrap_or_default()
    } else {
        Value::from_object(Listed(found, wrap))
    })
}

pub fn not_observed(api_version: &str, kind: &str) -> Diagnostic {
    Diagnostic::error(format!("the pack does not observe {api_version} {kind}")).hint(format!(
        "add `{{apiVersion: {api_version}, kind: {kind}, fields: […]}}` to `observes` \
             in pack.yaml"
    ))
}

pub fn observed(
    scope: &Scope,
    state: &State,
    method: &str,
    args: &[Value],
) -> Result<Value, Error> {
    let (asked, selection) = lookup(scope, method, args)?;
    let Lookup { cluster, query, .. } = &asked;
    let Some(readable) = scope.host.readable(&query.api_version, &query.kind) else {
        return Err(Stop::from(not_observed(&query.api_version, &query.kind)).into());
    };
    if let Some((field, _)) = query.fields.iter().find(|(field, _)| !readable.has(field)) {
        let hint = "add it to the kind's `fields` under `observes` in pack.yaml";
        return Err(refuse_with(
            format!("the pack does not observe the field {}", quote(field)),
            hint,
        ));
    }
    let find = |query: &Query| find_observed(scope, cluster, query);
    let found = match &selection {
        Some(selection) => selection.apply(scope, state, &asked, find),
        None => find(query),
    };
    let found = match found {
        Ok(_) if method == "covers" => return Ok(Value::from(true)),
        Err(Stop::Wait { .. }) if method == "covers" => return Ok(Value::from(false)),
        found => found?,
    };
    let log = scope.key_log.clone();
    let cluster = cluster.clone();
    one_or_all(method, state, found, move |hit| {
        let object = hit.trimmed(&readable);
        let mut part = ObservedPart::new(readable.clone(), hit.item.extra.clone());
        if let Some(log) = &log
            && kept_keys::has_map(object, &readable)
        {
            part = part.recorded(log.clone(), ObjectKey::new(&cluster, &ObjectId::of(object)));
        }
        value::wrap(object, Guard::Observed(part))
    })
}

/// It waits if the snapshots cannot say.
pub fn find_observed(scope: &Scope, cluster: &SmolStr, query: &Query) -> Result<Found<Kept>, Stop> {
    // Every render checks that the sync does not make such a Job again.
    if scope.records_lookups || query.is_for_jobs() {
        let asked = Lookup { cluster: cluster.clone(), query: query.clone(), pack: 0 };
        scope.shared().report.lookups.push(asked);
    }
    scope.host.observed(cluster, query).ok_or_else(|| {
        let list = if query.name.is_some() { "" } else { "the list of " };
        let reason = format!("{list}{query} is not observed in cluster {cluster}");
        Stop::wait(super::WaitCause::NotObserved, reason)
    })
}

pub fn declared(
    scope: &Scope,
    state: &State,
    method: &str,
    args: &[Value],
) -> Result<Value, Error> {
    let (asked, selection) = lookup(scope, method, args)?;
    let find = |query: &Query| find_declared(scope, &asked.cluster, query);
    let found = match &selection {
        Some(selection) => selection.apply(scope, state, &asked, find)?,
        None => find(&asked.query)?,
    };
    if let Some(pack) = scope.host.bypassed_pack(&asked.query)
        && asked.cluster == scope.globals.cluster
        && let Some(hit) = found.shared().iter().find(|hit| hit.item.extra.is_plain)
    {
        return Err(Stop::from(unchecked(&hit.item.node(), pack)).into());
    }
    if found.is_new() {
        for was_read in found.shared().iter().filter_map(|hit| hit.item.extra.was_read.as_ref()) {
            was_read.store(true, Relaxed);
        }
    }
    one_or_all(method, state, found, |hit| {
        value::wrap(&hit.item.node(), hit.item.extra.ty.clone().map_or(Guard::Free, Guard::Schema))
    })
}

/// The templates rely on the checks and defaults of their own schema, which `object` did not get.
fn unchecked(object: &Node, pack: &str) -> Diagnostic {
    let message =
        format!("the pack `{pack}` finds {}, whose unit lacks that pack", ObjectId::of(object));
    let error = Diagnostic::error(message).at(object["metadata"]["name"].origin);
    error.hint("list the pack under `packs` in the project's own opless.yaml")
}

pub fn find_declared(
    scope: &Scope,
    cluster: &str,
    query: &Query,
) -> Result<Found<Declaration>, Stop> {
    let mut shared = scope.shared();
    shared.report.has_read_declared = true;
    if scope.host.may_be_inner(query) {
        shared.report.inner_kinds.insert((group_of(&query.api_version).into(), query.kind.clone()));
    }
    drop(shared);
    scope.host.declared(cluster, query)
}
