//! One history, from its first commit to its last.

use opless_kubernetes::sync::Tool;

use super::history::{Author, History, Way};
use super::repo::{App, Repo, Units};

const EVENTS: usize = 8;

/// `prefix` is as in [`Repo`].
pub fn play(seed: u64, way: Way, prefix: Option<String>) -> History {
    let app = |is_chained| App {
        is_chained,
        image: 1,
        queues: [1].into(),
        is_public: true,
        has_storage: true,
    };
    // A real cluster replays one stream of manifests, so it gets no units.
    let has_units = prefix.is_none() && seed % 4 == 3;
    let repo = Repo {
        apps: [("shop", app(true)), ("cart", app(false)), ("pay", app(seed.is_multiple_of(2)))]
            .into(),
        keeps_last_known: seed.is_multiple_of(4),
        has_folder: way == Way::Folder,
        prefix,
        units: has_units.then(|| Units::new(seed % 8 == 3)),
        ..Repo::default()
    };
    let mut history = History::new(seed, way, repo);
    let tool = if way == Way::Folder { Tool::Flux } else { Tool::ArgoCd };
    history.clusters.iter_mut().for_each(|cluster| cluster.tool = has_units.then_some(tool));
    history.repo.write(&history.folder);
    history.opless(&["check", "--fix"]).exits(1);
    history.commit();
    history.land(Author::Person);
    history.settle();
    for number in 0..EVENTS {
        if has_units && number % 3 == 0 {
            history.hand_over();
        }
        history.event();
    }
    history.settle();
    history.clean_up();
    history
}
