//! The output of `kubectl get`, standing in for a cluster. It knows only the kinds of which it
//! holds an object.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::limits;
use opless_engine::snapshot::{Item, ObjectIndex, Observed, Query, SnapshotFile, is_snapshot};
use opless_kubernetes::object;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::reader::{Keep, Kind, ListRequest, Listing, Reader};

pub struct Dump {
    /// By kind, and then by `apiVersion`, in the order in which the dump first has each.
    kinds: BTreeMap<Kind, Vec<(SmolStr, ObjectIndex<()>)>>,
    namespaces: Arc<FxHashSet<SmolStr>>,
}

impl Dump {
    /// The files of one cluster.
    pub fn new(files: &[SnapshotFile]) -> Result<Dump, Diagnostics> {
        let documents = || files.iter().flat_map(|file| &file.documents);
        if let Some(snapshot) = documents().find(|document| is_snapshot(document)) {
            let error = Diagnostic::error("this is a snapshot, and `--from` needs whole objects")
                .at(snapshot.origin);
            return Err(error
                .hint("make a dump with `kubectl get KIND,KIND -A -o yaml --show-managed-fields`")
                .into());
        }
        // The same rules hold as for a dump that is rendered from.
        Observed::new(files, "")?;
        let mut objects = Vec::new();
        let mut kinds = BTreeMap::<Kind, Vec<(SmolStr, Vec<Item<()>>)>>::new();
        let mut add = |api_version: &str, kind: &str, items: &mut dyn Iterator<Item = Item<()>>| {
            let versions = kinds.entry(Kind::new(api_version, kind)).or_default();
            match versions.iter_mut().find(|(known, _)| known == api_version) {
                Some((_, known)) => known.extend(items),
                None => versions.push((api_version.into(), items.collect())),
            }
        };
        documents().for_each(|document| object::flatten_lists(document.clone(), &mut objects));
        for object in &objects {
            add(
                object["apiVersion"].text(),
                object["kind"].text(),
                &mut [Item::new(object.clone(), ())].into_iter(),
            );
        }
        for ((api_version, kind), items) in files.iter().flat_map(|file| file.unread.iter()) {
            add(api_version, kind, &mut items.iter().map(|item| item.with(())));
        }
        let mut namespaces = FxHashSet::default();
        for item in kinds
            .values()
            .flatten()
            .flat_map(|(_, items)| items)
            .filter(|item| !item.namespace.is_empty())
        {
            namespaces.insert(item.namespace.clone());
        }
        let indexed = |versions: Vec<_>| {
            versions.into_iter().map(|(it, items)| (it, ObjectIndex::new(items))).collect()
        };
        let kinds = kinds.into_iter().map(|(kind, versions)| (kind, indexed(versions))).collect();
        Ok(Dump { kinds, namespaces: Arc::new(namespaces) })
    }

    fn versions(&self, kind: &Kind) -> &[(SmolStr, ObjectIndex<()>)] {
        self.kinds.get(kind).map_or(&[], Vec::as_slice)
    }

    /// What `request` keeps of the objects that match any of `queries`.
    fn listing(&self, request: &ListRequest, queries: &BTreeSet<Query>) -> Listing {
        let mut listing =
            Listing { namespaces: Some(self.namespaces.clone()), ..Listing::default() };
        for (version, index) in self.versions(&request.kind) {
            if request.needs_own_version() && !request.versions.contains(version) {
                continue;
            }
            listing.versions.push(version.clone());
            let mut items: Vec<&Item<()>> =
                queries.iter().flat_map(|query| index.find(query)).collect();
            items.retain(
                |item| !matches!(&request.keep, Keep::Whole(names) if !names.contains(&item.name)),
            );
            items.sort_unstable_by_key(|item| std::ptr::from_ref(*item));
            items.dedup_by_key(|item| std::ptr::from_ref(*item));
            listing
                .items
                .par_extend(items.par_iter().filter_map(|item| request.keep(&item.node())));
        }
        listing
    }
}

impl Reader for Dump {
    fn id(&self) -> Result<Option<SmolStr>, Diagnostic> {
        let namespaces = self
            .versions(&Kind::new("v1", "Namespace"))
            .iter()
            .flat_map(|(_, index)| index.items());
        let own = namespaces.into_iter().find(|namespace| namespace.name == "kube-system");
        Ok(own.and_then(|own| own.node()["metadata"]["uid"].scalar_text()))
    }

    /// A request's scope only saves a server work, so it is not applied.
    fn list(&self, requests: &[ListRequest]) -> Result<Vec<Listing>, Diagnostic> {
        let all = BTreeSet::from([Query::default()]);
        Ok(requests.iter().map(|request| self.listing(request, &all)).collect())
    }

    /// These requests come namespace by namespace, so each gets only its own, and the objects that
    /// have none.
    fn list_permitted(
        &self,
        requests: &[ListRequest],
    ) -> Result<Vec<Result<Listing, Diagnostic>>, Diagnostic> {
        let answer = |request: &ListRequest| {
            let own = &request.scope.namespace;
            let queries = [own.clone(), own.as_ref().map(|_| SmolStr::default())];
            Ok(self.listing(
                request,
                &queries.map(|namespace| Query { namespace, ..Query::default() }).into(),
            ))
        };
        Ok(requests.iter().map(answer).collect())
    }

    fn has_too_many(&self, kind: &Kind) -> bool {
        self.versions(kind).iter().map(|(_, index)| index.items().len()).sum::<usize>()
            > limits::DUMP_OBJECTS
    }

    fn search(
        &self,
        request: &ListRequest,
        queries: &BTreeSet<Query>,
    ) -> Result<Listing, Diagnostic> {
        Ok(self.listing(request, queries))
    }
}
