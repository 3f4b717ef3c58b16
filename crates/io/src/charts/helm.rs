//! Runs `helm template`, twice for each set of inputs.

use std::fs;
use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use opless_data::diagnostic::{Diagnostic, quote};
use opless_data::node::Node;
use opless_data::words::hex;
use opless_data::yaml;
use opless_engine::chart::ChartInputs;
use sha2::{Digest, Sha256};

use super::cache::make_private;
use super::contents::ChartContents;
use super::outline::may_read_clock;
use crate::files::describe;
use crate::git::scratch;
use crate::program::{Complaint, HELM};

const MAJORS: [u32; 2] = [3, 4];

/// The program, for one project.
pub struct Helm {
    /// The version that the lock records, or null.
    locked: Node,
    version: OnceLock<Result<String, Diagnostic>>,
}

impl Helm {
    pub fn new(locked: Node) -> Helm {
        Helm { locked, version: OnceLock::new() }
    }

    pub(super) fn version(&self) -> Result<&str, Diagnostic> {
        self.version.get_or_init(installed_version).as_deref().map_err(Clone::clone)
    }

    /// An error if the lock has another major version, and a note if it has another minor one.
    pub(super) fn check_version(&self) -> Result<Option<Diagnostic>, Diagnostic> {
        let version = self.version()?;
        let Some((locked, own)) = numbers(self.locked.text()).zip(numbers(version)) else {
            return Ok(None);
        };
        let message = format!("this is Helm {version}, and opless.lock has {}", self.locked.text());
        if locked.0 != own.0 {
            let hint = format!(
                "a chart may give other objects: install Helm {}, or run `opless pack update helm` \
                 and review the changes",
                locked.0
            );
            return Err(Diagnostic::error(message).hint(hint));
        }
        let hint = "`opless pack update helm` records this one";
        Ok((locked != own).then(|| Diagnostic::note(message).hint(hint)))
    }
}

/// The major and the minor number of a version.
fn numbers(version: &str) -> Option<(u32, u32)> {
    let mut parts = version.split(['.', '-']).map(str::parse);
    Some((parts.next()?.ok()?, parts.next()?.ok()?))
}

/// The version of the `helm` on PATH, such as `4.2.0`.
pub fn installed_version() -> Result<String, Diagnostic> {
    let folder = scratch()?;
    let mut command = HELM.offline(folder.path());
    let printed = HELM.run(command.args(["version", "--template", "{{.Version}}"]))?;
    let said = printed.unwrap_or_else(|Complaint(text)| text);
    let version = said.trim().trim_start_matches('v').split('+').next().unwrap_or_default();
    if numbers(version).is_some_and(|(major, _)| MAJORS.contains(&major)) {
        return Ok(version.to_owned());
    }
    let message = format!("opless needs Helm 3 or 4, and `helm version` says {}", quote(&said));
    Err(Diagnostic::error(message))
}

/// One chart with one set of inputs.
pub struct HelmRun<'a> {
    pub contents: &'a ChartContents,
    pub inputs: &'a ChartInputs<'a>,
    pub skips_schema: bool,
}

impl HelmRun<'_> {
    /// Of all that decides the output. `helm` is Helm's version.
    pub fn digest(&self, helm: &str) -> String {
        let form = if self.contents.archive.is_some() { "archive" } else { "folder" };
        let values = self.inputs.values.json_text();
        let own = [env!("CARGO_PKG_VERSION"), helm, &self.contents.digest, form, &values];
        let arguments = self.arguments();
        let mut digest = Sha256::new();
        for part in own.into_iter().chain(arguments.iter().map(String::as_str)) {
            digest.update(part.len().to_le_bytes());
            digest.update(part);
        }
        hex(&digest.finalize())
    }

    /// All but the paths of the values and of the chart.
    fn arguments(&self) -> Vec<String> {
        let ChartInputs { name, namespace, capabilities, .. } = self.inputs;
        let mut arguments = vec![
            "--include-crds".to_owned(),
            format!("--namespace={namespace}"),
            format!("--kube-version={}.0", capabilities.release),
        ];
        arguments.extend(capabilities.api_versions.iter().map(|it| format!("--api-versions={it}")));
        arguments.extend(self.skips_schema.then(|| "--skip-schema-validation".to_owned()));
        arguments.extend(["--".to_owned(), (*name).to_owned()]);
        arguments
    }

    /// What the two runs printed, or what Helm said of its failure. The second run has another date,
    /// and another second, so that no time passes for a constant.
    pub fn twice(&self, reads_clock: bool) -> Result<Result<[String; 2], Complaint>, Diagnostic> {
        let folder = scratch()?;
        let mut command = self.command(folder.path()).map_err(|error| {
            Diagnostic::error(format!("cannot write a temporary file: {}", describe(&error)))
        })?;
        let first = match HELM.run(&mut command)? {
            Ok(first) => first,
            Err(complaint) => return Ok(Err(complaint)),
        };
        if reads_clock || may_read_clock(self.inputs.values.json_text().as_bytes()) {
            wait_for_next_second();
        }
        let second = HELM.run(command.env("TZ", folder.path().join("zone")))?;
        Ok(second.map(|second| [first, second]))
    }

    /// Writes into `folder` the files that it names.
    fn command(&self, folder: &Path) -> io::Result<Command> {
        make_private(folder)?;
        let values = folder.join("values.yaml");
        let is_empty = self.inputs.values.is_empty();
        fs::write(
            &values,
            if is_empty { "{}".into() } else { yaml::to_string(self.inputs.values) },
        )?;
        fs::write(folder.join("zone"), distant_zone())?;
        let mut command = HELM.offline(folder);
        command.arg("template").arg("--values").arg(values).args(self.arguments());
        command.arg(self.contents.write_into(folder)?);
        Ok(command)
    }
}

fn wait_for_next_second() {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    std::thread::sleep(Duration::from_secs(1) - Duration::new(0, now.subsec_nanos()));
}

/// A time zone, as a TZif file (RFC 8536), in which the year, the month, the day and the hour all
/// differ from those of UTC.
fn distant_zone() -> Vec<u8> {
    const OFFSET_SECONDS: u32 = (400 * 24 + 5) * 3600 + 30 * 60;
    let counts: [u32; 6] = [0, 0, 0, 0, 1, 4];
    let mut file = b"TZif".to_vec();
    file.extend([0; 16]);
    file.extend(counts.iter().flat_map(|count| count.to_be_bytes()));
    file.extend(OFFSET_SECONDS.to_be_bytes());
    file.extend(b"\0\0FAR\0");
    file
}
