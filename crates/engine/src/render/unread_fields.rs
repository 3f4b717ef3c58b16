//! Refuses a resource that sets a field which no template of the project can read.

use std::sync::Arc;

use opless_data::diagnostic::{Fault, Report};
use opless_data::node::Node;
use opless_kubernetes::schema::KindSchema;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::verdict;
use crate::pack::{FieldReaders, UnreadFields};
use crate::project::Project;

/// By the address of a kind's schema, which the copies of a pack share: that pack's name, and what
/// is unread. Only the kinds that have such a field are there.
pub struct UnreadByKind(FxHashMap<usize, (SmolStr, UnreadFields)>);

impl UnreadByKind {
    /// The built-in packs are left out. Their tests show that their schemas refuse what they do not
    /// read, and to follow their templates would slow every start.
    pub fn new(project: &Project) -> UnreadByKind {
        let sources = &project.sources;
        let mut seen = FxHashSet::default();
        let packs: Vec<_> = (project.packs.iter().filter(|pack| !pack.is_builtin))
            .filter_map(|pack| Some((pack, pack.compiled(sources).ok()?, pack.survey(sources)?)))
            .filter(|(_, compiled, _)| seen.insert(Arc::as_ptr(&compiled.engine)))
            .collect();
        let mut all = FxHashMap::default();
        for (pack, compiled, survey) in &packs {
            let kinds = pack.kinds.iter().zip(&compiled.kinds);
            for (kind, compiled) in kinds.filter(|(kind, _)| !kind.is_conditional()) {
                let others = packs.iter().filter(|(other, ..)| other.name != pack.name);
                let others = others.map(|(.., survey)| &survey.reads);
                let others = others.filter(|reads| reads.may_look_up(&kind.kind)).collect();
                let readers = FieldReaders { kind, own: &survey.reads, others };
                for schema in &compiled.schemas {
                    let unread = readers.unread(schema.ty());
                    if !unread.is_empty() {
                        all.insert(Arc::as_ptr(schema).addr(), (pack.name.clone(), unread));
                    }
                }
            }
        }
        UnreadByKind(all)
    }

    pub fn faults(&self, resource: &Node, schema: &Arc<KindSchema>) -> Vec<Fault> {
        let Some((pack, unread)) = self.0.get(&Arc::as_ptr(schema).addr()) else {
            return Vec::new();
        };
        let mut report = Report::new(resource);
        unread.check(resource, pack, &mut report);
        let mut faults = report.into_faults();
        verdict::waive(&mut faults, resource, None);
        faults
    }
}
