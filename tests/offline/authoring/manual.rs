//! The pages that a user follows, followed.

use super::markdown::{Reader, blocks, page};
use crate::support;

#[test]
fn the_tutorial_works_command_by_command() {
    let text = page("docs/tutorial.md");
    let mut reader = Reader::default();
    reader.follow(&text);
    assert_eq!(reader.commands_run, text.matches("\n$ ").count());
    let deployment = reader.scratch.read("demo/rendered/local/retail/deployment_shop.yaml");
    assert!(deployment.contains("203.0.113.99"), "{deployment}");
}

#[test]
fn the_page_on_removal_works_command_by_command() {
    let mut reader = Reader::default();
    reader.follow(&page("docs/removal.md"));
    assert!(!reader.scratch.read("demo/opless-ledger/local.txt").contains("banner"));
}

#[test]
fn each_recipe_works_from_an_empty_folder() {
    for recipe in page("docs/recipes.md").split("\n## ").skip(1) {
        let mut reader = Reader::default();
        reader.follow(recipe);
        assert!(reader.commands_run > 0, "this recipe runs nothing: {recipe}");
    }
}

#[test]
fn the_examples_of_the_command_reference_work() {
    let mut reader = Reader::default();
    reader.follow(&page("docs/commands.md"));
    assert!(reader.commands_run > 3);
}

#[test]
fn every_opless_command_in_the_readme_works() {
    let mut reader = Reader::default();
    reader.scratch.copy("examples", "examples");
    for (command, shown) in blocks(&page("README.md")).iter().flat_map(|block| block.commands()) {
        // The binary under test is the one that `cargo run` would start. Cargo's other commands are
        // CI's own.
        let command =
            command.replace("cargo run -q --", "opless").replace("cargo run --", "opless");
        if !command.starts_with("cargo ") && !command.starts_with("scripts/") {
            reader.run(&command, &shown);
        }
    }
    assert!(reader.commands_run > 2);
}

#[test]
fn every_link_within_the_manual_leads_somewhere() {
    let link = regex::Regex::new(r"\]\(([^):#\s]*)(?:#([^)\s]+))?\)").unwrap();
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    };
    let mut broken = Vec::new();
    let at_the_top = ["README.md", "CHANGELOG.md"].map(|name| support::repo().join(name));
    let pages = support::files(support::repo().join("docs")).into_iter().chain(at_the_top);
    for path in pages.filter(|path| path.extension().is_some_and(|extension| extension == "md")) {
        for found in link.captures_iter(&page(path.to_str().unwrap())) {
            let target = if found[1].is_empty() {
                path.clone()
            } else {
                path.parent().unwrap().join(&found[1])
            };
            let has_heading = |wanted: regex::Match| {
                page(target.to_str().unwrap())
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == wanted.as_str())
            };
            if !target.exists() || !found.get(2).is_none_or(has_heading) {
                broken.push(format!("{}: {}", path.display(), &found[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
#[should_panic(expected = "the page shows")]
fn a_page_that_shows_other_output_fails() {
    Reader::default().follow("```console\n$ printf 'a\\nb\\nc\\n'\n...\nb\n```\n");
}

#[test]
fn the_tour_of_a_fleet_works_command_by_command() {
    let text = page("docs/fleets.md");
    let mut reader = Reader::default();
    reader.scratch.copy("examples/fleet", "examples/fleet");
    reader.follow(&text);
    assert!(reader.commands_run > text.matches("\n$ ").count());
    let deployment = reader.scratch.read("fleet/rendered/prod-us-3/retail/deployment_shop.yaml");
    assert!(deployment.contains("registry.example.com/shop:1.5.0\n"), "{deployment}");
}

#[test]
fn the_tour_of_units_works_command_by_command() {
    let text = page("docs/units.md");
    let mut reader = Reader::default();
    reader.scratch.copy("examples/fleet", "examples/fleet");
    reader.follow(&text);
    assert!(reader.commands_run > text.matches("\n$ ").count());
    let marked = reader.scratch.read("fleet/rendered/dev-eu/_units/maps/maps/service_tiles.yaml");
    assert!(marked.contains("kustomize.toolkit.fluxcd.io/prune: disabled"), "{marked}");
    let app = reader.scratch.read("fleet/rendered/dev-eu/_units/maps/maps/deployment_tiles.yaml");
    assert!(app.contains("value: warn"), "{app}");
    let new = reader.scratch.read("fleet/rendered/prod-us-3/_units/jobs/maps/service_tiles.yaml");
    assert!(!new.contains("prune"), "{new}");
}
