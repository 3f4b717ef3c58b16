//! The ledger's seeded histories on the real tools. Each sync of the model is played again, and
//! must leave the objects that the model has. So `cargo test` can trust that model.

#[allow(dead_code)]
#[path = "../offline/removal/model"]
mod model {
    pub mod cluster;
    pub mod events;
    mod handover;
    pub mod history;
    pub mod judge;
    pub mod packs;
    pub mod play;
    pub mod repo;
}

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;

use self::model::history::{self, History};
use self::model::packs::{Id, content};
use self::model::repo::CLUSTERS;
use crate::harness::{Api, Case, Controllers, Site, SyncObject, Tool, Way};
use crate::harness::{side_by_side, until_equal};
use crate::support::Scratch;
use crate::support::cluster::Options;
use crate::support::integrations::sh;

const SEEDS: u64 = 20;
const AT_A_TIME: u64 = 4;
const KINDS: [&str; 4] =
    ["v1 ConfigMap", "v1 Service", "v1 PersistentVolumeClaim", "apps/v1 Deployment"];

/// An object that is being deleted counts as gone.
fn live_objects(api: Api, namespace: &str) -> BTreeMap<Id, Value> {
    let mut all = BTreeMap::new();
    for kind in KINDS {
        for mut object in api.list(kind, namespace) {
            if object["metadata"]["deletionTimestamp"].is_null() {
                object["kind"] = kind.split(' ').next_back().into();
                all.insert(model::packs::id(&object), content(&object));
            }
        }
    }
    all
}

/// Moves one cluster's branch from commit to commit, as the model's cluster moved. Gives the number
/// of syncs.
fn replay(controllers: &Controllers, way: Way, history: &History, index: usize) -> usize {
    let cluster = CLUSTERS[index];
    let namespace = &history.repo.namespace(cluster);
    controllers.home.add_namespace(namespace);
    let clone = Scratch::new();
    sh(clone.path(), &format!("git clone -q --no-checkout {:?} .", history.folder.path()));
    let repo = controllers.repository(namespace, clone);
    let commits = repo.git("git rev-list --first-parent --reverse main");
    let commits: Vec<&str> = commits.lines().collect();
    assert_eq!(commits.len(), history.main.len());

    let mut sync = SyncObject::new(controllers, way, namespace, &repo, cluster, &controllers.home);
    match way {
        Way::Flux => sync.manifest["spec"]["path"] = format!("out/{cluster}").into(),
        Way::ArgoFolder => {
            sync.manifest["spec"]["source"]["path"] = format!("out/{cluster}").into()
        }
        Way::ArgoPlugin => {}
    }
    let steps = &history.clusters[index].steps;
    for (number, step) in steps.iter().enumerate() {
        repo.git(&format!("git push -qf $ORIGIN {}:refs/heads/main", commits[step.commit]));
        if number == 0 {
            sync.apply();
        }
        if step.is_refused {
            // The step before may have left its error.
            sync.await_comparison();
            sync.await_error("error")
        } else {
            sync.await_synced()
        }
        let what =
            format!("{cluster} at commit {}, after\n{}", step.commit, history.log.join("\n"));
        until_equal(&what, step.objects.clone(), || live_objects(controllers.home.api, namespace));
    }
    sync.delete();
    steps.len()
}

fn histories_leave_what_the_model_has(tool: Tool) {
    // With no ReplicaSets and no pods, the cluster has little else to do.
    let only = "--controllers=garbagecollector,serviceaccount,pvc-protection".to_owned();
    let options = Options { controllers: true, controller_args: vec![only], ..Options::default() };
    let controllers = &Controllers::start_in(tool, Site::bare(options));
    let syncs = AtomicUsize::new(0);
    let play = |seed: u64| {
        let (way, out) = match tool {
            Tool::Flux => (Way::Flux, history::Way::Folder),
            Tool::ArgoCd if seed % 3 == 1 => (Way::ArgoFolder, history::Way::Folder),
            Tool::ArgoCd => (Way::ArgoPlugin, history::Way::Plugin),
        };
        let history = model::play::play(seed, out, Some(format!("seed-{seed}")));
        for index in 0..CLUSTERS.len() {
            syncs.fetch_add(replay(controllers, way, &history, index), Ordering::Relaxed);
        }
    };
    let lanes: Vec<_> = (0..AT_A_TIME)
        .map(|lane| move || (0..SEEDS).filter(|seed| seed % AT_A_TIME == lane).for_each(play))
        .collect();
    let cases: Vec<Case> = lanes.iter().map(|lane| ("histories", lane as _)).collect();
    side_by_side(&cases);
    println!("{SEEDS} histories, {} syncs", syncs.into_inner());
}

#[test]
fn flux_leaves_what_the_model_has() {
    histories_leave_what_the_model_has(Tool::Flux);
}

#[test]
fn argocd_leaves_what_the_model_has() {
    histories_leave_what_the_model_has(Tool::ArgoCd);
}
