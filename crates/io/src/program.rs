//! Runs `helm` and `kustomize`, within limits on time, memory and output.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use opless_data::diagnostic::Diagnostic;
use opless_data::{limits, source};

use crate::files::describe;

/// The variable that replaces [`limits::PROGRAM_SECONDS`].
const TIMEOUT_VARIABLE: &str = "OPLESS_PROGRAM_TIMEOUT";
/// Nothing can listen on port 0, so each request that is sent through this proxy fails.
const NO_NETWORK: &str = "http://127.0.0.1:0";
const PAUSE: Duration = Duration::from_millis(4);

pub struct Executable {
    name: &'static str,
    /// Where to get it.
    home: &'static str,
}

pub const HELM: Executable =
    Executable { name: "helm", home: "https://helm.sh/docs/intro/install/" };
pub const KUSTOMIZE: Executable = Executable {
    name: "kustomize",
    home: "https://kubectl.docs.kubernetes.io/installation/kustomize/",
};

/// A run that came to its end: what it printed, or else what it said of its failure.
pub type Printed = Result<String, Complaint>;

/// All that a program wrote to its standard error when it failed.
pub struct Complaint(pub String);

impl Complaint {
    /// Without the warnings that may come first.
    pub fn error(&self) -> &str {
        let later = || Some(self.0.split_once("\nError: ")?.1);
        self.0.strip_prefix("Error: ").or_else(later).unwrap_or(&self.0)
    }
}

impl Executable {
    /// With the user's settings and logins.
    pub fn online(&self) -> Command {
        let mut command = Command::new(self.name);
        command.stdin(Stdio::null());
        command
    }

    /// With no cluster, no plugin, no setting of the user's and no network. `empty` is a folder
    /// that has nothing in it. Other variables stay, since a version manager's shim needs them.
    pub fn offline(&self, empty: &Path) -> Command {
        let mut command = self.online();
        for (name, _) in std::env::vars_os() {
            let upper = name.to_string_lossy().to_uppercase();
            if upper.starts_with("HELM_") || upper.starts_with("KUBE") || upper.ends_with("_PROXY")
            {
                command.env_remove(name);
            }
        }
        let places = [
            "HELM_CACHE_HOME",
            "HELM_CONFIG_HOME",
            "HELM_DATA_HOME",
            "KUBECONFIG",
            "KUSTOMIZE_PLUGIN_HOME",
        ];
        command.envs(places.map(|name| (name, empty.join(name))));
        command.envs([("HTTP_PROXY", NO_NETWORK), ("HTTPS_PROXY", NO_NETWORK)]);
        command.envs([("GIT_ALLOW_PROTOCOL", "none"), ("TZ", "UTC")]);
        command
    }

    /// The error is for a program that cannot start, or that was stopped at a limit.
    pub fn run(&self, command: &mut Command) -> Result<Printed, Diagnostic> {
        let hint = "look for a loop or a value that runs away";
        self.run_for(command, seconds()).map_err(|error| hinted_at_limit(error, hint))
    }

    /// As [`Executable::run`], with the time that a download may take.
    pub fn download(&self, command: &mut Command) -> Result<Printed, Diagnostic> {
        let hint = "the server may be silent, or send without end";
        let seconds = seconds().saturating_mul(10);
        self.run_for(command, seconds).map_err(|error| hinted_at_limit(error, hint))
    }

    fn run_for(&self, command: &mut Command, seconds: u64) -> Result<Printed, Diagnostic> {
        let (mut child, mut outputs) = start(command).map_err(|error| self.cannot_run(&error))?;
        let start = Instant::now();
        let status = loop {
            let status = child.try_wait().map_err(|error| self.cannot_run(&error))?;
            let is_late = status.is_none() && start.elapsed().as_secs() >= seconds;
            if let Some(error) = self.past_a_limit(&child, &outputs, is_late.then_some(seconds)) {
                _ = child.kill();
                _ = child.wait();
                return Err(Diagnostic { is_runaway: true, ..error });
            }
            match status {
                Some(status) => break status,
                None => std::thread::sleep(PAUSE),
            }
        };
        let [standard, errors] = &mut outputs;
        let output = if status.success() { standard } else { errors };
        let bytes = read_from_start(output).map_err(|error| self.cannot_run(&error))?;
        if status.success() {
            let name = self.name;
            let text = source::decode(bytes);
            return Ok(text.map_err(|why| Complaint(format!("in what {name} printed, {why}"))));
        }
        match String::from_utf8_lossy(&bytes).trim() {
            "" => Err(Diagnostic::error(format!("{} ended with {status}", self.name))),
            text => Ok(Err(Complaint(text.to_owned()))),
        }
    }

    /// `late` is the number of seconds, if they are over.
    fn past_a_limit(
        &self,
        child: &Child,
        outputs: &[File],
        late: Option<u64>,
    ) -> Option<Diagnostic> {
        let stopped =
            |why: String| Diagnostic::error(format!("{} was stopped, since it {why}", self.name));
        let printed: u64 = outputs.iter().flat_map(File::metadata).map(|it| it.len()).sum();
        if printed > limits::PROGRAM_OUTPUT_BYTES {
            Some(stopped(format!("printed more than {} MiB", limits::PROGRAM_OUTPUT_BYTES >> 20)))
        } else if memory(child).is_some_and(|bytes| bytes > limits::PROGRAM_MEMORY_BYTES) {
            Some(stopped(format!("filled more than {} MiB", limits::PROGRAM_MEMORY_BYTES >> 20)))
        } else {
            let error = stopped(format!("ran for more than {} s", late?));
            Some(error.hint(format!("on a slow machine, set {TIMEOUT_VARIABLE} to more seconds")))
        }
    }

    fn cannot_run(&self, error: &io::Error) -> Diagnostic {
        let Executable { name, home } = self;
        if error.kind() == io::ErrorKind::NotFound {
            let message = format!("this needs the program `{name}`, which is not on PATH");
            return Diagnostic::error(message).hint(format!("install it: {home}"));
        }
        Diagnostic::error(format!("cannot run {name}: {}", describe(error)))
    }
}

fn hinted_at_limit(error: Diagnostic, hint: &str) -> Diagnostic {
    let hint = error.is_runaway.then(|| hint.to_owned());
    error.maybe_hint(hint)
}

fn seconds() -> u64 {
    let stated = std::env::var(TIMEOUT_VARIABLE).ok().and_then(|text| text.parse().ok());
    stated.unwrap_or(limits::PROGRAM_SECONDS)
}

/// With its standard output and its standard error, which go to files that have no name.
fn start(command: &mut Command) -> io::Result<(Child, [File; 2])> {
    let scratch = || tempfile::tempfile().map_err(io::Error::other);
    let outputs = [scratch()?, scratch()?];
    let child = command.stdout(outputs[0].try_clone()?).stderr(outputs[1].try_clone()?).spawn()?;
    Ok((child, outputs))
}

fn read_from_start(file: &mut File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The bytes that `child` has in memory, where the system tells. Helm prints nothing until it has
/// all of its output, so this is what stops a template that writes without end.
fn memory(child: &Child) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{}/status", child.id())).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}
