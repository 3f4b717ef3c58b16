//! Exit 0 means that the sync is safe, in 500 seeded cases. `ADOPT_SEED` picks other ones.

use std::thread;

use opless_kubernetes::sync::Tool;
use opless_kubernetes::sync::applier::Applier;

use crate::support::api::Api;
use crate::support::cluster::Cluster;
use crate::support::takeovers::TakeOver;

/// A namespace, the project's `sync.tool`, what then syncs it, and the number of cases.
const PROJECTS: [(&str, Option<Tool>, Applier, usize); 5] = [
    ("argocd", Some(Tool::ArgoCd), Applier::Tool(Tool::ArgoCd), 130),
    ("flux", Some(Tool::Flux), Applier::Tool(Tool::Flux), 130),
    ("unnamed-argocd", None, Applier::Tool(Tool::ArgoCd), 70),
    ("unnamed-flux", None, Applier::Tool(Tool::Flux), 70),
    ("unnamed-kubectl", None, Applier::Kubectl, 100),
];

#[test]
#[ignore = "needs real programs"]
fn after_exit_0_a_sync_does_only_what_was_accepted() {
    let first_seed = std::env::var("ADOPT_SEED").map_or(0, |seed| seed.parse().unwrap());
    let cluster = &Cluster::start();
    let (_proxy, port) = cluster.proxy();
    thread::scope(|scope| {
        for (seed, (namespace, tool, applier, count)) in (first_seed..).zip(PROJECTS) {
            scope.spawn(move || {
                let mut all = TakeOver::new((cluster, Api(port)), namespace, tool, (seed, count));
                all.make(None);
                all.clear_hazards();
                let before = all.objects();
                all.sync(applier);
                let changed = all.assert_only_accepted_changes(&before);
                let safe = all.cases.len();
                println!(
                    "{namespace}: {safe} of {count} cases reach exit 0; {changed} objects change"
                );
                assert!(safe * 4 >= count * 3 && changed * 4 >= count);
            });
        }
    });
}
