//! What is asked of a cluster, and the answers. A live cluster and a dump answer alike, so all else
//! is pure.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_engine::snapshot::{Mask, Query};
use opless_kubernetes::object::{self, LAST_APPLIED, ObjectId, SOURCE_ANNOTATION, group_of};
use opless_kubernetes::secrets;
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

/// One cluster. A failure is an error, and never an empty answer.
pub trait Reader: Sync {
    /// The UID of `kube-system`, or `NAME/UID` of a team's namespace; `None` if neither can be
    /// read.
    fn id(&self) -> Result<Option<SmolStr>, Diagnostic>;
    /// One answer for each request.
    fn list(&self, requests: &[ListRequest]) -> Result<Vec<Listing>, Diagnostic>;
    /// The same, but a request that the account may not make fails alone.
    fn list_permitted(
        &self,
        requests: &[ListRequest],
    ) -> Result<Vec<Result<Listing, Diagnostic>>, Diagnostic> {
        Ok(self.list(requests)?.into_iter().map(Ok).collect())
    }
    /// Whether it has so many objects of `kind` that they should be searched, and not listed.
    fn has_too_many(&self, _kind: &Kind) -> bool {
        false
    }
    /// A listing that has at least the objects which match any of `queries`.
    fn search(
        &self,
        request: &ListRequest,
        _queries: &BTreeSet<Query>,
    ) -> Result<Listing, Diagnostic> {
        Ok(self.list(std::slice::from_ref(request))?.pop().unwrap_or_default())
    }
    /// The OpenAPI documents of those `apiVersion`s that it serves. A dump has none.
    fn openapi(&self, _api_versions: &BTreeSet<&str>) -> Result<Vec<Node>, Diagnostic> {
        Ok(Vec::new())
    }
}

/// A kind, in whatever version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind {
    pub group: SmolStr,
    pub name: SmolStr,
}

impl Kind {
    pub fn new(api_version: &str, kind: &str) -> Kind {
        Kind { group: group_of(api_version).into(), name: kind.into() }
    }

    /// Of an object, or of any other map with an `apiVersion` and a `kind`.
    pub fn of(node: &Node) -> Kind {
        Kind::new(node["apiVersion"].text(), node["kind"].text())
    }

    pub fn of_id(id: &ObjectId) -> Kind {
        Kind { group: id.group.clone(), name: id.kind.clone() }
    }

    pub fn is_secret(&self) -> bool {
        self.group.is_empty() && self.name == "Secret"
    }
}

/// The objects of one kind.
#[derive(Clone)]
pub struct ListRequest {
    pub kind: Kind,
    /// The `apiVersion`s to try, best first.
    pub versions: Vec<SmolStr>,
    pub scope: ListScope,
    pub keep: Keep,
}

/// Limits that an API server applies itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ListScope {
    /// It has no effect on a kind without namespaces.
    pub namespace: Option<SmolStr>,
    /// If it was widened from one namespace to all, those that are needed; empty if all are.
    pub needed: BTreeSet<SmolStr>,
    pub name: Option<SmolStr>,
    pub labels: Vec<(SmolStr, SmolStr)>,
}

/// What is kept of each object, as soon as it arrives.
#[derive(Clone)]
pub enum Keep {
    /// These fields. They mean something only in the request's versions.
    Fields(Arc<Mask>),
    /// The metadata of the manifests that have one of these sources.
    ManifestsOf(Arc<FxHashSet<SmolStr>>),
    /// All of the objects with these names.
    Whole(FxHashSet<SmolStr>),
}

#[derive(Default)]
pub struct Listing {
    /// The `apiVersion`s that were read; none if a dump cannot say. A kind that is not served has
    /// no items.
    pub versions: Vec<SmolStr>,
    /// `None` if nothing says.
    pub namespaced: Option<bool>,
    pub items: Vec<Node>,
    /// The only namespaces in which it shows what is absent; `None` for all.
    pub namespaces: Option<Arc<FxHashSet<SmolStr>>>,
}

impl Listing {
    pub fn is_known(&self) -> bool {
        !self.versions.is_empty()
    }

    /// Whether a server has said that it lacks the kind, at least in this version.
    pub fn is_unserved(&self, api_version: &str) -> bool {
        match self.namespaced {
            Some(_) => self.is_known() && self.versions.iter().all(|own| own != api_version),
            None => self.is_known() && self.namespaces.is_none(),
        }
    }
}

