//! Plays random histories of a fleet in a real git repository, through each way out.
//!
//! Safe: no wanted object leaves, and none gets content that no commit gave it, without a `prune`
//! that listed it. Live: a meant change needs at most one `prune`, and none if it removes nothing;
//! facts come and go with no person involved. Every fourth history has units, and moves apps between
//! sync objects, which must delete none.

mod cluster;
mod events;
mod handover;
mod history;
mod judge;
mod packs;
mod play;
mod repo;

use std::ops::Range;

use self::history::{Tally, Way};

fn play(seed: u64) -> Tally {
    play::play(seed, [Way::Folder, Way::Stream, Way::Plugin][seed as usize % 3], None).tally
}

/// Plays on two threads, and names every seed that fails.
fn play_all(seeds: Range<u64>) -> Tally {
    let half = |rest: u64| -> Vec<_> {
        let own = seeds.clone().filter(|seed| seed % 2 == rest);
        own.map(|seed| std::panic::catch_unwind(|| play(seed)).map_err(|_| seed)).collect()
    };
    let halves = std::thread::scope(|scope| {
        [0, 1].map(|rest| scope.spawn(move || half(rest))).map(|it| it.join())
    });
    let mut total = Tally::new();
    let mut failed = Vec::new();
    for result in halves.into_iter().flat_map(Result::unwrap) {
        match result {
            Ok(tally) => tally
                .into_iter()
                .for_each(|(outcome, count)| *total.entry(outcome).or_default() += count),
            Err(seed) => failed.push(seed),
        }
    }
    println!("{total:#?}");
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
    total
}

#[test]
fn a_few_histories_are_safe_and_live() {
    let tally = play_all(0..24);
    for outcome in [
        "rendered",
        "held",
        "from a held App",
        "pruned",
        "refused",
        "sync skips a commit",
        "a marker keeps it",
    ] {
        assert!(tally.contains_key(outcome), "never {outcome}");
    }
    for outcome in ["app moves", "unit renamed", "sync on", "sync off", "handover waits"] {
        assert!(tally.contains_key(outcome), "never {outcome}");
    }
}

/// `OPLESS_SEEDS=FIRST..END` plays others.
#[test]
#[ignore = "takes minutes"]
fn a_thousand_histories_are_safe_and_live() {
    let seeds = std::env::var("OPLESS_SEEDS").unwrap_or("0..1000".to_owned());
    let (first, end) = seeds.split_once("..").expect("FIRST..END");
    let tally = play_all(first.parse().unwrap()..end.parse().unwrap());
    for outcome in ["last known", "conflict", "check --base refuses", "prune --later"] {
        assert!(tally.contains_key(outcome), "never {outcome}");
    }
}
