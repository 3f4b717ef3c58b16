//! What can forbid a removal that has a reason: a broken input, `protect`, `limit`, and manifests that still need it.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::{Removal, Step, WAY_OUT};
use crate::data::diagnostic::{Diagnostic, Diagnostics, count};
use crate::data::node::Node;
use crate::engine::gap::Gap;
use crate::engine::pack::Pack;
use crate::engine::project::Target;
use crate::engine::render::expand::Raw;
use crate::engine::render::inner::broken_link;
use crate::engine::render::prospect::Address;
use crate::engine::render::{Makers, Manifest, Resource};
use crate::kubernetes::object::ObjectId;
use crate::kubernetes::plural::guess_plural;
use crate::kubernetes::schema::table;

/// Whether `target` picks a manifest or a resource that led to it; `None` if that depends on labels that are not known.
pub fn picks(target: &Node, cluster: &str, id: &ObjectId, makers: Makers, node: Option<&Node>) -> Option<bool> {
    let (kind, inner) = (target["kind"].text(), makers.inner());
    let named = makers.source.into_iter().chain(&inner).filter(|maker| maker.kind == kind && kind != id.kind);
    let verdicts = named.map(|maker| Target(target).picks(maker, cluster, None));
    (verdicts.max_by_key(|verdict| (*verdict == Some(true), verdict.is_none())))
        .unwrap_or_else(|| Target(target).picks(id, cluster, node))
}