impl ListScope {
    /// What a server can apply of `query`. Text that could change the meaning of a URL or a
    /// selector is left out.
    pub fn of(query: &Query) -> ListScope {
        let is_word = |text: &str, marks: &str| {
            let is_end = |c: char| c.is_ascii_alphanumeric();
            text.len() <= 63
                && text.starts_with(is_end)
                && text.ends_with(is_end)
                && text.chars().all(|c| is_end(c) || marks.contains(c))
        };
        let is_label =
            |(key, value): &&(SmolStr, SmolStr)| is_word(key, "-_./") && is_word(value, "-_.");
        ListScope {
            namespace: query.namespace.clone().filter(|namespace| is_word(namespace, "-")),
            needed: BTreeSet::new(),
            name: None,
            labels: query.labels.iter().filter(is_label).cloned().collect(),
        }
    }

    /// Makes this the narrowest scope that holds both. True if it grew.
    pub fn widen(&mut self, other: &ListScope) -> bool {
        let labels = self.labels.len();
        self.labels.retain(|label| other.labels.contains(label));
        let left = self.namespace.take_if(|own| Some(&*own) != other.namespace.as_ref());
        let had_namespace = left.is_some();
        self.needed.extend(left);
        match &other.namespace {
            Some(namespace) if !self.needed.is_empty() => _ = self.needed.insert(namespace.clone()),
            _ => self.needed.clear(),
        }
        had_namespace || self.labels.len() < labels
    }

    /// Its namespace and labels as a question about a kind.
    pub fn query(&self, api_version: &SmolStr, kind: &SmolStr) -> Query {
        Query {
            api_version: api_version.clone(),
            kind: kind.clone(),
            namespace: self.namespace.clone(),
            labels: self.labels.clone(),
            ..Query::default()
        }
    }
}

impl ListRequest {
    /// Whether only the request's own versions will do.
    pub fn needs_own_version(&self) -> bool {
        matches!(self.keep, Keep::Fields(_))
    }

    /// What is kept of `object`, if anything.
    pub fn keep(&self, object: &Node) -> Option<Node> {
        let metadata = &object["metadata"];
        match &self.keep {
            Keep::Fields(mask) => {
                // Before trimming, since the data tells its copies.
                let mut object = object.clone();
                secrets::remove_data(&mut object);
                Some(mask.trim(&object))
            }
            Keep::ManifestsOf(sources) => {
                let source =
                    object::source_of(object).filter(|source| sources.contains(*source))?;
                let mut kept = Mask::identity().trim(object);
                kept.set_at(&["metadata", "annotations", SOURCE_ANNOTATION], source.into());
                is_manifest(object).then_some(kept)
            }
            Keep::Whole(names) => names.contains(metadata["name"].text()).then(|| object.clone()),
        }
    }
}

/// False for an object that is being deleted, and for one to which a controller copied the source
/// annotation, as from a Deployment to its ReplicaSets.
fn is_manifest(live: &Node) -> bool {
    let metadata = &live["metadata"];
    let is_controlled = metadata["ownerReferences"]
        .items()
        .iter()
        .any(|owner| owner["controller"].as_bool() == Some(true));
    let applied_source = |manager: &Node| {
        manager["operation"].text() == "Apply"
            && manager["fieldsV1"]["f:metadata"]["f:annotations"]
                .has(&format!("f:{SOURCE_ANNOTATION}"))
    };
    let last_applied =
        serde_json::from_str::<serde_json::Value>(metadata["annotations"][LAST_APPLIED].text());
    let was_applied = metadata["managedFields"].items().iter().any(applied_source)
        || last_applied.is_ok_and(|applied| applied["kind"] == live["kind"].text());
    !metadata.has("deletionTimestamp") && (!is_controlled || was_applied)
}

/// Requests for all of each object, one for each kind and version. A Secret is asked for by name,
/// so that no other is read.
pub fn whole_objects<'a>(
    objects: impl Iterator<Item = (&'a ObjectId, &'a str)>,
) -> Vec<ListRequest> {
    let mut requests = BTreeMap::new();
    for (id, api_version) in objects {
        let mut scope =
            ListScope::of(&Query { namespace: Some(id.namespace.clone()), ..Query::default() });
        scope.name = id.is_secret().then(|| id.name.clone());
        let key = (Kind::of_id(id), api_version, id.is_secret().then_some(id));
        let (wide, names) =
            requests.entry(key).or_insert_with(|| (scope.clone(), FxHashSet::default()));
        wide.widen(&scope);
        names.insert(id.name.clone());
    }
    let request = |((kind, version, _), (scope, names)): ((Kind, &str, _), _)| ListRequest {
        kind,
        versions: vec![version.into()],
        scope,
        keep: Keep::Whole(names),
    };
    requests.into_iter().map(request).collect()
}
