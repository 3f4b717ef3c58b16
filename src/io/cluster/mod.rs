//! Reads live clusters. It only ever sends GET requests, and a request that fails is an error, never an empty answer.

mod api;
mod collection;
mod config;
mod discovery;
mod session;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use http::StatusCode;
use smol_str::SmolStr;

pub use session::{Session, Woken};

use self::api::{Api, Form};
use self::collection::Collection;
use self::discovery::Discovery;
use crate::analysis::observe::{Listing, Reader, Request};
use crate::data::diagnostic::{Diagnostic, count};
use crate::data::node::Node;
use crate::data::source::Origin;

/// Lists that are read at one time.
const PARALLEL: usize = 6;

/// Hears a line that says how far the reading is.
type Progress<'a> = Box<dyn Fn(&str) + 'a>;

pub struct Live<'a> {
    session: &'a Session,
    api: Api,
    discovery: RefCell<Discovery>,
    progress: Progress<'a>,
    objects_read: Cell<usize>,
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
        Ok(Live { session, api, discovery: RefCell::default(), progress, objects_read: Cell::new(0) })
    }

    fn count(&self, objects: usize) {
        self.objects_read.set(self.objects_read.get() + objects);
        (self.progress)(&format!("reading cluster {}: {}", self.api.cluster, count(self.objects_read.get(), "object")));
    }
}

impl Reader for Live<'_> {
    fn id(&self) -> Result<Option<SmolStr>, Diagnostic> {
        const URL: &str = "/api/v1/namespaces/kube-system";
        self.count(0);
        self.session.run(async {
            match self.api.get(URL, Form::Whole).await?["metadata"]["uid"].as_str() {
                Some(uid) => Ok(Some(uid.into())),
                None => Err(self.api.failure(URL, None, "the answer is not a namespace").into()),
            }
        })
    }

    fn openapi(&self, api_versions: &BTreeSet<&str>) -> Result<Vec<Node>, Diagnostic> {
        self.session.run(async {
            let (index, mut documents) = (self.api.get("/openapi/v3", Form::Whole).await?, Vec::new());
            let roots = api_versions.iter().map(|api_version| discovery::root(api_version));
            for root in roots.filter(|root| index["paths"].get(&root[1..]).is_some()) {
                let document = self.api.get(&format!("/openapi/v3{root}"), Form::Whole).await?;
                documents.push(Node::from_json(&document, Origin::NONE));
            }
            Ok(documents)
        })
    }

    fn list(&self, requests: &[Request]) -> Result<Vec<Listing>, Diagnostic> {
        self.list_permitted(requests)?.into_iter().collect()
    }

    fn list_permitted(&self, requests: &[Request]) -> Result<Vec<Result<Listing, Diagnostic>>, Diagnostic> {
        let places = self.session.run(self.discovery.borrow_mut().locate(&self.api, requests))?;
        let listings = stream::iter(requests.iter().zip(places)).map(async |(request, served)| {
            let Some(served) = served else {
                let version = request.versions.first().unwrap_or(&request.kind.group);
                return Ok(Ok(Listing { versions: vec![version.clone()], ..Listing::default() }));
            };
            let (versions, namespaced) = (vec![served.api_version.clone()], Some(served.namespaced));
            let collection = match Collection::read(&self.api, request, served, &|objects| self.count(objects)).await {
                Err(refusal) if refusal.status == Some(StatusCode::FORBIDDEN) => return Ok(Err(refusal.into())),
                other => other?,
            };
            let items = collection.items.clone();
            self.session.remember(collection);
            Ok(Ok(Listing { versions, namespaced, items, namespaces: None }))
        });
        self.session.run(listings.buffered(PARALLEL).try_collect())
    }
}
