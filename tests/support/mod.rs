//! What the integration tests share: the real `opless` binary, run in scratch folders.
//!
//! No command made here can reach the developer's own clusters: `KUBECONFIG` names a file that
//! does not exist until a test sets it.
#![allow(dead_code)]

pub mod api;
pub mod cases;
pub mod charts;
pub mod cluster;
pub mod integrations;
pub mod issuer;
pub mod kamaji;
pub mod mutate;
pub mod published;
pub mod rule_examples;
pub mod scalars;
pub mod shop;
pub mod takeovers;
pub mod units;
#[cfg(unix)]
pub mod watcher;

use serde::Deserialize;
use serde_json::Value;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fmt, fs};

/// The path of the binary under test.
pub const OPLESS: &str = env!("CARGO_BIN_EXE_opless");

/// The root of this repository.
pub fn repo() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR"))
}

/// The names of the built-in packs.
pub fn built_in_packs() -> Vec<String> {
    let entries = fs::read_dir(repo().join("templates")).expect("templates/ can be read");
    let folders = entries.flatten().filter(|entry| entry.path().is_dir());
    folders.map(|folder| folder.file_name().to_string_lossy().into_owned()).collect()
}

/// A copy of the project `examples/NAME`.
pub fn example(name: &str) -> Scratch {
    let project = Scratch::new();
    project.copy(format!("examples/{name}"), "");
    project
}

/// Runs `opless ARGS` in `dir`.
pub fn opless(dir: impl AsRef<Path>, args: &[&str]) -> Run {
    Run::of(command(dir).args(args))
}

/// `opless` in `dir`, for a test that sets variables, feeds stdin or spawns it. See [`Run::of`].
pub fn command(dir: impl AsRef<Path>) -> Command {
    let mut command = isolated(Path::new(OPLESS));
    command.current_dir(dir);
    command
}

/// A real program, from `PATH` or else `.tools/bin`. The programs that it starts find `opless`
/// and the other tools on their `PATH`. Panics if it is not installed.
pub fn program(name: &str) -> Command {
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    match search_path().iter().map(|dir| dir.join(&file)).find(|path| path.is_file()) {
        Some(path) => isolated(&path),
        None => panic!(
            "this test needs `{name}`, which is neither on PATH nor in .tools/bin; \
             run scripts/install-tools, or install it yourself"
        ),
    }
}

fn search_path() -> Vec<PathBuf> {
    let mut dirs = vec![Path::new(OPLESS).parent().expect("the binary is in a folder").to_owned()];
    dirs.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    dirs.push(repo().join(".tools/bin"));
    dirs
}

fn isolated(program: &Path) -> Command {
    let mut command = Command::new(program);
    command
        .env("PATH", env::join_paths(search_path()).expect("PATH can be joined"))
        .env("KUBECONFIG", Path::new(env!("CARGO_TARGET_TMPDIR")).join("absent/kubeconfig"))
        .env("DOCKER_CONFIG", Path::new(env!("CARGO_TARGET_TMPDIR")).join("absent/docker"))
        .env("HELM_CONFIG_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("absent/helm"))
        .env("HELM_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("helm-cache"))
        // No folder can be made below a file, so no run has a cache until a test gives it one.
        .env("OPLESS_CACHE", repo().join("Cargo.toml"))
        .env("NO_COLOR", "1");
    for variable in ["KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT", "CLICOLOR_FORCE"] {
        command.env_remove(variable);
    }
    // Git sets these for hooks, and they would point a test's `git` at this repository.
    for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        command.env_remove(variable);
    }
    command
}

/// A finished command. `code` is -1 if a signal ended it.
#[derive(Clone, PartialEq)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    /// Runs `command` to its end, with nothing on stdin.
    pub fn of(command: &mut Command) -> Run {
        Run::with_stdin(command, "")
    }

    /// Runs `command` to its end, with `stdin` as its input.
    pub fn with_stdin(command: &mut Command, stdin: impl AsRef<[u8]>) -> Run {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child =
            command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        let mut pipe = child.stdin.take().expect("stdin is piped");
        let bytes = stdin.as_ref();
        let output = std::thread::scope(|scope| {
            // A program may exit without reading its input; its exit status tells the story.
            scope.spawn(move || pipe.write_all(bytes).ok());
            child.wait_with_output().expect("the child can be awaited")
        });
        Run {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// Asserts exit status 0.
    #[track_caller]
    pub fn success(self) -> Run {
        self.exits(0)
    }

    /// Asserts the exit status.
    #[track_caller]
    pub fn exits(self, code: i32) -> Run {
        assert!(self.code == code, "expected exit status {code}, got {self:?}");
        self
    }

    /// Asserts that stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Run {
        assert!(self.stderr.contains(text), "expected {text:?} on stderr, got {self:?}");
        self
    }

    /// Stdout as one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("stdout is not JSON ({error}): {self:?}"),
        }
    }

    /// The objects on stdout. See [`objects`].
    #[track_caller]
    pub fn objects(&self) -> Vec<Value> {
        objects(&self.stdout)
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "exit status {}\n--- stdout\n{}--- stderr\n{}",
            self.code, self.stdout, self.stderr
        )
    }
}

