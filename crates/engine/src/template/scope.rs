//! Runs templates for one resource: what they see, and what they leave behind.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::Value;
use minijinja::value::{Object, ValueKind};
use opless_data::diagnostic::{Diagnostic, Diagnostics, Fault};
use opless_data::limits;
use opless_data::node::Node;
use opless_kubernetes::schema::Ty;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::empty_selectors::{self, Suspect};
use super::fill::{Draft, Filler};
use super::functions::Bound;
use super::globals::{self, Meaning};
use super::observed_part::KeyLog;
use super::provenance::{self, ItemNumber, ProvenanceState, Repeat};
use super::signature::Gives;
use super::value::{self, Guard};
use super::{Engine, Host, KindName, Lookup, Stop, TemplateFile, filters, record};
use crate::key::ObjectKey;
use crate::snapshot::kept_keys::KeysRead;

/// A resource, as templates see it.
#[derive(Clone)]
pub struct Globals {
    /// With its defaults and its namespace.
    pub resource: Node,
    pub written: Node,
    pub ty: Ty,
    pub values: Node,
    pub values_ty: Ty,
    pub cluster: SmolStr,
    pub clusters: Node,
    /// The pins of its cluster.
    pub images: Node,
    /// Whether it may look only into its own cluster.
    pub is_confined: bool,
    /// The namespace that lookups default to.
    pub namespace: SmolStr,
}

/// The item of one run under `each`.
#[derive(Clone)]
pub struct Run(pub(super) Value, ItemNumber);

impl PartialEq for Run {
    fn eq(&self, other: &Run) -> bool {
        self.item() == other.item()
    }
}

impl Run {
    /// Null if it is not data.
    pub fn item(&self) -> Node {
        value::to_node(&self.0, Default::default()).unwrap_or_default()
    }
}

/// What runs leave behind, besides manifests.
#[derive(Default)]
pub struct RunReport {
    pub warnings: Diagnostics,
    /// What merging overlays found.
    pub faults: Vec<Fault>,
    /// Kept only if the scope was made to record them, or if they ask for Jobs.
    pub lookups: Vec<Lookup>,
    pub keys_read: KeysRead,
    /// Whether a run looked at the project's other objects.
    pub has_read_declared: bool,
    /// The kinds that runs looked up, of those that may be inner resources.
    pub inner_kinds: BTreeSet<KindName>,
    pub status_lines: Vec<StatusLine>,
}

/// What `report` was told.
pub struct StatusLine {
    pub about: ObjectKey,
    pub text: String,
}

#[derive(Default)]
pub(super) struct Shared {
    pub report: RunReport,
    pub provenance: ProvenanceState,
    /// The results of fragments without arguments, and whether each depends on `item`.
    memo: FxHashMap<usize, (Value, bool)>,
    /// How often `item` was read. A fragment during which it rises depends on `item`.
    item_reads: usize,
    /// What came out empty in fragments.
    suspects: Vec<Suspect>,
    /// The steps of the runs that have ended.
    steps: u64,
}

pub struct Scope {
    pub(super) engine: Arc<Engine>,
    pub(super) host: Arc<dyn Host>,
    pub globals: Globals,
    pub(super) records_lookups: bool,
    /// There is one if it records lookups.
    pub(super) key_log: Option<KeyLog>,
    metadata: Value,
    spec: Value,
    shared: Mutex<Shared>,
}

impl Scope {
    pub fn new(
        engine: Arc<Engine>,
        host: Arc<dyn Host>,
        globals: Globals,
        records_lookups: bool,
    ) -> Arc<Scope> {
        let field = |key: &str| {
            let guard = globals.ty.field(key).cloned().map_or(Guard::Free, Guard::Schema);
            globals.resource.get(key).map_or(Value::UNDEFINED, |node| value::wrap(node, guard))
        };
        let metadata = field("metadata");
        let spec = field("spec");
        Arc::new(Scope {
            engine,
            host,
            globals,
            records_lookups,
            key_log: records_lookups.then(KeyLog::default),
            metadata,
            spec,
            shared: Mutex::default(),
        })
    }

    pub(super) fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn frame(self: &Arc<Self>, item: Option<Value>) -> Frame {
        self.shared().memo.retain(|_, (_, reads_item)| !*reads_item);
        Frame {
            scope: self.clone(),
            item,
            arguments: Vec::new(),
            depth: 0,
            steps_above: 0,
            stack: stack_position(),
        }
    }

    /// One run for each item of the expression numbered `file`.
    pub fn runs(self: &Arc<Self>, file: usize) -> Result<Vec<Run>, Stop> {
        let mut result = self.items(file);
        self.repeat_traced(file, Repeat::Each, &mut result);
        result
    }

