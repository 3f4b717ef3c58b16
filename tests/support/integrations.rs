//! What the tests of integrations share: a project, git, and the blocks of the docs.

use crate::support::{self, Run, Scratch, program, repo};
use serde_json::Value;
use std::fs;
use std::path::Path;
use std::process::Command;

/// A scratch folder with `examples/webapp` at `folder`.
pub fn project(folder: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.copy("examples/webapp", folder);
    scratch
}

/// Brings the ledger of the project at `folder` up to date, as a person does before a commit.
#[track_caller]
pub fn record(scratch: &Scratch, folder: &str) {
    let run = scratch.opless(&["check", "--fix", folder]);
    assert!(run.code < 2, "{run:?}");
}

/// Deletes the ledger of the project at `folder`, as if nothing had ever been synced.
pub fn forget(scratch: &Scratch, folder: &str) {
    fs::remove_dir_all(scratch.path().join(folder).join("opless-ledger"))
        .expect("the project has a ledger");
}

/// Runs `observe` on a dump, for the project at `folder`.
#[track_caller]
pub fn observe_dump(scratch: &Scratch, folder: &str, dump: &str) -> Run {
    scratch.opless_with(&["observe", folder, "--from", "-"], dump).success()
}

pub fn webapp(name: &str, annotations: &str) -> String {
    format!(
        "apiVersion: example.com/v1\nkind: WebApp\nmetadata: {{name: {name}, namespace: \
         retail, annotations: {{{annotations}}}}}\nspec: {{image: \
         'registry.example.com/{name}:1'}}\n"
    )
}

/// A ConfigMap in `retail` with one key, `text`.
pub fn config_map(name: &str, text: &str) -> String {
    let metadata = serde_json::json!({"name": name, "namespace": "retail"});
    serde_json::json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": metadata,
        "data": {"text": text},
    })
    .to_string()
}

/// A dump of Services in `retail`, each with its load balancer's address.
pub fn services(addresses: &[(&str, &str)]) -> String {
    let service = |(name, ip): &(&str, &str)| {
        format!(
            "---\napiVersion: v1\nkind: Service\nmetadata: {{name: {name}, namespace: retail}}\n\
             status: {{loadBalancer: {{ingress: [{{ip: {ip}}}]}}}}\n"
        )
    };
    addresses.iter().map(service).collect()
}

/// A snapshot of a cluster in which nothing exists yet.
pub const EMPTY_CLUSTER: &str = "apiVersion: opless.dev/v1\nkind: Snapshot\ncovers: [{apiVersion: \
     v1, kind: Service}]\nitems: []\n";

#[track_caller]
pub fn edit(scratch: &Scratch, file: &str, from: &str, to: &str) {
    let text = scratch.read(file);
    assert!(text.contains(from), "{file} lacks {from:?}");
    scratch.write(file, text.replace(from, to));
}

pub fn append(scratch: &Scratch, file: &str, text: &str) {
    scratch.write(file, scratch.read(file) + text);
}

/// `KIND/NAME` of each object.
pub fn names(objects: &[Value]) -> Vec<String> {
    objects
        .iter()
        .map(|o| format!("{}/{}", o["kind"], o["metadata"]["name"]).replace('"', ""))
        .collect()
}

/// Asserts an error that printed nothing.
#[track_caller]
pub fn refuses(run: Run, text: &str) -> Run {
    assert_eq!(run.stdout, "", "{run:?}");
    run.exits(2).says(text)
}

/// A program in `dir`, whose git knows nothing of the developer's configuration.
pub fn tool(name: &str, dir: impl AsRef<Path>) -> Command {
    let mut command = program(name);
    command.current_dir(dir).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    for role in ["AUTHOR", "COMMITTER"] {
        command
            .env(format!("GIT_{role}_NAME"), "test")
            .env(format!("GIT_{role}_EMAIL"), "test@example.com");
    }
    command
}

/// Runs a shell script, which must succeed.
#[track_caller]
pub fn sh(dir: impl AsRef<Path>, script: &str) -> Run {
    Run::of(tool("sh", dir).args(["-ec", script])).success()
}

/// Makes `dir` a repository, with all its files on the branch main.
#[track_caller]
pub fn init(dir: impl AsRef<Path>) {
    sh(dir, "git init -q -b main && git add -A && git commit -q -m first");
}

/// Flags with which `cargo install` compiles opless, and takes its dependencies from the build of
/// these tests. Its binary is put together in `target`, so the one under test stays as it is.
///
/// Cargo would take a copy of opless for the source tree itself. A number of `units` that no other
/// build has keeps the two apart.
pub fn sharing_the_build(target: &Path, units: u32) -> Vec<String> {
    let build = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .parent()
        .expect("the build folder holds its own `tmp`");
    let mut flags = vec![
        "--debug".to_owned(),
        format!("--target-dir={}", target.display()),
        format!("--config=build.build-dir={build:?}"),
    ];
    let crates = ["", "-analysis", "-data", "-engine", "-io", "-kubernetes", "-packs"];
    flags.extend(
        crates.map(|it| format!("--config=profile.dev.package.opless{it}.codegen-units={units}")),
    );
    flags
}

