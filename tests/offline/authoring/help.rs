//! `--help` of every command states its defaults, and shows examples that work in the project that
//! `opless new` makes.

use super::markdown::{Reader, page};
use crate::support::Scratch;

/// The help of `command`, and of each command below it.
fn helps(command: &[&str]) -> Vec<(String, String)> {
    let help = Scratch::new().opless(&[command, &["--help"]].concat()).success().stdout;
    let listed = section(&help, "Commands:")
        .filter(|line| !line.starts_with(' '))
        .filter_map(|line| line.split(' ').next());
    let below: Vec<_> = listed
        .filter(|name| *name != "help")
        .flat_map(|name| helps(&[command, &[name]].concat()))
        .collect();
    [(command.join(" "), help)].into_iter().chain(below).collect()
}

fn section<'a>(help: &'a str, heading: &'a str) -> impl Iterator<Item = &'a str> {
    help.lines()
        .skip_while(move |line| *line != heading)
        .skip(1)
        .map_while(|line| line.strip_prefix("  "))
}

fn needs_server(example: &str) -> bool {
    let is_live = ["opless observe", "opless drift", "opless adopt"]
        .iter()
        .any(|command| example.contains(command));
    example.contains("kubectl ")
        || example.contains("oci://")
        || (is_live && !example.contains("--from") && !example.contains("--rbac"))
}

#[test]
fn every_example_that_needs_no_server_works() {
    let all = helps(&[]);
    assert!(all.len() > 12);
    for (command, help) in &all[1..] {
        let help = help.replace("|\n", "|");
        let examples: Vec<&str> = section(&help, "Examples:").collect();
        assert!(
            examples.iter().any(|example| example.contains(&format!("opless {command}"))),
            "{help}"
        );
        let mut reader = Reader::default();
        reader.run("opless new", &[]);
        examples
            .iter()
            .filter(|example| !needs_server(example))
            .for_each(|example| reader.run(example, &[]));
    }
}

#[test]
fn every_path_and_choice_states_its_default() {
    // A paragraph for each argument and flag. One in square brackets is optional.
    let entries = regex::Regex::new(r"(?m)^ {2,6}(?:\[[A-Z]|-)").unwrap();
    for (command, help) in helps(&[]) {
        let starts: Vec<usize> =
            entries.find_iter(&help).map(|entry| entry.start()).chain([help.len()]).collect();
        for entry in starts.windows(2).map(|ends| help[ends[0]..ends[1]].trim_start()) {
            let name = entry.split("  ").next().unwrap();
            let has_default = entry.starts_with('[')
                || ["--format", "--output", "--packs", "--observed", "--namespace"]
                    .iter()
                    .any(|flag| name.contains(flag));
            assert!(!has_default || entry.contains("[default"), "opless {command}: {entry}");
        }
    }
}

#[test]
fn the_command_reference_lists_every_command() {
    let text = page("docs/commands.md");
    for (command, _) in helps(&[]).iter().skip(1).filter(|(command, _)| !command.contains(' ')) {
        assert!(text.contains(&format!("`{command}`")), "docs/commands.md lacks {command}");
    }
}
