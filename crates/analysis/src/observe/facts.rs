//! The facts of one cluster: reads the kinds that templates look up, then keeps only the answers to
//! their questions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use opless_data::diagnostic::Diagnostic;
use opless_engine::pack::Pack;
use opless_engine::snapshot::{Covers, Mask, Observed, Query};
use opless_kubernetes::object::ObjectId;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::document::Facts;
use super::reader::{Keep, Kind, ListRequest, ListScope, Listing, Reader};

/// A lookup, and the pack that made it.
pub type Question<'a> = (&'a Pack, Query);

/// By kind, the fields that some pack may read. External kinds are not among them.
pub type Masks = BTreeMap<Kind, Arc<Mask>>;

pub fn masks(packs: &[&Pack]) -> Masks {
    let mut masks = Masks::new();
    for observes in
        packs.iter().flat_map(|pack| &pack.observes).filter(|observes| !observes.external)
    {
        let kind = Kind::new(&observes.api_version, &observes.kind);
        // A server gives a Secret's metadata alone or else all of it, so nothing more is ever
        // observed.
        let is_given = |path: &&String| !kind.is_secret() || path.starts_with("metadata");
        let mask =
            Arc::make_mut(masks.entry(kind.clone()).or_insert_with(|| Arc::new(Mask::identity())));
        observes.readable.paths().iter().filter(is_given).for_each(|path| _ = mask.add(path));
    }
    masks
}

/// The versions in which `pack` can take an answer to `query`, the one that it asked for first.
fn versions((pack, query): &Question) -> Vec<SmolStr> {
    std::iter::once(&query.api_version).chain(pack.other_versions(query)).cloned().collect()
}

/// All that has been read of one cluster, by kind and versions.
#[derive(Default)]
pub struct Read {
    listings: BTreeMap<Key, (ListScope, Listing)>,
    /// For a kind that is searched, the only questions that its listing answers.
    searched: BTreeMap<Key, BTreeSet<Query>>,
}

type Key = (Kind, Vec<SmolStr>);

impl Read {
    /// Reads what `questions` need and is not read yet; false if that is nothing. A kind is read
    /// again only when its scope widens, which can happen only a few times, so the requests follow
    /// the number of kinds.
    pub fn extend(
        &mut self,
        reader: &dyn Reader,
        questions: &[Question],
        masks: &Masks,
    ) -> Result<bool, Diagnostic> {
        let mut stale = BTreeSet::new();
        let mut in_namespaces = BTreeSet::new();
        for question @ (_, query) in questions {
            let key = (Kind::new(&query.api_version, &query.kind), versions(question));
            let scope = ListScope::of(query);
            if query.namespace.is_some() {
                in_namespaces.insert(key.0.clone());
            }
            if reader.has_too_many(&key.0)
                && self.searched.entry(key.clone()).or_default().insert(query.clone())
            {
                stale.insert(key.clone());
            }
            match self.listings.get_mut(&key) {
                Some((read, listing)) => {
                    let needed = read.needed.len();
                    let has_grown = read.widen(&scope);
                    let lacks_one = listing.namespaces.is_some() && read.needed.len() != needed;
                    stale.extend((has_grown || lacks_one).then_some(key));
                }
                None => {
                    self.listings.insert(key.clone(), (scope, Listing::default()));
                    stale.insert(key);
                }
            }
        }
        let request = |key @ (kind, versions): &Key| ListRequest {
            kind: kind.clone(),
            versions: versions.clone(),
            scope: self.listings[key].0.clone(),
            keep: Keep::Fields(masks[kind].clone()),
        };
        let (searched, listed): (Vec<&Key>, Vec<&Key>) =
            stale.iter().partition(|key| self.searched.contains_key(*key));
        let requests: Vec<ListRequest> =
            listed.iter().chain(&searched).copied().map(request).collect();
        let mut listings = reader.list(&requests[..listed.len()])?;
        for (request, key) in requests[listed.len()..].iter().zip(searched) {
            listings.push(reader.search(request, &self.searched[key])?);
        }
        for (request, listing) in requests.iter().zip(listings) {
            self.listings.insert(
                (request.kind.clone(), request.versions.clone()),
                (request.scope.clone(), listing),
            );
        }
        let is_misplaced = |kind: &Kind, listing: &Listing| {
            listing.namespaced == Some(false) && in_namespaces.contains(kind)
        };
        if let Some(((kind, _), _)) =
            self.listings.iter().find(|((kind, _), (_, listing))| is_misplaced(kind, listing))
        {
            let error = Diagnostic::error(format!(
                "a template looks for a {} in a namespace, but that kind has none",
                kind.name
            ));
            return Err(
                error.hint("add `scope: Cluster` to its entry under `observes` in pack.yaml")
            );
        }
        Ok(!requests.is_empty())
    }

    /// All of it.
    pub fn facts(&self, masks: &Masks) -> Facts {
        let mut facts = Facts::default();
        for (key @ (kind, _), (scope, listing)) in &self.listings {
            for version in &listing.versions {
                let in_version =
                    |query: &Query| Query { api_version: version.clone(), ..query.clone() };
                let covers = match self.searched.get(key) {
                    Some(queries) => queries.iter().map(in_version).collect(),
                    None => vec![scope.query(version, &kind.name)],
                };
                covers.into_iter().for_each(|query| facts.cover(query, &masks[kind]));
            }
            listing.items.iter().for_each(|item| facts.add(item));
        }
        facts
    }

    /// The kinds among `questions` of which a dump could say nothing.
    pub fn unknown(&self, questions: &[Question]) -> BTreeSet<SmolStr> {
        let unknown = self
            .listings
            .iter()
            .filter(|(_, (_, listing))| !listing.is_known())
            .map(|((kind, _), _)| &kind.name);
        unknown
            .filter(|name| questions.iter().any(|(_, query)| query.kind == **name))
            .cloned()
            .collect()
    }
}

/// The answers to `questions`, and nothing else. They depend neither on the order of the questions
/// nor on what more was read.
pub fn answers(read: &Observed, cluster: &str, questions: &[Question], masks: &Masks) -> Facts {
    let mut facts = Facts::default();
    let mut covers = BTreeSet::new();
    for question in questions {
        // The first version that answers; another only for objects that a dump has in that one
        // alone.
        let mut seen: Option<BTreeSet<ObjectId>> = None;
        for api_version in versions(question) {
            let query = Query { api_version, ..question.1.clone() };
            let Some(found) = read.answer(cluster, &query) else { continue };
            let ids = found.iter().map(|item| ObjectId::of(&item.node()));
            if seen.as_ref().is_none_or(|seen| ids.clone().any(|id| !seen.contains(&id))) {
                seen.get_or_insert_default().extend(ids);
                found.iter().for_each(|item| facts.add(&item.node()));
                covers.insert(query);
            }
        }
    }
    // The widest go first, and a question that one of them answers needs no entry of its own.
    let mut covers: Vec<Query> = covers.into_iter().collect();
    covers.sort_by_key(|query| {
        query.namespace.iter().chain(&query.name).count() + query.labels.len() + query.fields.len()
    });
    let mut wider = FxHashMap::<(SmolStr, SmolStr), Covers>::default();
    for query in covers {
        let wider = wider.entry((query.api_version.clone(), query.kind.clone())).or_default();
        if !wider.answers(&query) {
            wider.add(&query);
            let mask = &masks[&Kind::new(&query.api_version, &query.kind)];
            facts.cover(query, mask);
        }
    }
    facts
}
