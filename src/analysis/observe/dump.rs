//! The output of `kubectl get`, standing in for a cluster. It knows only the kinds and the namespaces of which it holds
//! an object.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use super::reader::{Kind, Listing, Reader, Request};
use crate::data::diagnostic::{Diagnostic, Diagnostics};
use crate::data::node::Node;
use crate::engine::snapshot::{Observed, SnapshotFile, is_snapshot};
use crate::kubernetes::object;

pub struct Dump {
    kinds: BTreeMap<Kind, Vec<Node>>,
    namespaces: Arc<FxHashSet<SmolStr>>,
}

impl Dump {
    /// The files of one cluster.
    pub fn new(files: &[SnapshotFile]) -> Result<Dump, Diagnostics> {
        let documents = || files.iter().flat_map(|file| &file.documents);
        if let Some(snapshot) = documents().find(|document| is_snapshot(document)) {
            let error = Diagnostic::error("this is a snapshot, and `--from` needs whole objects").at(snapshot.origin);
            return Err(error.hint("make a dump with `kubectl get KIND,KIND -A -o yaml --show-managed-fields`").into());
        }
        // The same rules hold as for a dump that is rendered from.
        Observed::new(files, "")?;
        let mut objects = Vec::new();
        documents().for_each(|document| object::flatten_lists(document.clone(), &mut objects));
        let namespaces = objects.iter().filter_map(|object| object["metadata"]["namespace"].scalar_text()).collect();
        let mut kinds = BTreeMap::<Kind, Vec<Node>>::new();
        for object in objects {
            kinds.entry(Kind::of(&object)).or_default().push(object);
        }
        Ok(Dump { kinds, namespaces: Arc::new(namespaces) })
    }

    fn of_kind(&self, kind: &Kind) -> &[Node] {
        self.kinds.get(kind).map_or(&[], Vec::as_slice)
    }

    /// A request's scope only saves a server work, so it is not applied.
    fn listing(&self, request: &Request) -> Listing {
        let mut listing = Listing { namespaces: Some(self.namespaces.clone()), ..Listing::default() };
        for object in self.of_kind(&request.kind) {
            let version = SmolStr::from(object["apiVersion"].text());
            if request.needs_own_version() && !request.versions.contains(&version) {
                continue;
            }
            if !listing.versions.contains(&version) {
                listing.versions.push(version);
            }
            listing.items.extend(request.keep(object));
        }
        listing
    }
}

impl Reader for Dump {
    fn id(&self) -> Result<Option<SmolStr>, Diagnostic> {
        let mut namespaces = self.of_kind(&Kind::new("v1", "Namespace")).iter().map(|object| &object["metadata"]);
        Ok(namespaces
            .find(|metadata| metadata["name"].text() == "kube-system")
            .and_then(|own| own["uid"].scalar_text()))
    }

    fn list(&self, requests: &[Request]) -> Result<Vec<Listing>, Diagnostic> {
        Ok(requests.iter().map(|request| self.listing(request)).collect())
    }
}
