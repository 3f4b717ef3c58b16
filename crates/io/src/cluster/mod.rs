//! Reads live clusters. It only ever sends GET requests, and a request that fails is an error,
//! never an empty answer.

mod api;
mod collection;
mod config;
mod discovery;
mod session;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use http::StatusCode;
use opless_analysis::observe::{Keep, ListRequest, Listing, Reader};
use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_data::source::Origin;
use smol_str::SmolStr;

pub use session::{Session, Woken};

use self::api::{AnswerForm, Api, ApiFailure, escape};
use self::collection::Collection;
use self::discovery::{Discovery, ServedKind};

/// Lists that are read at one time.
const PARALLEL: usize = 6;

/// Hears how many more objects have been read.
type Progress<'a> = Box<dyn Fn(usize) + Sync + 'a>;

pub struct Live<'a> {
    session: &'a Session,
    api: Api,
    discovery: Mutex<Discovery>,
    progress: Progress<'a>,
    /// Empty unless the account has rights only in these.
    namespaces: BTreeSet<SmolStr>,
}

impl<'a> Live<'a> {
    /// `context` is `None` for the current one. `limit` is for each request.
    pub fn connect(
        session: &'a Session,
        cluster: &SmolStr,
        context: Option<&str>,
        limit: Duration,
        progress: Progress<'a>,
    ) -> Result<Live<'a>, Diagnostic> {
        let api = session.run(Api::new(cluster, context, limit))?;
        Ok(Live {
            session,
            api,
            discovery: Mutex::default(),
            progress,
            namespaces: BTreeSet::new(),
        })
    }

    /// For an account that has rights only in `namespaces`, if any are given.
    pub fn within(self, namespaces: &[SmolStr]) -> Live<'a> {
        Live { namespaces: namespaces.iter().cloned().collect(), ..self }
    }

    /// The UID of a namespace. `None` if it is forbidden to an account that is known to have few
    /// rights.
    async fn uid(&self, namespace: &str) -> Result<Option<SmolStr>, Diagnostic> {
        let url = format!("/api/v1/namespaces/{}", escape(namespace));
        match self.api.get(&url, AnswerForm::Whole).await {
            Err(refusal) if is_forbidden(&refusal) && !self.namespaces.is_empty() => Ok(None),
            answer => match answer?["metadata"]["uid"].as_str() {
                Some(uid) => Ok(Some(uid.into())),
                None => Err(self.api.failure(&url, None, "the answer is not a namespace").into()),
            },
        }
    }

    /// A list across namespaces is one request, or one for each of them if the account may not make
    /// that.
    async fn listing(
        &self,
        request: &ListRequest,
        served: &ServedKind,
    ) -> Result<Listing, ApiFailure> {
        let apart = if matches!(request.keep, Keep::ManifestsOf(_)) {
            &self.namespaces
        } else {
            &request.scope.needed
        };
        let is_split = served.namespaced
            && request.scope.namespace.is_none()
            && !self.namespaces.is_empty()
            && !apart.is_empty();
        let mut listing = Listing {
            versions: vec![served.api_version.clone()],
            namespaced: Some(served.namespaced),
            items: Vec::new(),
            namespaces: is_split.then(|| Arc::new(apart.iter().cloned().collect())),
        };
        let whole = vec![request.scope.namespace.clone()];
        for namespace in if is_split { apart.iter().cloned().map(Some).collect() } else { whole } {
            let mut part = request.clone();
            part.scope.namespace = namespace;
            let collection =
                Collection::read(&self.api, &part, served.clone(), &*self.progress).await?;
            listing.items.extend(collection.items.iter().cloned());
            self.session.remember(collection);
        }
        Ok(listing)
    }

    /// A team's account cannot list a kind that has no namespaces. Where `can_do_without` says so,
    /// that is no refusal, and nothing is known of the kind.
    fn listings(
        &self,
        requests: &[ListRequest],
        can_do_without: fn(&Keep) -> bool,
    ) -> Result<Vec<Result<Listing, Diagnostic>>, Diagnostic> {
        let mut discovery = self.discovery.lock().unwrap_or_else(PoisonError::into_inner);
        let places = self.session.run(discovery.locate(&self.api, requests))?;
        let listings = stream::iter(requests.iter().zip(places)).map(async |(request, served)| {
            let Some(served) = served else {
                let version = request.versions.first().unwrap_or(&request.kind.group);
                return Ok(Ok(Listing { versions: vec![version.clone()], ..Listing::default() }));
            };
            let is_optional =
                !served.namespaced && !self.namespaces.is_empty() && can_do_without(&request.keep);
            match self.listing(request, &served).await {
                Ok(listing) => Ok(Ok(listing)),
                Err(failure) if !is_forbidden(&failure) => Err(failure.into()),
                Err(_) if is_optional => {
                    Ok(Ok(Listing { namespaced: Some(false), ..Listing::default() }))
                }
                Err(refusal) => Ok(Err(refusal.into())),
            }
        });
        self.session.run(listings.buffered(PARALLEL).try_collect())
    }
}

fn is_forbidden(failure: &ApiFailure) -> bool {
    failure.status == Some(StatusCode::FORBIDDEN)
}

impl Reader for Live<'_> {
    fn id(&self) -> Result<Option<SmolStr>, Diagnostic> {
        (self.progress)(0);
        self.session.run(async {
            match (self.uid("kube-system").await?, self.namespaces.first()) {
                (None, Some(own)) => {
                    Ok(self.uid(own).await?.map(|uid| format!("{own}/{uid}").into()))
                }
                (uid, _) => Ok(uid),
            }
        })
    }

    fn openapi(&self, api_versions: &BTreeSet<&str>) -> Result<Vec<Node>, Diagnostic> {
        self.session.run(async {
            let index = self.api.get("/openapi/v3", AnswerForm::Whole).await?;
            let mut documents = Vec::new();
            let roots = api_versions.iter().map(|api_version| discovery::root(api_version));
            for root in roots.filter(|root| index["paths"].get(&root[1..]).is_some()) {
                let document =
                    self.api.get(&format!("/openapi/v3{root}"), AnswerForm::Whole).await?;
                documents.push(Node::from_json(&document, Origin::NONE));
            }
            Ok(documents)
        })
    }

    fn list(&self, requests: &[ListRequest]) -> Result<Vec<Listing>, Diagnostic> {
        self.listings(requests, |keep| !matches!(keep, Keep::Fields(_)))?.into_iter().collect()
    }

    fn list_permitted(
        &self,
        requests: &[ListRequest],
    ) -> Result<Vec<Result<Listing, Diagnostic>>, Diagnostic> {
        self.listings(requests, |keep| matches!(keep, Keep::ManifestsOf(_)))
    }
}