/// The objects in YAML or JSON text, with `List`s unpacked, as a reader other than ours sees them.
#[track_caller]
pub fn objects(text: &str) -> Vec<Value> {
    let mut objects = Vec::new();
    for document in serde_yaml::Deserializer::from_str(text) {
        match Value::deserialize(document) {
            Err(error) => panic!("not YAML ({error}):\n{text}"),
            Ok(Value::Null) => {}
            Ok(list) if list["kind"] == "List" => {
                objects.extend(list["items"].as_array().into_iter().flatten().cloned())
            }
            Ok(object) => objects.push(object),
        }
    }
    objects
}

/// The one object of this kind and name.
#[track_caller]
pub fn find<'a>(objects: &'a [Value], kind: &str, name: &str) -> &'a Value {
    let found: Vec<_> =
        objects.iter().filter(|o| o["kind"] == kind && o["metadata"]["name"] == name).collect();
    let all: Vec<_> =
        objects.iter().map(|o| format!("{}/{}", o["kind"], o["metadata"]["name"])).collect();
    assert!(
        found.len() == 1,
        "{} objects are {kind}/{name} among {}",
        found.len(),
        all.join(", ").replace('"', "")
    );
    found[0]
}

/// Every file under `dir`, sorted; none if it does not exist.
pub fn files(dir: impl AsRef<Path>) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(dir).into_iter().flatten() {
        let path = entry.expect("the folder can be listed").path();
        if path.is_dir() {
            found.extend(files(&path));
        } else {
            found.push(path);
        }
    }
    found.sort();
    found
}

/// A temporary folder, removed on drop.
pub struct Scratch(tempfile::TempDir);

impl Default for Scratch {
    fn default() -> Scratch {
        Scratch::new()
    }
}

impl Scratch {
    pub fn new() -> Scratch {
        Scratch(
            tempfile::Builder::new()
                .prefix("opless-test-")
                .tempdir()
                .expect("a temporary folder can be made"),
        )
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, relative: impl AsRef<Path>, text: impl AsRef<[u8]>) -> &Scratch {
        fs::write(self.place(relative.as_ref()), text).expect("the scratch file can be written");
        self
    }

    #[track_caller]
    pub fn read(&self, relative: impl AsRef<Path>) -> String {
        match fs::read_to_string(self.path().join(&relative)) {
            Ok(text) => text,
            Err(error) => panic!("cannot read {}: {error}", relative.as_ref().display()),
        }
    }

    /// Copies a file, or a folder's content, to `relative`. A relative `from` starts at [`repo`].
    pub fn copy(&self, from: impl AsRef<Path>, relative: impl AsRef<Path>) -> &Scratch {
        let from = repo().join(from);
        let relative = relative.as_ref();
        let copy = |from: &Path, to: &Path| {
            fs::copy(from, self.place(to))
                .unwrap_or_else(|error| panic!("cannot copy {}: {error}", from.display()));
        };
        if from.is_dir() {
            for file in files(&from) {
                copy(
                    &file,
                    &relative.join(file.strip_prefix(&from).expect("the file is under the folder")),
                );
            }
        } else {
            copy(&from, relative);
        }
        self
    }

    /// Runs `opless ARGS` in this folder.
    pub fn opless(&self, args: &[&str]) -> Run {
        opless(self.path(), args)
    }

    /// Runs `opless ARGS` in this folder, with `stdin` as its input.
    pub fn opless_with(&self, args: &[&str], stdin: impl AsRef<[u8]>) -> Run {
        Run::with_stdin(command(self.path()).args(args), stdin)
    }

    fn place(&self, relative: &Path) -> PathBuf {
        let path = self.path().join(relative);
        fs::create_dir_all(path.parent().expect("a file has a folder"))
            .expect("the scratch folder can be made");
        path
    }
}