    fn items(self: &Arc<Self>, file: usize) -> Result<Vec<Run>, Stop> {
        let (recording, _) = record::record(
            &self.engine,
            file,
            Value::from_object(self.frame(Some(Value::UNDEFINED))),
        )?;
        let list = recording.holes.into_iter().next().unwrap_or_default();
        let refuse =
            |message: String| Diagnostic::error(message).at(self.engine.files[file].origin);
        if value::is_unset(&list) || list.is_none() {
            return Ok(Vec::new());
        }
        let (ValueKind::Seq | ValueKind::Iterable, Ok(items)) = (list.kind(), list.try_iter())
        else {
            let error =
                refuse(format!("`each` must give a list, and this is {}", value::describe(&list)));
            return Err(error.hint("for a map, write `spec.map | items`").into());
        };
        let run = |(index, item)| Run(item, ItemNumber { each: file, index });
        let runs: Vec<Run> = items.take(limits::RUNS + 1).enumerate().map(run).collect();
        if runs.len() > limits::RUNS {
            return Err(refuse(format!("`each` gives more than {} items", limits::RUNS)).into());
        }
        Ok(runs)
    }

    /// The documents of one run of the template numbered `file`.
    pub fn run(self: &Arc<Self>, file: usize, run: Option<Run>) -> Result<Vec<Node>, Stop> {
        let item = run.as_ref().map(|run| run.1);
        let mut result = self.documents(file, run);
        self.repeat_traced(file, Repeat::Template(item), &mut result);
        result
    }

    fn documents(self: &Arc<Self>, file: usize, run: Option<Run>) -> Result<Vec<Node>, Stop> {
        let (draft, steps) =
            self.frame(Some(run.map_or(Value::UNDEFINED, |run| run.0))).draft(file)?;
        self.spend(steps).map_err(|error| error.at(self.engine.files[file].origin))?;
        let mut filler = Filler::new(&*self.host);
        let documents = filler.documents(&draft)?;
        let mut shared = self.shared();
        shared.report.faults.append(&mut filler.faults);
        shared.suspects.append(&mut filler.suspects);
        empty_selectors::check(&documents, &shared.suspects, &*self.host)?;
        Ok(documents)
    }

    fn spend(&self, steps: u64) -> Result<(), Diagnostic> {
        let mut shared = self.shared();
        shared.steps += steps;
        if shared.steps > limits::RESOURCE_STEPS {
            Err(Diagnostic::runaway(format!(
                "this resource takes more than {} steps",
                limits::RESOURCE_STEPS
            )))
        } else {
            Ok(())
        }
    }

    /// The steps that its runs have taken.
    pub fn steps(&self) -> u64 {
        self.shared().steps
    }

    /// Takes the `inner_kinds` of the runs so far. A memo would hide the same lookups of the next
    /// template, so none is kept.
    pub fn take_inner_kinds(&self) -> BTreeSet<KindName> {
        let mut shared = self.shared();
        if !shared.report.inner_kinds.is_empty() {
            shared.memo.clear();
        }
        std::mem::take(&mut shared.report.inner_kinds)
    }

    /// Ends the scope. Memoised values may refer to it, so without this it would never be freed.
    pub fn finish(&self) -> RunReport {
        let mut report = std::mem::take(&mut *self.shared()).report;
        if let Some(log) = &self.key_log {
            report.keys_read =
                std::mem::take(&mut log.lock().unwrap_or_else(PoisonError::into_inner));
        }
        report
    }
}

/// The context of one template: the scope, the run's item and a fragment's arguments.
pub(super) struct Frame {
    pub scope: Arc<Scope>,
    /// `None` if it is not known, as when `each` itself waits. Reading it then ends the run.
    item: Option<Value>,
    arguments: Vec<(SmolStr, Value)>,
    depth: usize,
    /// The steps that its callers have taken. They count against it, since what the callers built
    /// is still in memory.
    steps_above: u64,
    /// Where the stack stood when the run began.
    stack: usize,
}

fn stack_position() -> usize {
    let here = 0u8;
    std::ptr::from_ref(std::hint::black_box(&here)).addr()
}

impl Frame {
    fn draft(mut self, file: usize) -> Result<(Draft, u64), Stop> {
        let scope = self.scope.clone();
        let hidden = &scope.engine.files[file].signature.hidden;
        self.arguments.extend(hidden.iter().map(|name| (name.clone(), Value::UNDEFINED)));
        let (mut recording, steps) = record::record(&scope.engine, file, Value::from_object(self))?;
        let skeleton = scope.engine.skeleton(file, &mut recording.pieces)?;
        let draft = Draft { skeleton, holes: recording.holes };
        Ok((
            if scope.engine.is_traced {
                scope.shared().provenance.placed.place(draft)
            } else {
                draft
            },
            steps,
        ))
    }

