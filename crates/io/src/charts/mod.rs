//! Helm charts: reads their files, and runs `helm template` on them for the engine.
//!
//! Helm never sees the repo. It gets a copy of the very bytes whose digest keys the cache.

mod cache;
mod contents;
mod helm;
mod outline;
mod refusals;
mod schema;

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use opless_data::diagnostic::Diagnostic;
use opless_data::source::Sources;
use opless_engine::chart::{Chart, ChartFacts, ChartFailure, ChartInputs, ChartOutput};
use rustc_hash::FxHashMap;

pub use contents::{ChartContents, Room};
pub use helm::{Helm, installed_version};
pub use outline::ChartOutline;

use self::helm::HelmRun;

type Rendered = Result<Arc<ChartOutput>, ChartFailure>;

pub struct HelmChart {
    contents: ChartContents,
    outline: ChartOutline,
    facts: ChartFacts,
    skips_schema: bool,
    helm: Arc<Helm>,
    sources: Arc<Sources>,
    /// By the digest of the inputs. A thread that wants one which is under way waits for it.
    runs: Mutex<FxHashMap<String, Arc<OnceLock<Rendered>>>>,
}

impl HelmChart {
    /// `outline` is that of `contents`.
    pub fn new(
        contents: ChartContents,
        outline: ChartOutline,
        skips_schema: bool,
        helm: Arc<Helm>,
        sources: Arc<Sources>,
    ) -> HelmChart {
        let facts = ChartFacts {
            version: outline.version.clone(),
            digest: contents.digest.clone(),
            known_values: outline.known_values(),
        };
        HelmChart { contents, outline, facts, skips_schema, helm, sources, runs: Mutex::default() }
    }

    fn output_of(&self, run: &HelmRun, digest: &str) -> Rendered {
        let remarks = Vec::from_iter(self.helm.check_version().map_err(ChartFailure::Broken)?);
        let [first, second] = match cache::get(digest) {
            Some(texts) => texts,
            None => {
                let printed = run.twice(self.outline.reads_clock).map_err(ChartFailure::Broken)?;
                let texts = printed.map_err(|complaint| {
                    ChartFailure::Refused(refusals::read(complaint.error(), &self.outline))
                })?;
                cache::put(digest, &texts);
                texts
            }
        };
        let output = ChartOutput::read(&first, &second, &self.sources).map_err(unreadable)?;
        Ok(Arc::new(ChartOutput { remarks, ..output }))
    }
}

fn unreadable(error: Diagnostic) -> ChartFailure {
    let message = format!("cannot read what the chart gives: {}", error.message);
    ChartFailure::Broken(Diagnostic { message, hints: Vec::new(), ..error })
}

impl Chart for HelmChart {
    fn facts(&self) -> &ChartFacts {
        &self.facts
    }

    fn render(&self, inputs: &ChartInputs) -> Rendered {
        let run = HelmRun { contents: &self.contents, inputs, skips_schema: self.skips_schema };
        let digest = run.digest(self.helm.version().map_err(ChartFailure::Broken)?);
        let mut runs = self.runs.lock().unwrap_or_else(PoisonError::into_inner);
        let rendered = runs.entry(digest.clone()).or_default().clone();
        drop(runs);
        rendered.get_or_init(|| self.output_of(&run, &digest)).clone()
    }
}
