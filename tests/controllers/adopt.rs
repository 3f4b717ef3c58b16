//! The first of the seeded take-overs of `tests/real/adopt`, on the real tools. Each case is played
//! twice: once with the tool, and once with the requests that stand in for it there.

use opless_kubernetes::sync::applier::Applier;
use serde_json::Value;

use crate::harness::{Controllers, Site, Way};
use crate::support::Scratch;
use crate::support::cluster::{Options, list};
use crate::support::takeovers::verdict::{NODE_PORTS, forget, operations};
use crate::support::takeovers::{Maker, Objects, TakeOver};

/// A few of these keep a hazard, and are not synced.
const CASES: usize = 26;

fn the_tool_does_only_what_was_accepted(way: Way, seed: u64) {
    let tool = way.tool();
    let controllers = Controllers::start_in(tool, Site::bare(Options::default()));
    let site = &controllers.home;
    let start =
        |namespace| TakeOver::new((&site.cluster, site.api), namespace, Some(tool), (seed, CASES));

    let mut real = start("real");
    let own = real.cases.iter().filter(|case| case.maker == Maker::Tool(tool));
    let checkout = Scratch::new();
    write(&checkout, &Vec::from_iter(own.flat_map(|case| case.made.clone())));
    let repo = controllers.publish("real", checkout);
    let sync = controllers.sync(way, "real", &repo, "local", site);
    sync.await_synced();
    // Or the tool would undo the later edits.
    sync.suspend();
    real.make(Some(Maker::Tool(tool)));
    real.clear_hazards();
    let before = real.objects();
    write(&repo.checkout, &real.manifests());
    repo.push("take over");
    sync.resume();
    sync.await_synced();
    let changed = real.assert_only_accepted_changes(&before);

    let mut modelled = start("modelled");
    modelled.make(None);
    modelled.clear_hazards();
    modelled.sync(Applier::Tool(tool));
    let [found, expected] = [&real, &modelled].map(|all| comparable(all.objects()));
    assert_eq!(operations(&expected, &found), Vec::<Value>::new());
    println!("{tool}: {} cases give the same result; {changed} objects change", real.cases.len());
    assert!(real.cases.len() >= 20 && changed >= 5);
}

fn write(checkout: &Scratch, objects: &[Value]) {
    checkout.write("rendered/local/all.yaml", list(objects));
}

/// Without what differs between two namespaces.
fn comparable(mut objects: Objects) -> Value {
    let fields = [
        "metadata.creationTimestamp",
        "metadata.namespace",
        "metadata.uid",
        "metadata.labels.name",
        r#"metadata.annotations["meta.helm.sh/release-name"]"#,
        r#"metadata.annotations["meta.helm.sh/release-namespace"]"#,
        "spec.clusterIP",
        "spec.clusterIPs",
        r#"spec.selector.matchLabels["batch.kubernetes.io/controller-uid"]"#,
        r#"spec.template.metadata.labels["batch.kubernetes.io/controller-uid"]"#,
        "spec.template.metadata.labels.controller-uid",
        NODE_PORTS,
    ];
    for object in objects.values_mut() {
        fields.iter().for_each(|field| forget(object, field));
    }
    objects.into_iter().collect()
}

#[test]
fn argo_cd_takes_over_as_adopt_says() {
    the_tool_does_only_what_was_accepted(Way::ArgoFolder, 0);
}

#[test]
fn flux_takes_over_as_adopt_says() {
    the_tool_does_only_what_was_accepted(Way::Flux, 1);
}
