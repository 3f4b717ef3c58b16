//! Expands a ChartRelease: asks its chart for the objects, and makes manifests of them.

use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, Diagnostics, Fault, Severity, quote, suggest};
use opless_data::node::Node;
use opless_data::passwords::Passwords;
use opless_kubernetes::object::{ObjectId, group_of};
use opless_kubernetes::schema::{KindSchema, Registry, is_crd, table};
use opless_kubernetes::sync::hooks::{HELM_HOOK, is_helm_hook};

use super::Expander;
use crate::chart::{
    Chart, ChartFailure, ChartInputs, ChartObject, ChartOutput, ChartRefusal, kinds_of, values,
};
use crate::ledger::Protection;
use crate::pack::PackKind;
use crate::project::{ClusterProject, Guards};
use crate::render::charts::usage::ChartKey;
use crate::render::charts::{hooks, secrecy, steadiness, verdicts};
use crate::render::finish::{self, Placement};
use crate::render::patches::{Patched, Stage};
use crate::render::{Manifest, Owner, blame, classify, verdict};

/// With the value `keep`, Helm never deletes the object.
const RESOURCE_POLICY: &str = "helm.sh/resource-policy";

/// An object that the release gives, unless a later patch or check stops it.
struct Candidate<'a> {
    object: &'a ChartObject,
    schema: Arc<KindSchema>,
    is_hook: bool,
}

impl<'a> Expander<'a> {
    /// `template` is the number of the template that stands for the chart.
    pub(super) fn chart_release(&mut self, template: usize, placement: &Placement) {
        if !self.project.settings.is_selected(&self.resource.cluster)
            && !self.options.covers_unselected
        {
            return;
        }
        let output = self.chart().and_then(|chart| self.run_chart(chart));
        let candidates = output.as_ref().and_then(|output| self.candidates(output, placement));
        let Some(candidates) = candidates else { return self.out.failed.push(self.index) };
        for candidate in candidates {
            if let Err(error) = self.chart_manifest(candidate, template, placement) {
                self.report(error);
            }
        }
    }

