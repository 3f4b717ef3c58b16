//! Runs one resource's templates, and notes each run that waits or fails.

use std::cell::OnceCell;

use opless_data::diagnostic::{Diagnostic, has_errors};
use opless_data::limits;
use opless_data::node::Node;
use smol_str::SmolStr;

use super::{Expander, FinishedRun};
use crate::project::pins;
use crate::render::finish::{Placement, Stamp};
use crate::render::given::{self, Asker, Unfinished};
use crate::render::recall::{LastKnownItems, Seen};
use crate::render::waiting::{EACH, RunOutput, Waiting, Work, item_names};
use crate::render::{Wait, blame};
use crate::snapshot::last_known::Extent;
use crate::template::{Lookup, Run, Scope, Stop, WaitCause};

/// A template is at fault, so that its other runs would only say the same.
struct Broken;

impl Expander<'_> {
    pub(super) fn resource(&mut self) {
        let failures = self.out.failures.len();
        let diagnostics = self.out.diagnostics.len();
        let lookups = self.out.lookups.len();
        self.templates();
        self.budget.add(limits::RESOURCE_WEIGHT - self.room.weight);
        if has_errors(&self.out.diagnostics[diagnostics..]) {
            self.out.faulty.push(self.index);
        }
        for diagnostic in
            self.out.diagnostics[diagnostics..].iter_mut().chain(&mut self.out.failures[failures..])
        {
            *diagnostic =
                self.project.settings.in_cluster(diagnostic.clone(), &self.resource.cluster);
        }
        let mut lookups = self.out.lookups.split_off(lookups);
        lookups.sort();
        lookups.dedup();
        self.out.lookups.append(&mut lookups);
    }

    /// Runs all that `self.resource` has, and gives the steps that they took.
    pub(super) fn templates(&mut self) -> u64 {
        let project = self.project;
        let resource = self.resource;
        let Ok(compiled) = project.packs[resource.pack].compiled(&project.sources) else {
            return 0;
        };
        let mut globals = resource.globals(project);
        if let Some(kept) = self.pins.and_then(|pins| pins.get(&resource.cluster)) {
            globals.images = pins::merged([&globals.images, kept].into_iter());
        }
        let records_lookups = self.options.record_lookups;
        let namespace = &globals.namespace.clone();
        resource.provenance.host.get_or_init(|| self.host.clone());
        let waiting = Waiting {
            project,
            resource,
            compiled,
            host: self.host,
            scope: Scope::new(compiled.engine.clone(), self.host.clone(), globals, records_lookups),
            records_lookups,
        };
        let declared = &self.prepared.resources[self.index];
        let through = self.inner.as_ref().map(|inner| inner.through());
        let stamp = Stamp::new(&project.packs[declared.pack].name, &declared.id.key(), through);
        let placement = Placement {
            unit: resource.unit,
            stamp: Some(&stamp),
            maker: Some(resource),
            pins: self.pins,
            real_namespace: declared.lineage().find_map(|it| it.provenance.real_namespace.as_ref()),
            ..Placement::new(&resource.cluster, namespace)
        };
        for (file, each) in &compiled.kinds[resource.kind].templates {
            if self.budget.stops(self.index) {
                break;
            } else if self.host.pack.is_for_charts() {
                self.chart_release(*file, &placement);
            } else {
                let start = (self.out.given.resources.len(), self.out.given.unfinished.len());
                self.template(&waiting, *file, *each, &placement);
                self.note_asked(&waiting, *file, start);
            }
        }

        let steps = waiting.scope.steps();
        for traces in std::mem::take(&mut self.traces).into_iter().chain([waiting.scope.finish()]) {
            let blamed = traces.faults.iter().map(|fault| {
                blame::in_manifest(project.of(&resource.cluster), fault, &Node::default(), resource)
            });
            let warnings = traces
                .warnings
                .into_iter()
                .map(|it| blame::outwards(project, it, resource).about(resource.title()));
            self.out.diagnostics.extend(warnings.chain(blamed));
            if traces.has_read_declared {
                _ = declared.provenance.has_read_declared.set(());
            }
            self.out.keys_read.merge(traces.keys_read);
            let lines = traces.status_lines.into_iter();
            self.out.status_lines.extend(lines.map(|line| (self.index, line)));
            let lookups =
                traces.lookups.into_iter().map(|lookup| Lookup { pack: resource.pack, ..lookup });
            self.out.lookups.extend(lookups.map(|lookup| (self.index, lookup)));
        }
        steps
    }

    /// Notes which kinds of inner resources a template asked for. `start` is where the log had its
    /// resources and its unfinished templates before it ran.
    fn note_asked(&mut self, waiting: &Waiting, file: usize, start: (usize, usize)) {
        if self.host.has_no_inner_resources() {
            return;
        }
        let mut asked = waiting.scope.take_inner_kinds();
        for traces in &mut self.traces {
            asked.append(&mut traces.inner_kinds);
        }
        let log = &mut self.out.given;
        log.asked.extend(asked.iter().cloned());
        let (resources, unfinished) = (&log.resources[start.0..], &log.unfinished[start.1..]);
        if asked.is_empty() || (resources.is_empty() && unfinished.is_empty()) {
            return;
        }
        log.askers.push(Asker {
            title: format!("{} of {}", waiting.compiled.engine.name(file), self.resource.title()),
            origin: self.resource.origin(),
            asked,
            given: resources.iter().map(|(_, resource)| given::kind_of(resource)).collect(),
            unfinished: unfinished.to_vec(),
        });
    }

    pub(super) fn note_unfinished(&mut self, file: usize, is_waiting: bool) {
        if !self.host.has_no_inner_resources() {
            self.out.given.unfinished.push(Unfinished::new(self.resource, file, is_waiting));
        }
    }

    /// Runs the template numbered `file`: once, or for each item of the expression numbered `each`.
    fn template(
        &mut self,
        waiting: &Waiting,
        file: usize,
        each: Option<usize>,
        placement: &Placement,
    ) {
        let Some(each) = each else {
            _ = self.run(waiting, file, None, &SmolStr::default, placement);
            return;
        };
        let start = self.out.manifests.len();
        let Ok(Some((runs, facts))) =
            self.attempt(waiting, file, &|| EACH.into(), &|scope| scope.runs(each))
        else {
            return;
        };
        let passwords = &self.project.sources.passwords;
        let names = OnceCell::new();
        for (index, run) in runs.iter().enumerate() {
            let name = || names.get_or_init(|| item_names(&runs, passwords))[index].clone();
            if self.run(waiting, file, Some(run), &name, placement).is_err()
                || self.budget.stops(self.index)
            {
                break;
            }
        }
        self.note_finished(waiting, file, &|| EACH.into(), facts, start);
    }

    fn run(
        &mut self,
        waiting: &Waiting,
        file: usize,
        run: Option<&Run>,
        item: &dyn Fn() -> SmolStr,
        placement: &Placement,
    ) -> Result<(), Broken> {
        let start = self.out.manifests.len();
        if let Some((documents, facts)) =
            self.attempt(waiting, file, item, &|scope| scope.run(file, run.cloned()))?
        {
            self.documents(documents, file, placement);
            self.note_finished(waiting, file, item, facts, start);
        }
        Ok(())
    }

    /// The result of `work`, on today's facts or else on last known ones. Without a result, it
    /// notes why.
    fn attempt<T: RunOutput>(
        &mut self,
        waiting: &Waiting,
        file: usize,
        item: &dyn Fn() -> SmolStr,
        work: Work<T>,
    ) -> Result<Option<(T, Vec<Seen>)>, Broken> {
        let (result, facts) = if self.records_facts {
            let (result, answered, _) =
                waiting.recalling(LastKnownItems::new(), Extent::Whole, work);
            (result, answered.facts)
        } else {
            (work(&waiting.scope), Vec::new())
        };
        let is_broken = matches!(result, Err(Stop::Broken(_)));
        match result {
            Ok(result) => return Ok(Some((result, facts))),
            Err(Stop::Wait { mut reason, origin, cause }) => {
                self.project.sources.passwords.hide(&mut reason);
                let run = waiting.run_id(file, item());
                let again = if cause == WaitCause::Missing {
                    waiting.again(&run, work, &mut self.traces)
                } else {
                    None
                };
                if again.is_none() {
                    self.note_unfinished(file, true);
                }
                let is_shared = self.is_shared(file);
                self.out.waits.push(Wait {
                    resource: self.index,
                    inner: self.inner.clone(),
                    template: file,
                    maker: self.resource.maker_of(self.project, file),
                    run,
                    reason,
                    origin,
                    is_gate: self.options.has_ledger && waiting.is_gate(cause, work),
                    crosses_clusters: self.project.packs[self.resource.pack].is_cross_cluster,
                    is_shared,
                    last_known: again
                        .iter()
                        .flat_map(|(_, answered)| answered.filled.iter().cloned())
                        .collect(),
                });
                return Ok(again.map(|(result, answered)| (result, answered.facts)));
            }
            Err(Stop::Fail(error)) => self.out.failures.push(
                blame::outwards(self.project, error, self.resource).about(self.resource.title()),
            ),
            Err(Stop::Broken(errors)) => errors.into_iter().for_each(|error| self.broken(error)),
            Err(Stop::Quiet) => {}
        }
        self.note_unfinished(file, false);
        self.out.failed.push(self.index);
        if is_broken { Err(Broken) } else { Ok(None) }
    }

    /// `start` is the index of the run's first manifest.
    fn note_finished(
        &mut self,
        waiting: &Waiting,
        file: usize,
        item: &dyn Fn() -> SmolStr,
        facts: Vec<Seen>,
        start: usize,
    ) {
        if self.records_facts && !facts.is_empty() {
            let manifests =
                self.out.manifests[start..].iter().map(|manifest| manifest.key.clone()).collect();
            self.out.finished.push(FinishedRun {
                run: waiting.run_id(file, item()),
                facts,
                manifests,
            });
        }
    }

    pub(super) fn broken(&mut self, error: Diagnostic) {
        let error = error
            .labelled(self.resource.origin(), "while rendering this resource")
            .about(self.resource.title());
        if error.is_runaway {
            self.budget.stop_at(self.index, error)
        } else {
            self.out.diagnostics.push(error)
        }
    }
}
