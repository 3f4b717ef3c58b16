//! One-token slips in the project file and the layers of `examples/fleet`. Each must give an error
//! or the same output, unless someone could well mean it.

use std::collections::BTreeMap;
use std::ops::Range;

use opless_io::files::Files;
use opless_io::output::stream;
use opless_io::request::{Purpose, Request};
use opless_io::threads;
use regex::Regex;

use crate::support::{Scratch, example};

const FILES: [&str; 5] =
    ["opless.yaml", "envs/dev.yaml", "envs/staging.yaml", "envs/prod.yaml", "pci/opless.yaml"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum How {
    Mistyped,
    /// The token is gone, and what stood around it stays.
    Emptied,
    /// A key is gone with its value.
    Lost,
}

struct Slip {
    file: &'static str,
    how: How,
    /// The token, or the key whose value it is part of.
    key: String,
    is_key: bool,
    /// The line as it was, and the file as it is now.
    line: String,
    text: String,
}

/// The words outside comments. The parts of a selector are words of their own.
fn tokens(text: &str) -> Vec<Range<usize>> {
    let word = Regex::new(r"#.*|[\w./-]*\w").unwrap();
    word.find_iter(text).filter(|it| !it.as_str().starts_with('#')).map(|it| it.range()).collect()
}

fn mistyped(token: &str, rng: &mut fastrand::Rng) -> String {
    let mut letters: Vec<char> = token.chars().collect();
    let at = rng.usize(..letters.len());
    match rng.u8(..5) {
        0 if at > 0 => letters.swap(at - 1, at),
        1 if letters.len() > 1 => _ = letters.remove(at),
        2 => letters.insert(at, letters[at]),
        3 => letters[at] = letters[at].to_ascii_uppercase(),
        _ => letters[at] = rng.lowercase(),
    }
    letters.into_iter().collect()
}

/// The end of the value of the key that starts at `start`: its line, or its part of a flow map.
fn end_of_entry(text: &str, start: usize) -> usize {
    let mut depth = 0;
    for (offset, letter) in text[start..].char_indices() {
        match letter {
            '{' | '[' => depth += 1,
            '}' | ']' if depth > 0 => depth -= 1,
            ',' if depth == 0 => return start + offset + 1,
            '}' | ']' | '\n' => return start + offset,
            _ => {}
        }
    }
    text.len()
}

fn slip(file: &'static str, text: &str, rng: &mut fastrand::Rng) -> Slip {
    let all = tokens(text);
    let index = rng.usize(..all.len());
    let token = all[index].clone();
    let is_a_key = |token: &Range<usize>| text[token.end..].starts_with(':');
    let is_key = is_a_key(&token);
    let key = all[..=index].iter().rfind(|it| is_a_key(it)).unwrap().clone();
    let (how, replaced, new) = match rng.u8(..4) {
        0 => (How::Emptied, token.clone(), String::new()),
        1 if is_key => (How::Lost, token.start..end_of_entry(text, token.start), String::new()),
        _ => (How::Mistyped, token.clone(), mistyped(&text[token.clone()], rng)),
    };
    let number = text[..token.start].matches('\n').count();
    let line = text.lines().nth(number).unwrap().trim().to_owned();
    let text_now = [&text[..replaced.start], &new, &text[replaced.end..]].concat();
    Slip { file, how, key: text[key].to_owned(), is_key, line, text: text_now }
}

/// What `opless render` would write and where, without `--strict`; `None` after an error.
fn output(project: &Scratch) -> Option<String> {
    let files = Files { base: project.path().to_owned(), ..Files::default() };
    let mut request = Request { purpose: Purpose::Write, ..Request::default() };
    request.options.text_only = true;
    let work = || {
        let project = request.load(&[], &files).ok()?;
        let rendering = request.render(&project, &files).ok()?;
        let of = |name: &str| stream::yaml_text(rendering.of_cluster(name));
        let folder = &project.settings.output;
        let clusters = rendering.selection.clusters.iter();
        Some(clusters.map(|it| format!("# {folder:?} {it}\n{}", of(it))).collect())
    };
    threads::run(work).unwrap()
}

/// The kind of edit that a slip also is, if someone could mean it.
fn as_an_edit(slip: &Slip) -> Option<&'static str> {
    let key = slip.key.as_str();
    let is_pin = key.starts_with("registry.example.com/");
    let is_value = ["domain", "logLevel", "restrictEgress", "min", "max"].contains(&key);
    let holds_values = ["values", "app", "replicas"].contains(&key);
    let is_in_patch = slip.line.starts_with("spec:");
    let places_a_unit = key == "clusters" && slip.line.starts_with("- {path: teams/");
    match (slip.how, slip.is_key) {
        (How::Mistyped, false) if is_pin => Some("another tag"),
        (How::Mistyped, false) if is_value || is_in_patch => Some("another value"),
        (How::Mistyped, false) if key == "output" => Some("another output folder"),
        (How::Lost, _) if key == "output" => Some("no output folder"),
        (How::Lost, _) if is_value || holds_values || is_in_patch => Some("a value left out"),
        (How::Lost, _) if slip.line.starts_with("- target:") => Some("a wider target"),
        (How::Lost, _) if places_a_unit => Some("a unit on every cluster"),
        _ => None,
    }
}

/// Makes `count` different slips, and gives how many had each result.
fn try_slips(count: usize, seed: u64) -> BTreeMap<&'static str, usize> {
    let project = example("fleet");
    project.opless(&["render"]).success();
    let right = output(&project).expect("the example renders");
    let texts = FILES.map(|file| project.read(file).replace("\r\n", "\n"));
    // A file is picked as often as it has tokens.
    let weighted: Vec<usize> =
        (0..FILES.len()).flat_map(|index| vec![index; tokens(&texts[index]).len()]).collect();
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut tried = texts.to_vec();
    let mut results = BTreeMap::new();
    let mut silent = Vec::new();
    while tried.len() < FILES.len() + count {
        let index = weighted[rng.usize(..weighted.len())];
        let slip = slip(FILES[index], &texts[index], &mut rng);
        if tried.contains(&slip.text) {
            continue;
        }
        let result = match output(project.write(slip.file, &slip.text)) {
            None => Some("an error"),
            Some(output) if output == right => Some("the same output"),
            Some(_) => as_an_edit(&slip),
        };
        project.write(slip.file, &texts[index]);
        if !matches!(result, Some("an error" | "the same output")) {
            let now = slip.text.lines().zip(texts[index].lines()).find(|(now, was)| now != was);
            let now = now.map_or("", |(now, _)| now.trim());
            let shown = format!("{}: `{}` became `{now}`", slip.file, slip.line);
            println!("{}: {shown}", result.unwrap_or("silent"));
            silent.extend(result.is_none().then_some(shown));
        }
        *results.entry(result.unwrap_or("silent")).or_default() += 1;
        tried.push(slip.text);
    }
    println!("{results:#?}");
    assert!(silent.is_empty(), "these change the output, with no error: {silent:#?}");
    results
}

#[test]
fn a_slip_is_an_error_or_changes_nothing_or_is_an_edit() {
    assert!(try_slips(60, 1)["an error"] > 30);
}

#[test]
#[ignore = "takes a minute or two"]
fn a_thousand_slips() {
    assert!(try_slips(1000, 24)["an error"] > 500);
}