    fn own(&self) -> ClusterProject<'a> {
        self.project.of(&self.resource.cluster).unit(self.resource.unit)
    }

    fn spec(&self) -> &'a Node {
        &self.resource.node["spec"]
    }

    /// `remark`, with a line of the user's in front.
    fn placed(&self, mut remark: Diagnostic) -> Diagnostic {
        let sources = &self.project.sources;
        if remark.places.first().is_none_or(|first| blame::is_in_chart(first.origin, sources)) {
            let in_chart = std::mem::take(&mut remark.places);
            remark = remark.at(self.spec()["chart"].origin);
            remark.places.extend(in_chart);
        }
        blame::outwards(self.project, remark, self.resource).about(self.resource.title())
    }

    fn report(&mut self, remark: Diagnostic) {
        self.out.diagnostics.push(self.placed(remark));
    }

    fn chart(&mut self) -> Option<&'a dyn Chart> {
        let charts = &self.own().charts.by_name;
        let name = self.spec()["chart"].text();
        let Some(chart) = charts.get(name) else {
            let error = Diagnostic::error(format!("`charts` has no {}", quote(name)))
                .maybe_hint(suggest(name, charts.keys().map(|name| name.as_str())));
            self.report(error.hint("list the chart under `charts` in opless.yaml"));
            return None;
        };
        let key = ChartKey::of(self.resource, self.project);
        self.out.charts.versions.insert(key, chart.facts().version.clone());
        Some(&**chart)
    }

    fn run_chart(&mut self, chart: &dyn Chart) -> Option<Arc<ChartOutput>> {
        let sources = &self.project.sources;
        let written = &self.spec()["values"];
        let known = &chart.facts().known_values;
        for password in values::passwords(written) {
            sources.mark_secret(password.origin);
        }
        values::slips(written, known).into_iter().for_each(|it| self.report(it));
        let values = &values::without_spent_nulls(written, known, sources);
        let inputs = ChartInputs {
            name: &self.resource.id.name,
            namespace: &self.resource.id.namespace,
            values,
            capabilities: &self.own().charts.capabilities,
        };
        match chart.render(&inputs) {
            Ok(output) => {
                self.out.diagnostics.extend(output.remarks.iter().cloned());
                secrecy::follow_passwords(values, &output, &sources.passwords);
                if output.objects.is_empty() {
                    self.report(Diagnostic::warning("the chart gives no object for these values"));
                }
                return Some(output);
            }
            Err(ChartFailure::Refused(refusals)) => {
                let errors: Vec<_> = refusals.iter().map(|it| self.refusal(it)).collect();
                self.out.failures.extend(errors);
            }
            Err(ChartFailure::Broken(error)) if error.is_runaway => {
                self.budget.stop_at(self.index, self.placed(error));
            }
            Err(ChartFailure::Broken(error)) => self.report(error),
        }
        None
    }

    fn refusal(&self, refusal: &ChartRefusal) -> Diagnostic {
        let mut message = refusal.message.clone();
        let passwords = Passwords::default();
        let found = values::passwords(&self.spec()["values"]);
        found.into_iter().filter_map(Node::scalar_text).for_each(|it| passwords.add(&it));
        passwords.hide(&mut message);
        let Some(path) = &refusal.value else { return self.placed(Diagnostic::error(message)) };
        let (field, origin) = values::locate(&self.resource.node, path);
        let mut error = Diagnostic::error(format!("`{field}` {message}")).at(origin);
        error.field = Some(Box::new(field));
        self.placed(error)
    }

    /// The objects of `output` that the release asks for. `None` if one of them is a hook that it
    /// may not have, or is not the same on each run.
    fn candidates<'o>(
        &mut self,
        output: &'o ChartOutput,
        placement: &Placement,
    ) -> Option<Vec<Candidate<'o>>> {
        let synced = &self.synced_kinds(output, placement);
        let mut candidates = Vec::new();
        let mut kept_hooks = Vec::new();
        let mut unsteady = Vec::new();
        for object in &output.objects {
            let node = &object.node;
            let kind = (node["kind"].text().into(), group_of(node["apiVersion"].text()).into());
            self.out.charts.kinds.insert(kind);
            let schema = self.schema_in(output, synced, node);
            let mut is_hook = false;
            if is_helm_hook(node) || is_crd(node) || !object.is_steady {
                let Some(patched) = self.as_kept(node, &schema, placement) else { continue };
                is_hook = is_helm_hook(&patched);
                kept_hooks.extend(is_hook.then(|| patched.clone()));
                unsteady.extend((!object.is_steady).then_some(patched));
            }
            candidates.push(Candidate { object, schema, is_hook });
        }
        let as_kept = |node| self.as_kept(node, &self.schema_in(output, synced, node), placement);
        let others: Vec<Node> = output.other_objects.iter().filter_map(as_kept).collect();

        let mut errors =
            steadiness::differences(&self.resource.node, &unsteady, &others, &self.project.sources);
        errors.extend(self.errors_of_hooks(&kept_hooks));
        let is_fine = errors.is_empty();
        errors.into_iter().for_each(|error| self.report(error));
        is_fine.then_some(candidates)
    }

    fn errors_of_hooks(&self, kept: &[Node]) -> Diagnostics {
        let release = &self.resource.node;
        if !self.spec().has("hooks") && !kept.is_empty() {
            return vec![hooks::undecided(release, kept)];
        }
        let tools = self.project.settings.sync.tools();
        kept.iter().filter_map(|hook| hooks::ill_timed(release, hook, tools)).collect()
    }

    /// The kinds of the chart's CRDs, as the sync applies those.
    fn synced_kinds(&self, output: &ChartOutput, placement: &Placement) -> Arc<Registry> {
        let given = || output.objects.iter().map(|it| &it.node).filter(|it| is_crd(it));
        let as_kept =
            |crd| self.as_kept(crd, &self.schema_in(output, &output.own_kinds, crd), placement);
        let kept: Vec<Node> = given().filter_map(as_kept).collect();
        // What no patch has touched is still shared, and so are its parsed schemas.
        let address = |crd: &Node| crd["spec"].entries().as_ptr();
        if given().map(address).eq(kept.iter().map(address)) {
            return output.own_kinds.clone();
        }
        Arc::new(kinds_of(kept.iter()))
    }

    /// `object` with its patches, unless one of them deletes it or the release drops it. This is
    /// only a trial: `chart_manifest` patches it again, and reports the faults.
    fn as_kept(&self, object: &Node, schema: &KindSchema, placement: &Placement) -> Option<Node> {
        if is_crd(object) && self.spec()["crds"].text() == "drop" {
            return None;
        }
        let placement = for_object(placement, schema);
        let mut node = object.clone();
        finish::place(&mut node, &placement);
        let id = ObjectId::of(&node);
        let cluster = &self.resource.cluster;
        let patched = self.prepared.patches.get(cluster).of(self.resource.unit).apply(
            &mut node,
            &placement.as_targeted(&id),
            cluster,
            schema.ty(),
            Stage::Chart,
            &mut Vec::new(),
        );
        let is_dropped = is_helm_hook(&node) && self.spec()["hooks"].text() == "drop";
        (patched != Patched::Deleted && !is_dropped).then_some(node)
    }

    /// A CRD of the chart counts first if it is `synced`, and else only if no other is known.
    fn schema_in(&self, output: &ChartOutput, synced: &Registry, object: &Node) -> Arc<KindSchema> {
        let api_version = object["apiVersion"].text();
        let kind = object["kind"].text();
        let registry = self.own().registry;
        let defines = |kinds: &&Registry| kinds.added_kinds().any(|it| it == (api_version, kind));
        let known = Some(synced).filter(defines).unwrap_or(registry).get(api_version, kind);
        let dropped = || Some(&*output.own_kinds).filter(defines)?.get(api_version, kind);
        let known = known.or_else(dropped);
        known.cloned().unwrap_or_else(|| {
            let builtin = table::kind_in_group(group_of(api_version), kind);
            Arc::new(KindSchema::unknown(builtin.map(|it| it.namespaced)))
        })
    }

    fn chart_manifest(
        &mut self,
        Candidate { object, schema, is_hook }: Candidate,
        template: usize,
        placement: &Placement,
    ) -> Result<(), Diagnostic> {
        let project = self.project;
        let mut node = object.node.clone();
        finish::require_type(&node)?;
        if is_hook {
            hooks::suit_to_flux(&mut node, project.settings.sync.tools());
        }
        let placement = for_object(placement, &schema);
        let patches = &self.prepared.patches;
        let finished =
            finish::finish(project, patches, node, &schema, &placement, Stage::Chart, None)?;
        let Some((mut manifest, mut faults)) = finished else { return Ok(()) };
        if manifest.key.cluster != self.resource.cluster && project.confines(self.resource.pack) {
            let message = format!("{} cannot leave its release's cluster", manifest.key.id);
            return Err(Diagnostic::error(message).at(object.node["kind"].origin));
        }
        let own = project.of(&manifest.key.cluster).unit(manifest.unit);
        let is_unpatched = |it: &&Fault| it.path.get(manifest.node()) == it.path.get(&object.node);
        faults.extend(object.warnings.iter().filter(is_unpatched).cloned());
        manifest.edit(|node| faults.extend(verdicts::judge(own, object, node, &schema)));
        if manifest.key.id.is_secret() {
            faults.iter_mut().for_each(|fault| fault.hide_stray_key(manifest.node()));
            secrecy::mark_values_in(manifest.node(), &self.spec()["values"], &project.sources);
        }
        let resource = Some(self.resource);
        self.out.diagnostics.extend(verdict::explain(own, faults, manifest.node(), resource));
        if schema.written.is_null() && !schema.is_builtin() {
            self.unknown_kind(&object.node, manifest.node());
        }
        manifest.owner =
            Owner::Template { resource: self.index, inner: self.inner.clone(), template };
        manifest.protection = self.chart_protection(&own.settings.removal, &manifest);
        self.out.pod_references.note_pod(&manifest, self.inner.as_ref());
        self.warn_if_unseen(&manifest.key.id);
        manifest.is_shared = self.is_shared(template);
        self.out.has_shared |= manifest.is_shared;
        self.out.manifests.push(manifest);
        Ok(())
    }

    fn chart_protection(&self, guards: &Guards, manifest: &Manifest) -> Protection {
        let node = manifest.node();
        if node["metadata"]["annotations"][RESOURCE_POLICY].text() == "keep" {
            return Protection::Protected;
        }
        if is_helm_hook(node) && hooks::lasts(node, self.project.settings.sync.tools()) {
            let mut plain = manifest.clone();
            plain.edit(|node| _ = node.remove_at(&["metadata", "annotations", HELM_HOOK]));
            return self.protection(guards, &plain, false);
        }
        self.protection(guards, manifest, false)
    }

    /// Speaks up if a pack in use would look for `id` among the project's resources, in vain.
    fn warn_if_unseen(&mut self, id: &ObjectId) {
        let is_it = |kind: &PackKind| {
            kind.templates.is_empty() && (&kind.group, &kind.kind) == (&id.group, &id.kind)
        };
        let mut packs = self.hosts.iter().flatten().map(|host| &host.pack);
        if let Some(pack) = packs.find(|pack| pack.own_kinds().any(is_it)) {
            let message =
                format!("the chart gives {id}, and the pack `{}` cannot find it", pack.name);
            let hint = "turn that part of the chart off, or delete it with a patch, and declare it";
            self.report(Diagnostic::warning(message).hint(hint));
        }
    }

    /// Speaks up if the cluster does not serve the kind of `manifest`, or if its namespace is a
    /// guess. `given` is the object as the chart gave it.
    fn unknown_kind(&mut self, given: &Node, manifest: &Node) {
        let own = self.own();
        let kind = &given["kind"];
        let namespace = &manifest["metadata"]["namespace"];
        // Neither the chart nor a patch wrote it.
        let is_guessed = !namespace.origin.is_known();
        if let Some(miss) = classify::unserved(own, given["apiVersion"].text(), kind.text()) {
            let is_waived = own.settings.lenient
                || verdict::is_waived(manifest)
                || self.resource.lineage().any(|it| verdict::is_waived(&it.node));
            let severity = if is_waived { Severity::Warning } else { Severity::Error };
            let error = Diagnostic { severity, ..miss.diagnostic }
                .labelled(given[miss.field].origin, blame::FROM_CHART);
            self.report(error.hint("turn that part of the chart off, or delete it with a patch"));
        } else if given["metadata"]["namespace"].text().is_empty()
            && is_guessed
            && namespace.text() == self.resource.id.namespace
        {
            let message = format!(
                "{} gets the release's namespace, though its kind may have none",
                kind.text()
            );
            let warning = Diagnostic::warning(message).labelled(kind.origin, blame::FROM_CHART);
            self.report(warning.hint("list its CRD under `schemas` in opless.yaml"));
        }
    }
}

/// A server ignores the namespace of a cluster-wide object, so a kind of unknown scope gets one.
fn for_object<'a>(placement: &Placement<'a>, schema: &KindSchema) -> Placement<'a> {
    Placement { namespaced: schema.namespaced.or(Some(true)), ..*placement }
}
