//! Where a server serves a kind. A kind is absent only if the server says that no version of its
//! group has it.

use std::collections::BTreeMap;

use futures::future::try_join_all;
use opless_analysis::observe::{Kind, ListRequest};
use opless_data::diagnostic::Diagnostic;
use opless_kubernetes::object::split_api_version;
use serde_json::Value as Json;
use smol_str::SmolStr;

use super::api::{Api, escape};

#[derive(Clone)]
pub struct ServedKind {
    pub api_version: SmolStr,
    pub plural: SmolStr,
    pub namespaced: bool,
    /// Some kinds, such as metrics, can only be listed.
    pub can_watch: bool,
}

/// The answers so far. Each question is put to the server once.
#[derive(Default)]
pub struct Discovery {
    /// By `apiVersion` and kind.
    versions: BTreeMap<SmolStr, BTreeMap<SmolStr, ServedKind>>,
    /// The `apiVersion`s of each group, preferred first.
    groups: BTreeMap<SmolStr, Vec<SmolStr>>,
}

pub fn root(api_version: &str) -> String {
    match split_api_version(api_version) {
        ("", version) => format!("/api/{}", escape(version)),
        (group, version) => format!("/apis/{}/{}", escape(group), escape(version)),
    }
}

/// The list at `key` in the answer to `url`; empty for a 404.
async fn entries(api: &Api, url: &str, key: &str) -> Result<Vec<Json>, Diagnostic> {
    match api.find(url).await?.map(|mut answer| answer.get_mut(key).map(Json::take)) {
        Some(Some(Json::Array(entries))) => Ok(entries),
        None | Some(Some(Json::Null)) => Ok(Vec::new()),
        _ => Err(api.failure(url, None, &format!("the answer has no `{key}`")).into()),
    }
}

impl Discovery {
    /// For each request, where its kind is served; `None` if it is not.
    pub async fn locate(
        &mut self,
        api: &Api,
        requests: &[ListRequest],
    ) -> Result<Vec<Option<ServedKind>>, Diagnostic> {
        self.learn(api, requests.iter().flat_map(|request| request.versions.clone()).collect())
            .await?;
        let mut all = Vec::new();
        for request in requests {
            let mut served = self.first(&request.kind, &request.versions);
            if served.is_none() {
                let versions = self.versions_of(api, &request.kind.group).await?;
                self.learn(api, versions.clone()).await?;
                served = self.first(&request.kind, &versions);
                if let Some(other) = served.as_ref()
                    && request.needs_own_version()
                {
                    let cluster = &api.cluster;
                    let kind = &request.kind.name;
                    let asked = request.versions.join(" or ");
                    let error = Diagnostic::error(format!(
                        "cluster {cluster} serves {kind} as {}, but the pack observes it as \
                         {asked}",
                        other.api_version
                    ));
                    return Err(error.hint("list that version too under `observes` in pack.yaml"));
                }
            }
            all.push(served);
        }
        Ok(all)
    }

    fn first(&self, kind: &Kind, versions: &[SmolStr]) -> Option<ServedKind> {
        versions.iter().find_map(|version| self.versions.get(version)?.get(&kind.name)).cloned()
    }

    async fn learn(&mut self, api: &Api, mut versions: Vec<SmolStr>) -> Result<(), Diagnostic> {
        versions.sort();
        versions.dedup();
        versions.retain(|version| !self.versions.contains_key(version));
        let urls: Vec<String> = versions.iter().map(|version| root(version)).collect();
        let answers = try_join_all(urls.iter().map(|url| entries(api, url, "resources"))).await?;
        for (api_version, resources) in versions.into_iter().zip(answers) {
            let kinds = resources.iter().filter_map(|resource| {
                // `pods/status` is a subresource.
                let plural = resource["name"].as_str().filter(|name| !name.contains('/'))?.into();
                let served = ServedKind {
                    api_version: api_version.clone(),
                    plural,
                    namespaced: resource["namespaced"] == true,
                    can_watch: resource["verbs"]
                        .as_array()
                        .is_none_or(|verbs| verbs.iter().any(|verb| verb == "watch")),
                };
                Some((resource["kind"].as_str()?.into(), served))
            });
            let kinds = kinds.collect();
            self.versions.insert(api_version, kinds);
        }
        Ok(())
    }

    async fn versions_of(
        &mut self,
        api: &Api,
        group: &SmolStr,
    ) -> Result<Vec<SmolStr>, Diagnostic> {
        if group.is_empty() {
            return Ok(vec!["v1".into()]);
        }
        if !self.groups.contains_key(group) {
            let versions = entries(api, &format!("/apis/{}", escape(group)), "versions").await?;
            let names = versions
                .iter()
                .filter_map(|version| Some(version["groupVersion"].as_str()?.into()));
            self.groups.insert(group.clone(), names.collect());
        }
        Ok(self.groups[group].clone())
    }
}
