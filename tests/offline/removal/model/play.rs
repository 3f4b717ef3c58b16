//! One history, from its first commit to its last.

use super::history::{Author, History, Way};
use super::repo::{App, Repo};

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
    let repo = Repo {
        apps: [("shop", app(true)), ("cart", app(false)), ("pay", app(seed.is_multiple_of(2)))]
            .into(),
        keeps_last_known: seed.is_multiple_of(4),
        has_folder: way == Way::Folder,
        prefix,
        ..Repo::default()
    };
    let mut history = History::new(seed, way, repo);
    history.repo.write(&history.folder);
    history.opless(&["check", "--fix"]).exits(1);
    history.commit();
    history.land(Author::Person);
    history.settle();
    (0..EVENTS).for_each(|_| history.event());
    history.settle();
    history.clean_up();
    history
}