impl Step<'_> {
    /// `removals` are those that nothing allows, and `held` the manifests that are held. `existing` counts a cluster's.
    pub(super) fn guard(
        &self,
        removals: &[&Removal],
        held: &[Manifest],
        existing: &dyn Fn(&str) -> usize,
    ) -> Diagnostics {
        let mut errors = self.broken_inputs(removals);
        errors.extend(
            Some(self.lost_used_pack(removals))
                .filter(|it| !it.is_empty())
                .unwrap_or_else(|| self.left_unexpanded(removals)),
        );
        for same in removals.chunk_by(|a, b| a.cluster == b.cluster) {
            let (cluster, guards) = (&same[0].cluster, &self.project.of(&same[0].cluster).settings.removal);
            for removal @ Removal { id, previous, reason, .. } in same {
                let error = |why: String| {
                    Diagnostic::error(format!("{} would be removed, since {reason}; but {why}", self.name(cluster, id)))
                };
                let verdict = |target| picks(&spelt_as(target, id), cluster, id, previous.makers(), previous.node());
                if let Some(target) = guards.protect.iter().find(|target| verdict(target) != Some(false)) {
                    let why = match verdict(target) {
                        Some(_) => "`removal.protect` names it",
                        None => "`removal.protect` may name it, and its labels are not known",
                    };
                    errors.push(error(why.to_owned()).at(target.origin).hint(WAY_OUT));
                } else if let Some(user) = self.user_of(removal, held) {
                    let error = error(format!("{} still needs it, and would be deleted with it", user.id));
                    errors
                        .push(error.hint(format!("declare it again; or if another project manages it now, {WAY_OUT}")));
                }
            }
            if let Some(limit) = guards.limit.as_ref().filter(|limit| limit.is_exceeded(same.len(), existing(cluster)))
            {
                let error = Diagnostic::error(format!(
                    "{} of {} would be removed from the cluster {cluster}, and `removal.limit` is {}",
                    same.len(),
                    count(existing(cluster), "manifest"),
                    limit.written.quoted()
                ));
                let first = format!("the first is {}, since {}", same[0].id, same[0].reason);
                errors.push(error.at(limit.written.origin).hint(first).hint(WAY_OUT));
            }
        }
        errors
    }

    /// A manifest that a server deletes along with `removal`, if that is a Namespace or a CRD.
    fn user_of<'m>(&'m self, removal: &Removal, held: &'m [Manifest]) -> Option<&'m Manifest> {
        let mut here = self.expansion.manifests.iter().chain(held).filter(|it| it.cluster == removal.cluster);
        match (removal.id.group.as_str(), removal.id.kind.as_str()) {
            ("", "Namespace") => here.find(|it| it.id.namespace == removal.id.name),
            ("apiextensions.k8s.io", "CustomResourceDefinition") => {
                let (plural, group) = removal.id.name.split_once('.')?;
                let is_its = |kind: &str| match removal.previous.node() {
                    Some(crd) => crd["spec"]["names"]["kind"].text() == kind,
                    None => {
                        guess_plural(kind) == plural
                            || plural.strip_prefix(&kind.to_ascii_lowercase()).is_some_and(|end| end.len() <= 2)
                    }
                };
                here.find(|it| it.id.group == group && is_its(&it.id.kind))
            }
            _ => None,
        }
    }

    /// An error for each resource whose chain no longer reaches the used pack that made one of `removals`.
    fn lost_used_pack(&self, removals: &[&Removal]) -> Diagnostics {
        let (mut errors, givers) = (BTreeMap::new(), LazyCell::new(|| self.givers()));
        for Removal { cluster, id, previous, .. } in removals {
            let (Some(source), chain) = (&previous.source, previous.makers().inner()) else { continue };
            // After a rename, it is the resource that gives one of the chain as a manifest.
            let renamed = || {
                chain.iter().enumerate().find_map(|(at, link)| {
                    let giver = givers.get(&(cluster.as_str(), &*link.kind, &*link.namespace, &*link.name))?;
                    (giver.id != *link).then(|| (*giver, &chain[at..]))
                })
            };
            let declared = self.declared_for(cluster, source).map(|resource| (resource, &chain[..]));
            let Some((resource, chain)) = declared.or_else(renamed) else { continue };
            let Some(ObjectId { kind, .. }) = broken_link(&self.project.packs[resource.pack], chain) else { continue };
            errors.entry((cluster, source)).or_insert_with(|| {
                let name = self.name(cluster, id);
                let message = format!(
                    "{name} would be pruned: it came from the {kind} of {source}, and nothing expands that any more"
                );
                let hint = format!(
                    "the pack that gives {kind} must use the one that expands it, and agree on its API group; or {WAY_OUT}"
                );
                Diagnostic::error(message).at(resource.origin()).hint(hint)
            });
        }
        errors.into_values().collect()
    }

    /// The resource whose template gives each object, or would if it did not wait; by cluster, kind, namespace and name.
    fn givers(&self) -> FxHashMap<(&str, &str, &str, &str), &Resource> {
        let resources = &self.prepared.resources;
        let rendered = self.expansion.manifests.iter().filter_map(|it| {
            Some(((&*it.cluster, &*it.id.kind, &*it.id.namespace, &*it.id.name), it.maker(resources)?))
        });
        let awaited = self.expansion.waits.iter().flat_map(|wait| {
            wait.prospects.iter().filter_map(|it| {
                let Address { cluster, namespace, name } = &it.address;
                Some((
                    (cluster.as_deref()?, &*it.kind, namespace.as_deref()?, name.as_deref()?),
                    wait.waiter(resources),
                ))
            })
        });
        rendered.chain(awaited).collect()
    }

    /// The resource `id` of `cluster`, or else of another.
    fn declared_for(&self, cluster: &str, id: &ObjectId) -> Option<&Resource> {
        let namesakes = self.declared(id);
        namesakes.iter().find(|resource| resource.cluster == cluster).or(namesakes.first())
    }

    /// An error for each pack that gives another's resource raw, in place of manifests that the other pack made of it.
    fn left_unexpanded(&self, removals: &[&Removal]) -> Diagnostics {
        let renders = |pack: usize, id: &ObjectId| {
            let mut entries =
                self.project.with_used(pack).into_iter().flat_map(|pack| &self.project.packs[pack].renders);
            entries.any(|entry| entry.kind.text == id.kind)
        };
        let error = |raw: &Raw| {
            let resource = &self.prepared.resources[raw.resource];
            let lost = removals.iter().find(|it| {
                it.previous.source.as_ref().is_some_and(|source| *source == resource.id || *source == raw.id)
                    && renders(raw.expander, &it.id)
                    && !renders(resource.pack, &it.id)
            })?;
            let name = self.name(&lost.cluster, &lost.id);
            let error = Diagnostic::error(format!(
                "{name} would be pruned: {} gives {}, and nothing expands that",
                resource.id, raw.id
            ));
            Some(
                error
                    .at(resource.origin())
                    .hint(format!("its pack must list the one that does under `uses`; or {WAY_OUT}")),
            )
        };
        self.expansion.raw.iter().filter_map(error).collect()
    }

    /// An error for each input that is empty, cut short or skipped, and that may be why something is not rendered.
    fn broken_inputs(&self, removals: &[&Removal]) -> Diagnostics {
        let blank: Vec<Vec<Gap>> = match removals {
            [] => return Vec::new(),
            _ => self.project.packs.iter().map(|pack| blank_templates(pack)).collect(),
        };
        let mut lost = BTreeMap::<&str, (&Gap, Vec<&Removal>)>::new();
        for removal in removals {
            let declared = removal.previous.source.as_ref().unwrap_or(&removal.id);
            let namesake = self.declared_for(&removal.cluster, declared);
            let is_here = namesake.is_some_and(|resource| resource.cluster == removal.cluster);
            let reads_others =
                |pack: usize| self.expansion.hosts[pack].as_ref().is_some_and(|it| it.has_read_declared.load(Relaxed));
            let packs = namesake.map(|resource| self.project.with_used(resource.pack)).unwrap_or_default();
            let gaps = self.gaps_for(removal).filter(|gap| match is_here {
                true => gap.text.is_none() && packs.iter().copied().any(reads_others),
                false => gap.may_declare(declared),
            });
            let ignored = packs.iter().filter(|_| is_here).flat_map(|pack| &self.project.packs[*pack].renamed_value);
            for gap in gaps.chain(ignored).chain(packs.iter().flat_map(|pack| &blank[*pack])) {
                lost.entry(&gap.what).or_insert((gap, Vec::new())).1.push(removal);
            }
        }
        let error = |(gap, removals): (&Gap, Vec<&Removal>)| {
            let more = if removals.len() > 1 { format!(" and {} more", removals.len() - 1) } else { String::new() };
            let first = self.name(&removals[0].cluster, &removals[0].id);
            let error = Diagnostic::error(format!("{}, and {first}{more} would be removed", gap.what));
            error.at(gap.origin).hint(gap.hint).hint(format!("if the removal is meant, {WAY_OUT}"))
        };
        lost.into_values().map(error).collect()
    }
}

pub(super) fn blank_templates(pack: &Pack) -> Vec<Gap> {
    const HINT: &str = "restore the file; a template that is meant to give nothing says so in a `{# comment #}`";
    pack.blank_templates().map(|name| Gap::new(format!("the template {name} is empty or cut short"), HINT)).collect()
}

/// `target`, with the kind of `id` if its own is a slip for that. A misspelt guard must still guard.
fn spelt_as(target: &Node, id: &ObjectId) -> Node {
    let (mut target, kind) = (target.clone(), target["kind"].text());
    let is_near = [id.kind.to_lowercase(), guess_plural(&id.kind).to_string()]
        .iter()
        .any(|it| strsim::osa_distance(it, &kind.to_lowercase()) <= 1);
    if is_near && table::kinds().iter().all(|known| known.kind != kind) {
        target.set("kind", id.kind.as_str().into());
    }
    target
}
