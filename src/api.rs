//! The library's public face. It is small because all of it is a promise.

use std::fmt;
use std::path::{Path, PathBuf};

use opless_data::diagnostic;
use opless_data::source::Sources;
use opless_engine::render::Rendering;
use opless_io::files::Files;
use opless_io::output::stream;
use opless_io::request::{Purpose, Request};
use opless_io::threads;

/// Renders a project as `opless render --locked` does, without writing anything.
///
/// ```
/// let rendered = opless::Renderer::new("examples/kubeslice").render()?;
/// for cluster in rendered.clusters() {
///     assert!(rendered.yaml(cluster).is_empty() == rendered.json(cluster).is_empty());
/// }
/// # Ok::<(), opless::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Renderer {
    path: PathBuf,
    request: Request,
}

impl Renderer {
    /// `path` is a folder with an `opless.yaml`, or a file or folder of resources.
    pub fn new(path: impl AsRef<Path>) -> Renderer {
        Renderer {
            path: path.as_ref().to_owned(),
            request: Request { purpose: Purpose::Locked, ..Request::default() },
        }
    }

    /// Adds a snapshot as `PATH` or `CLUSTER=PATH`, like `--observed`.
    pub fn observed(mut self, snapshot: impl Into<String>) -> Renderer {
        self.request.overrides.observed.push(snapshot.into());
        self
    }

    /// Adds a pack, a folder of packs or `builtin:NAME`, like `--packs`.
    pub fn pack(mut self, pack: impl Into<String>) -> Renderer {
        self.request.overrides.packs.push(pack.into());
        self
    }

    /// Sets a value as `PACK.KEY=VALUE`, like `--set`.
    pub fn set(mut self, value: impl Into<String>) -> Renderer {
        self.request.overrides.set.push(value.into());
        self
    }

    /// Selects one of the project's units, like `--unit`. Without one, a project whose units have
    /// sync objects gives those, and what is in no unit.
    pub fn unit(mut self, name: &str) -> Renderer {
        self.request.options.unit = Some(name.into());
        self
    }

    /// Makes every wait and warning an error, like `--strict`.
    pub fn strict(mut self) -> Renderer {
        self.request.options.strict = true;
        self
    }

    /// Passes what the ledger refuses, like `--allow-prune`. It is for output that nothing is
    /// pruned by.
    pub fn allow_prune(mut self) -> Renderer {
        self.request.allow_prune = true;
        self
    }

    /// Reads the project and renders every cluster. The work is done on threads of the library's
    /// own, so the caller's stack may be small.
    pub fn render(&self) -> Result<Rendered, Error> {
        let files = Files::default();
        let paths = std::slice::from_ref(&self.path);
        let work = || self.request.render(&self.request.load(paths, &files)?, &files);
        match threads::run(work).unwrap_or_else(|error| Err(error.into())) {
            Ok(mut rendering) => {
                rendering.keep_one_stream(self.request.options.unit.as_deref());
                Ok(Rendered {
                    remarks: Messages::new(&rendering.remarks, &files.sources),
                    rendering,
                })
            }
            Err(mut errors) => {
                diagnostic::tidy(&mut errors, &files.sources);
                Err(Error(Messages::new(&errors, &files.sources)))
            }
        }
    }
}

/// The manifests of every cluster.
pub struct Rendered {
    rendering: Rendering,
    remarks: Messages,
}

impl Rendered {
    /// The clusters that have manifests or a snapshot, sorted.
    pub fn clusters(&self) -> impl Iterator<Item = &str> {
        self.rendering.selection.clusters.iter().map(|cluster| cluster.as_str())
    }

    /// One cluster's manifests as a YAML stream, in apply order.
    pub fn yaml(&self, cluster: &str) -> String {
        stream::yaml_text(self.rendering.of_cluster(cluster))
    }

    /// One cluster's manifests, in apply order.
    pub fn json(&self, cluster: &str) -> Vec<serde_json::Value> {
        self.rendering
            .of_cluster(cluster)
            .iter()
            .map(|manifest| manifest.node().to_json())
            .collect()
    }

    /// Whether any resource waits for a fact.
    pub fn waits(&self) -> bool {
        !self.rendering.waits.is_empty()
    }

    /// Notes and warnings, as the command shows them.
    pub fn remarks(&self) -> &str {
        &self.remarks.text
    }

    /// Notes and warnings, as data.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.remarks.data
    }
}

impl fmt::Debug for Rendered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rendered")
            .field("clusters", &self.rendering.selection.clusters)
            .finish_non_exhaustive()
    }
}

/// Every error of a render, as the command shows them.
#[derive(Clone, Debug)]
pub struct Error(Messages);

impl Error {
    /// The errors, and the warnings that came with them, as data.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0.data
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.text.trim_end())
    }
}

impl std::error::Error for Error {}

/// One error, warning or note.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// How grave it is.
    pub severity: Severity,
    /// What is wrong, in one line.
    pub message: String,
    /// The file to look at first.
    pub file: Option<String>,
    /// The line in that file, from 1.
    pub line: Option<usize>,
    /// The field that it is about, such as `spec.replicas`.
    pub field: Option<String>,
    /// What to do about it.
    pub hints: Vec<String>,
}

/// How grave a [`Diagnostic`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// Nothing is wrong.
    Note,
    /// Something may be wrong. [`Renderer::strict`] makes it an error.
    Warning,
    /// Nothing is rendered.
    Error,
}

/// Diagnostics in both of their public forms.
#[derive(Clone, Debug)]
struct Messages {
    text: String,
    data: Vec<Diagnostic>,
}

impl Messages {
    fn new(diagnostics: &[diagnostic::Diagnostic], sources: &Sources) -> Messages {
        let public = |inner: &diagnostic::Diagnostic| {
            let place = inner
                .places
                .iter()
                .find_map(|place| Some((sources.get(place.origin)?, place.origin.offset())));
            Diagnostic {
                severity: match inner.severity {
                    diagnostic::Severity::Note => Severity::Note,
                    diagnostic::Severity::Warning => Severity::Warning,
                    diagnostic::Severity::Error => Severity::Error,
                },
                message: inner.message.clone(),
                file: place.as_ref().map(|(source, _)| source.name.clone()),
                line: place.as_ref().map(|(source, offset)| source.line_and_column(*offset).0),
                field: inner.field.as_ref().map(ToString::to_string),
                hints: inner.hints.clone(),
            }
        };
        Messages {
            text: diagnostic::text(diagnostics, sources, false),
            data: diagnostics.iter().map(public).collect(),
        }
    }
}
