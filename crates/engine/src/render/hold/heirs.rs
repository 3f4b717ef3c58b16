//! A shared manifest stays for as long as any resource may give it.

use std::iter;

use opless_data::diagnostic::Diagnostic;
use rustc_hash::FxHashSet;

use crate::key::ObjectKey;
use crate::ledger::{LedgerEntry, Maker};
use crate::project::Project;
use crate::render::{Expansion, Prepared, Resource, Wait};

/// Who may still give a shared manifest that is missing now.
pub struct Heirs<'a> {
    project: &'a Project,
    resources: &'a [Resource],
    /// The group, the kind and the file of each shared template.
    templates: FxHashSet<[&'a str; 3]>,
    waits: Vec<&'a Wait>,
    /// Whether a unit that is not selected has an error, so that not all its manifests are known.
    has_broken_unit: bool,
}

impl<'a> Heirs<'a> {
    pub fn new(project: &'a Project, prepared: &'a Prepared, expansion: &'a Expansion) -> Self {
        let templates = project.packs.iter().flat_map(|it| &it.kinds).flat_map(|kind| {
            let shared = kind.templates.iter().filter(|it| it.is_shared);
            shared.map(move |it| [kind.group.as_str(), kind.kind.as_str(), it.file.file()])
        });
        let is_elsewhere =
            |index: &usize| !project.settings.selects(prepared.resources[*index].unit);
        Heirs {
            project,
            resources: &prepared.resources,
            templates: templates.collect(),
            waits: expansion.waits.iter().filter(|it| it.is_shared && it.holds()).collect(),
            has_broken_unit: !prepared.errors_of_other_units.is_empty()
                || expansion.failed.iter().chain(&expansion.faulty).any(is_elsewhere),
        }
    }

    /// `entry`, for a resource whose shared template waits and may give it, unless its own does.
    /// It may give it through an inner resource. One in the same namespace is the likeliest.
    pub fn inherit(&self, key: &ObjectKey, entry: &LedgerEntry) -> Option<LedgerEntry> {
        let maker = self.shared_maker(entry)?;
        if self.waits.iter().any(|wait| wait.maker.leads_to(maker)) {
            return None;
        }
        let may_give = |wait: &&&Wait| {
            let pack = &self.project.packs[wait.waiter(self.resources).pack];
            let survey = pack.survey(&self.project.sources);
            let gives = |kind: &str| survey.is_none_or(|it| it.may_give(wait.template, kind));
            wait.reaches(&key.cluster)
                && (gives(&key.id.kind) || maker.inner.iter().any(|inner| gives(&inner.kind)))
        };
        let is_far = |wait: &&&Wait| wait.maker.resource.id.namespace != key.id.namespace;
        let heir = self.waits.iter().filter(may_give).min_by_key(is_far)?;
        Some(LedgerEntry { maker: Some(heir.maker.clone()), ..entry.clone() })
    }

    /// An error if it may be missing only because another unit cannot be rendered.
    pub fn doubt(&self, key: &ObjectKey, entry: &LedgerEntry) -> Option<Diagnostic> {
        self.shared_maker(entry).filter(|_| self.has_broken_unit)?;
        let name = self.project.name_of(key);
        let message = format!("{name} is shared, and a unit with errors may still give it");
        Some(Diagnostic::error(message).hint("`opless check` shows those errors"))
    }

    fn shared_maker<'e>(&self, entry: &'e LedgerEntry) -> Option<&'e Maker> {
        entry.maker.as_ref().filter(|maker| {
            let mut steps =
                iter::once(&maker.resource.id).chain(&maker.inner).zip(&maker.templates);
            steps.any(|(id, file)| {
                self.templates.contains(&[id.group.as_str(), id.kind.as_str(), file.as_str()])
            })
        })
    }
}
