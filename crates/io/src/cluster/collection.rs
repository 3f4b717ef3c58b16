//! The objects that one request names: read page by page, and then watched from where the reading
//! ended.

use futures::{AsyncBufReadExt, StreamExt};
use http::StatusCode;
use opless_analysis::observe::{Keep, ListRequest};
use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_data::source::Origin;
use opless_kubernetes::object::{ObjectId, PACK_LABEL};
use rustc_hash::FxHashMap;
use serde_json::Value as Json;

use super::api::{AnswerForm, Api, ApiFailure, escape};
use super::discovery::{ServedKind, root};

const PAGE: usize = 500;
/// How often a list starts over because the server no longer has the rest of it.
const RESTARTS: usize = 2;

pub struct Collection {
    pub api: Api,
    pub request: ListRequest,
    served: ServedKind,
    pub items: Vec<Node>,
    resource_version: String,
}

impl Collection {
    /// `progress` hears how many objects each page had.
    pub async fn read(
        api: &Api,
        request: &ListRequest,
        served: ServedKind,
        progress: &dyn Fn(usize),
    ) -> Result<Collection, ApiFailure> {
        let mut collection = Collection {
            api: api.clone(),
            request: request.clone(),
            served,
            items: Vec::new(),
            resource_version: String::new(),
        };
        let first = collection.url(&format!("limit={PAGE}"));
        let form =
            if collection.is_metadata() { AnswerForm::MetadataList } else { AnswerForm::Whole };
        let mut url = first.clone();
        let mut restarts = 0;
        loop {
            let page = match api.get(&url, form).await {
                Err(ApiFailure { status: Some(StatusCode::GONE), .. }) if restarts < RESTARTS => {
                    (url, restarts) = (first.clone(), restarts + 1);
                    collection.items.clear();
                    continue;
                }
                other => other?,
            };
            let items = match page.get("items") {
                Some(Json::Array(items))
                    if items.iter().all(|item| item["metadata"]["name"].is_string()) =>
                {
                    &items[..]
                }
                Some(Json::Null) => &[],
                _ => return Err(api.failure(&url, None, "the answer is not a list of objects")),
            };
            progress(items.len());
            let kept: Vec<Node> =
                items.iter().filter_map(|item| request.keep(&collection.object(item))).collect();
            collection.items.extend(kept);
            let text = |key: &str| page["metadata"][key].as_str().unwrap_or_default();
            let next = format!("{first}&continue={}", escape(text("continue")));
            if text("continue").is_empty() {
                collection.resource_version = text("resourceVersion").to_owned();
                return Ok(collection);
            } else if next == url {
                return Err(api.failure(&url, None, "the server gives the same page again"));
            }
            url = next;
        }
    }

    pub fn can_watch(&self) -> bool {
        self.served.can_watch
    }

    /// Calls `changed` with each object, as it was and as it is, whose kept part changes. Ends when
    /// the server ends the watch or no longer has its history, and fails if the connection does.
    pub async fn watch(&self, changed: &dyn Fn(&Node)) -> Result<(), Diagnostic> {
        let url =
            self.url(&format!("watch=true&resourceVersion={}", escape(&self.resource_version)));
        let form = if self.is_metadata() { AnswerForm::Metadata } else { AnswerForm::Whole };
        let stream = match self.api.stream(&url, form).await {
            Err(ApiFailure { status: Some(StatusCode::GONE), .. }) => return Ok(()),
            other => other?,
        };
        let broken = |why: &str| Diagnostic::from(self.api.failure(&url, None, why));
        let mut known: FxHashMap<ObjectId, Node> =
            self.items.iter().map(|item| (ObjectId::of(item), item.clone())).collect();
        let mut lines = std::pin::pin!(stream.lines());
        while let Some(line) = lines.next().await {
            let line = line.map_err(|_| broken("the connection was lost"))?;
            let event: Json =
                serde_json::from_str(&line).map_err(|_| broken("an event is not JSON"))?;
            let object = self.object(&event["object"]);
            let now = match event["type"].as_str() {
                Some("ADDED" | "MODIFIED") => self.request.keep(&object),
                Some("DELETED") => None,
                Some("ERROR") if object["code"].as_i64() == Some(410) => break,
                Some("ERROR") => return Err(broken(&object["message"].quoted())),
                _ => continue,
            };
            let then = match &now {
                Some(now) => known.insert(ObjectId::of(&object), now.clone()),
                None => known.remove(&ObjectId::of(&object)),
            };
            if then != now {
                then.iter().chain(&now).for_each(changed);
            }
        }
        Ok(())
    }

    fn is_metadata(&self) -> bool {
        match self.request.keep {
            Keep::Fields(_) => self.request.kind.is_secret(),
            Keep::ManifestsOf(_) => true,
            Keep::Whole(_) => false,
        }
    }

    fn url(&self, parameters: &str) -> String {
        let scope = &self.request.scope;
        let mut url = root(&self.served.api_version);
        if let Some(namespace) = scope.namespace.as_ref()
            && self.served.namespaced
        {
            url += &format!("/namespaces/{}", escape(namespace));
        }
        url += &format!("/{}?{parameters}", escape(&self.served.plural));
        let mut labels: Vec<String> =
            scope.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
        labels.extend(
            matches!(self.request.keep, Keep::ManifestsOf(_)).then(|| PACK_LABEL.to_owned()),
        );
        if !labels.is_empty() {
            url += &format!("&labelSelector={}", escape(&labels.join(",")));
        }
        if let Some(name) = &scope.name {
            url += &format!("&fieldSelector={}", escape(&format!("metadata.name={name}")));
        }
        url
    }

    /// A list's items come without their type, and metadata comes with one of its own.
    fn object(&self, json: &Json) -> Node {
        let mut object = Node::from_json(json, Origin::NONE);
        object.set("apiVersion", self.served.api_version.as_str().into());
        object.set("kind", self.request.kind.name.as_str().into());
        object
    }
}
