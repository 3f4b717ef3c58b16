//! What `docs/architecture.md` asks of the layers, beyond the order of imports, which Cargo holds.
//! Unit tests are free to use anything.

use crate::support::{files, repo};
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

/// Each layer, and the folder of its crate.
const LAYERS: [(&str, &str); 6] = [
    ("opless", "."),
    ("io", "crates/io"),
    ("analysis", "crates/analysis"),
    ("engine", "crates/engine"),
    ("kubernetes", "crates/kubernetes"),
    ("data", "crates/data"),
];

struct Module {
    /// As in `engine::template::filters`.
    name: String,
    is_folder: bool,
    /// Without comments, literals and unit tests.
    code: String,
    /// The modules and items of this crate that the code names, each as in `name`.
    uses: BTreeSet<String>,
}

impl Module {
    fn top(&self) -> &str {
        top(&self.name)
    }
}

fn top(path: &str) -> &str {
    path.split("::").next().unwrap()
}

/// The paths in `code`, with each `a::{b, c}` spelt out as `a::b` and `a::c`.
fn paths(code: &str) -> Vec<String> {
    let group = Regex::new(r"([\w:]+)::\{([^{}]*)\}").unwrap();
    let mut code = code.to_owned();
    while group.is_match(&code) {
        let spell_out = |found: &regex::Captures| -> String {
            found[2]
                .split(',')
                .map(str::trim)
                .filter(|item| !item.is_empty())
                .map(|item| format!("{}::{item},", &found[1]))
                .collect()
        };
        code = group.replace_all(&code, spell_out).into_owned();
    }
    let words = code.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':');
    words.filter(|word| word.contains("::")).map(|word| word.trim_matches(':').to_owned()).collect()
}

/// `path`, as `module` writes it, from the crate's root. None unless it starts with `crate` or
/// `super`.
fn absolute(module: &str, path: &str) -> Option<String> {
    let mut parts: Vec<&str> = module.split("::").collect();
    for part in path.split("::") {
        match part {
            "crate" => parts.truncate(1),
            "super" => drop(parts.pop()),
            "self" => {}
            _ => parts.push(part),
        }
    }
    matches!(top(path), "crate" | "super").then(|| parts.join("::"))
}

/// Each Rust file, after its layer and that layer's `src`.
fn source_files() -> Vec<(&'static str, PathBuf, PathBuf)> {
    let mut all = Vec::new();
    for (layer, folder) in LAYERS {
        let src = repo().join(folder).join("src");
        let mut own = files(&src);
        own.retain(|file| file.extension().is_some_and(|extension| extension == "rs"));
        assert!(!own.is_empty(), "{folder} is missing");
        all.extend(own.into_iter().map(|file| (layer, src.clone(), file)));
    }
    all
}