/// Removes the variables that Cargo sets for a test. The build script of `ring` watches them, so
/// with them Cargo would compile that crate and all above it again, and then once more for the next
/// build without them.
pub fn outside_cargo(command: &mut Command) -> &mut Command {
    let is_cargos = |name: &str| {
        ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"].iter().any(|it| name.starts_with(it))
    };
    let names = std::env::vars_os()
        .map(|(name, _)| name)
        .filter(|name| name.to_str().is_some_and(is_cargos));
    names.fold(command, Command::env_remove)
}

/// A file of this repository.
pub fn shipped(file: &str) -> String {
    fs::read_to_string(repo().join(file))
        .unwrap_or_else(|error| panic!("cannot read {file}: {error}"))
}

/// The one YAML document in `text`.
#[track_caller]
pub fn document(text: &str) -> Value {
    let mut documents = support::objects(text);
    assert_eq!(documents.len(), 1, "{text}");
    documents.remove(0)
}

/// How a block of the docs says that it needs what no test has.
pub const NOT_RUN: &str = "# Not run by the tests: needs ";

/// A page under `docs/`.
pub struct Page(String);

impl Page {
    pub fn named(name: &str) -> Page {
        Page(shipped(&format!("docs/{name}.md")))
    }

    pub fn blocks(&self, language: &str) -> Vec<String> {
        let blocks = self.0.split("\n```").skip(1).step_by(2);
        blocks
            .filter_map(|block| {
                Some(format!("{}\n", block.strip_prefix(language)?.strip_prefix('\n')?))
            })
            .collect()
    }

    /// The YAML block whose first line is the comment `title`.
    #[track_caller]
    pub fn yaml(&self, title: &str) -> String {
        let found = self
            .blocks("yaml")
            .into_iter()
            .find(|block| block.starts_with(&format!("# {title}\n")));
        found.unwrap_or_else(|| panic!("the page has no block {title:?}"))
    }

    /// Writes the blocks that are titled with these file names.
    #[track_caller]
    pub fn write(&self, scratch: &Scratch, files: &[&str]) {
        for file in files {
            scratch.write(file, self.yaml(file));
        }
    }

    /// All of the page's commands as one script, less the blocks that are marked as not run.
    #[track_caller]
    pub fn script(&self) -> String {
        let script: String =
            self.blocks("sh").into_iter().filter(|block| !block.starts_with(NOT_RUN)).collect();
        assert!(!script.is_empty(), "the page has no command");
        script
    }
}

/// A bare repository whose branch main holds a project, as an observer meets it.
pub struct Origin(pub Scratch);

impl Origin {
    pub fn of(checkout: &Scratch) -> Origin {
        let origin = Origin(Scratch::new());
        init(checkout.path());
        sh(
            checkout.path(),
            &format!("git clone -q --bare . '{0}'; git remote add origin '{0}'", origin.url()),
        );
        origin
    }

    pub fn url(&self) -> String {
        self.0.path().join("origin.git").display().to_string()
    }

    /// The shipped commit script, with the settings of the shipped ConfigMap, but for this
    /// repository.
    pub fn observer(&self) -> Command {
        let base = support::objects(&shipped("deploy/observer/base.yaml"));
        let mut command = tool("sh", self.0.path());
        for variable in ["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"] {
            command.env_remove(variable);
        }
        for (name, value) in
            support::find(&base, "ConfigMap", "opless-observer")["data"].as_object().unwrap()
        {
            command.env(name, value.as_str().unwrap());
        }
        command.env("OPLESS_REPOSITORY", format!("file://{}", self.url()));
        command.arg(repo().join("deploy/observer/opless-commit"));
        command
    }

    /// A file at the head of main; empty if it has none.
    pub fn file(&self, path: &str) -> String {
        self.file_in("main", path)
    }

    pub fn file_in(&self, branch: &str, path: &str) -> String {
        Run::of(tool("git", self.url()).args(["show", &format!("{branch}:{path}")])).stdout
    }

    /// Runs `git ARGS` in the repository, and gives what it prints.
    #[track_caller]
    pub fn git(&self, args: &str) -> String {
        sh(self.url(), &format!("git {args}")).stdout
    }

    /// Sets the shell script of a hook.
    pub fn hook(&self, name: &str, script: &str) {
        self.0.write(format!("origin.git/hooks/{name}"), format!("#!/bin/sh\n{script}\n"));
        sh(self.url(), &format!("chmod +x hooks/{name}"));
    }

    /// The author of each commit, oldest first.
    pub fn authors(&self) -> Vec<String> {
        sh(self.url(), "git log --reverse --format=%an main")
            .stdout
            .lines()
            .map(str::to_owned)
            .collect()
    }
}