    /// The result of the template numbered `file`, and the steps that it took. This frame has
    /// `taken` some already.
    pub fn fragment(
        &self,
        file: usize,
        arguments: Vec<(SmolStr, Value)>,
        taken: u64,
    ) -> Result<(Value, u64), Stop> {
        let is_memoised = arguments.is_empty();
        let mut shared = self.scope.shared();
        if is_memoised && let Some((value, reads_item)) = shared.memo.get(&file).cloned() {
            shared.item_reads += usize::from(reads_item);
            return Ok((value, 0));
        }
        let earlier_item_reads = shared.item_reads;
        drop(shared);

        let (draft, steps) = self.inner(file, arguments, taken)?.draft(file)?;
        let (value, weight) = self.result(file, draft)?;
        if is_memoised {
            let mut shared = self.scope.shared();
            let reads_item = shared.item_reads != earlier_item_reads;
            shared.memo.insert(file, (value.clone(), reads_item));
        }
        Ok((value, steps + weight as u64 / 32))
    }

    /// The frame of a fragment that this one calls, unless that would pass a limit.
    fn inner(
        &self,
        file: usize,
        arguments: Vec<(SmolStr, Value)>,
        taken: u64,
    ) -> Result<Frame, Diagnostic> {
        let engine = &self.scope.engine;
        if self.depth == limits::FRAGMENT_DEPTH {
            let error = Diagnostic::error(format!(
                "fragments are nested more than {} deep",
                limits::FRAGMENT_DEPTH
            ));
            return Err(
                error.hint(format!("does `{}` call itself without end?", engine.name(file)))
            );
        }
        let steps_above = self.steps_above + taken;
        let slowdown = if engine.is_traced { provenance::SLOWDOWN } else { 1 };
        if steps_above > limits::TEMPLATE_STEPS * slowdown {
            return Err(super::stop::too_many_steps());
        }
        if self.stack.abs_diff(stack_position()) > limits::TEMPLATE_STACK {
            return Err(Diagnostic::runaway(
                "fragments and macros are nested too deeply".to_owned(),
            ));
        }
        Ok(Frame {
            scope: self.scope.clone(),
            item: self.item.clone(),
            arguments,
            depth: self.depth + 1,
            steps_above,
            stack: self.stack,
        })
    }

    /// What the caller of the fragment numbered `file` gets, and the weight of that.
    fn result(&self, file: usize, draft: Draft) -> Result<(Value, usize), Stop> {
        let TemplateFile { signature, origin, .. } = &self.scope.engine.files[file];
        let mut filler = Filler::new(&*self.scope.host);
        let documents = filler.documents(&draft)?;
        // An overlay merges by type, so the draft is filled again where the caller places it.
        if filler.met_untyped_overlay && documents.len() <= 1 {
            let draft = Value::from_object(draft);
            let value =
                if signature.gives == Gives::Documents { Value::from(vec![draft]) } else { draft };
            return Ok((value, filler.spent()));
        }
        let mut shared = self.scope.shared();
        shared.report.faults.append(&mut filler.faults);
        shared.suspects.append(&mut filler.suspects);
        let value = match signature.gives.result(documents, *origin) {
            Some(node) => {
                shared.provenance.placed.with_history(&node, value::wrap(&node, Guard::Free))
            }
            None => Value::UNDEFINED,
        };
        Ok((value, filler.spent()))
    }
}

impl std::fmt::Debug for Frame {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the context")
    }
}

impl Object for Frame {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Value> {
        if let Some((_, value)) = self.arguments.iter().find(|(argument, _)| argument == name) {
            return Some(value.clone());
        }
        let globals = &self.scope.globals;
        let Some(meaning) = globals::meaning(name) else {
            return (name == filters::PINS).then(|| value::wrap(&globals.images, Guard::Free));
        };
        Some(match meaning {
            Meaning::Field if name == "metadata" => self.scope.metadata.clone(),
            Meaning::Field => self.scope.spec.clone(),
            Meaning::Resource => value::wrap(&globals.written, Guard::Schema(globals.ty.clone())),
            Meaning::Values => {
                value::wrap(&globals.values, Guard::Schema(globals.values_ty.clone()))
            }
            Meaning::Cluster => Value::from(globals.cluster.as_str()),
            Meaning::Clusters => value::wrap(&globals.clusters, Guard::Free),
            Meaning::Item => {
                self.scope.shared().item_reads += 1;
                self.item.clone().unwrap_or_else(|| {
                    minijinja::Error::from(record::note_stop(Stop::Quiet)).into()
                })
            }
            Meaning::Function(function) => {
                Value::from_object(Bound { function, frame: self.clone() })
            }
        })
    }
}