fn modules() -> Vec<Module> {
    let no_code =
        Regex::new(r##"(?s)//[^\n]*|\br#".*?"#|\br"[^"]*"|"(\\.|[^"\\])*"|'(\\.|[^'\\])'"##)
            .unwrap();
    let unit_tests = Regex::new(r"(?ms)^#\[cfg\(test\)\]\nmod \w+ \{.*?^\}").unwrap();
    let export = Regex::new(r"(?m)^pub(?:\(\w+\))? use ([^;]*);").unwrap();
    let mut modules = Vec::new();
    let mut exports = BTreeMap::new();
    for (layer, src, file) in source_files() {
        let stem = file.strip_prefix(&src).unwrap().with_extension("");
        let parts = stem.iter().map(|part| part.to_str().unwrap());
        let parts: Vec<_> = parts.filter(|part| !["mod", "lib"].contains(part)).collect();
        if parts.contains(&"tests") || parts.contains(&"testing") {
            continue;
        }
        let name = [&[layer], &parts[..]].concat().join("::");
        let text = fs::read_to_string(file).unwrap().replace("\r\n", "\n");
        let code = unit_tests.replace_all(&no_code.replace_all(&text, " "), "").into_owned();
        for path in export.captures_iter(&code).flat_map(|found| paths(&found[1])) {
            let origin = absolute(&name, &path).unwrap_or_else(|| format!("{name}::{path}"));
            exports.insert(format!("{name}::{}", path.rsplit("::").next().unwrap()), origin);
        }
        let uses = paths(&code).iter().filter_map(|path| absolute(&name, path)).collect();
        modules.push(Module { is_folder: src.join(parts.join("/")).is_dir(), name, code, uses });
    }
    // To use what a `mod.rs` passes on is to use the module that defines it.
    for module in &mut modules {
        let origins: Vec<_> =
            module.uses.iter().filter_map(|path| exports.get(path).cloned()).collect();
        module.uses.extend(origins);
    }
    modules
}

#[test]
fn no_two_public_types_share_a_name() {
    let public = Regex::new(r"(?m)^pub(?:\(\w+\))? (?:struct|enum|trait|type) (\w+)").unwrap();
    let mut homes = BTreeMap::<String, Vec<String>>::new();
    // The library's own names are a promise to its users, and a build has only one of each
    // stand-in.
    let is_exempt = |name: &str| {
        ["opless::api", "io::fetch::no_oci", "opless::cli::no_cluster"].contains(&name)
    };
    for module in modules().iter().filter(|module| !is_exempt(&module.name)) {
        for found in public.captures_iter(&module.code) {
            homes.entry(found[1].to_owned()).or_default().push(module.name.clone());
        }
    }
    homes.retain(|_, homes| homes.len() > 1);
    assert!(homes.is_empty(), "{homes:#?}");
}

#[test]
fn only_cli_uses_clap_and_only_cli_and_io_touch_the_outside() {
    let clap = Regex::new(r"\bclap(_complete)?\b").unwrap();
    let outside = Regex::new(
        r"(?x) \bstd::(fs|env|process|os)\b | \b(walkdir|tempfile|tokio|kube)::
        | \b(Tcp(Stream|Listener)|UdpSocket|ToSocketAddrs|SystemTime|Instant|IsTerminal)\b
        | \b(io::std(in|out|err)|thread::sleep|path::absolute)\b | \b(e?print(ln)?|dbg)!
        | \.(exists|try_exists|is_dir|is_file|is_symlink|canonicalize|read_dir|read_link|symlink_metadata)\(\)",
    )
    .unwrap();
    let mut wrong = BTreeSet::new();
    for module in modules().iter().filter(|module| !module.name.starts_with("opless::cli")) {
        let text = format!("{} {}", module.code, paths(&module.code).join(" "));
        let is_pure = module.top() != "io" && module.name != "opless::main";
        for found in clap.find_iter(&text).chain(outside.find_iter(&text).filter(|_| is_pure)) {
            wrong.insert(format!("{} uses {}", module.name, found.as_str()));
        }
    }
    assert!(wrong.is_empty(), "do this in `io` or `cli`, and pass the result down: {wrong:#?}");
}

#[test]
fn no_import_circle_crosses_a_folder() {
    // An import counts between the two siblings that hold its ends: `a::b::x` to `a::c::y` is
    // `a::b` to `a::c`.
    let modules = modules();
    let mut imports = BTreeMap::<String, BTreeSet<String>>::new();
    for module in &modules {
        // A scope repeats a run in a second scope to learn where values came from, so each needs
        // the other.
        for path in
            module.uses.iter().filter(|path| !path.starts_with("engine::template::provenance"))
        {
            let (from, to): (Vec<_>, Vec<_>) =
                (module.name.split("::").collect(), path.split("::").collect());
            if let Some(fork) = from.iter().zip(&to).position(|(ours, theirs)| ours != theirs) {
                imports.entry(from[..=fork].join("::")).or_default().insert(to[..=fork].join("::"));
            }
        }
    }
    let mut circles = Vec::new();
    for folder in modules.iter().filter(|module| module.is_folder) {
        let mut routes = vec![(&folder.name, folder.name.clone())];
        let mut seen = BTreeSet::new();
        while let Some((at, route)) = routes.pop() {
            for next in imports.get(at).into_iter().flatten().filter(|next| seen.insert(*next)) {
                let route = format!("{route} -> {next}");
                if *next == folder.name { circles.push(route) } else { routes.push((next, route)) }
            }
        }
    }
    assert!(circles.is_empty(), "move what both sides need into a module of its own: {circles:#?}");
}
