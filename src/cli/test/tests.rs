//! The project's own `fixtures/`, run by the code behind `opless test`, and compared with `snapshots/` by insta.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use rayon::prelude::*;

use super::Suite;
use crate::engine::pack::Builtin;
use crate::io::files::Files;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// With the packs as the binary holds them. Those are compiled only when a case uses them.
fn suite() -> Suite {
    let packs: Vec<String> = Builtin::all().map(|pack| format!("builtin:{}", pack.name())).collect();
    Suite::open(Path::new(ROOT), &packs, &Files::default()).unwrap()
}

fn assert_snapshot(name: &str, text: &str) {
    let (group, case) = name.rsplit_once('/').unwrap_or(("", name));
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(Path::new(ROOT).join("snapshots").join(group));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(case, text));
}

#[test]
fn every_fixture_meets_its_expectations_and_matches_its_snapshot() {
    let mut suite = suite();
    suite.coverage = Some(Default::default());
    let cases = suite.cases().unwrap();
    for pack in Builtin::all() {
        assert!(cases.iter().any(|name| name.starts_with(&format!("{}/", pack.name()))), "{} has no case", pack.name());
    }
    let texts: Vec<_> = crate::io::threads::run(|| cases.par_iter().map(|name| suite.text(name)).collect()).unwrap();
    let mut failed = Vec::new();
    for (name, text) in cases.iter().zip(texts) {
        match text {
            // insta has printed the difference. Going on shows every case that differs.
            Ok(text) => failed
                .extend(catch_unwind(AssertUnwindSafe(|| assert_snapshot(name, &text))).err().map(|_| name.clone())),
            Err(report) => failed.push(format!("{name}\n{report}")),
        }
    }
    assert!(failed.is_empty(), "these cases fail; `opless test --update` accepts new output:\n{}", failed.join("\n"));
    let coverage = suite.coverage.unwrap();
    assert_eq!(coverage.json().as_array().unwrap().len(), Builtin::all().count());
    for pack in coverage.json().as_array().unwrap() {
        assert!(
            pack["taken"].as_u64().unwrap() * 100 >= pack["branches"].as_u64().unwrap() * 95,
            "{}",
            coverage.text()
        );
    }
}

#[test]
fn every_snapshot_has_a_fixture() {
    let suite = suite();
    assert_eq!(suite.left_over(&suite.cases().unwrap()).unwrap(), Vec::<String>::new());
}
