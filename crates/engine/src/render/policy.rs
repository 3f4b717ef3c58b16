//! Holds every final manifest to the project's admission policies: those under `policies`, and
//! those among the manifests of its cluster.

use std::collections::BTreeMap;

use opless_data::diagnostic::{Diagnostic, Diagnostics, Severity, count, quote};
use opless_data::node::Node;
use opless_kubernetes::policy::{
    Doubt, Finding, Judge, POLICY, Policies, Subject, is_policy_or_binding,
};
use rayon::prelude::*;

use super::{Manifest, Resource, verdict};
use crate::project::ClusterProject;

/// Whether it is a policy or a binding.
pub fn is_policy(manifest: &Manifest) -> bool {
    is_policy_or_binding(&manifest.key.id.group, &manifest.key.id.kind)
}

/// `manifests` are those of one cluster. `others` are there too, and are not judged.
pub fn check(
    manifests: &[Manifest],
    others: &[Manifest],
    resources: &[Resource],
    own: ClusterProject,
) -> Diagnostics {
    let deployed: Vec<Node> = manifests
        .iter()
        .chain(others)
        .filter(|it| is_policy(it))
        .map(|it| it.filled(own))
        .collect();
    let joined =
        (!deployed.is_empty()).then(|| own.policies.with_deployed(deployed, &own.settings.rules));
    let policies = joined.as_ref().unwrap_or(own.policies);
    let mut diagnostics = policies.idle.clone();
    if let Some(first) = own.settings.policies.first()
        && !policies.has_any()
    {
        let message = format!("`policies` holds no {POLICY}, so nothing would be judged");
        diagnostics.push(Diagnostic::error(message).at(first.origin));
    }
    if !policies.is_empty() {
        diagnostics.extend(judge(policies, manifests, others, resources, own));
    }
    diagnostics
}

fn judge(
    policies: &Policies,
    manifests: &[Manifest],
    others: &[Manifest],
    resources: &[Resource],
    own: ClusterProject,
) -> Diagnostics {
    let settings = own.settings;
    let filled = |manifest: &Manifest| manifest.filled(own);
    let schema_of =
        |manifest: &Manifest| verdict::schema_of(own, manifest.node(), manifest.maker(resources));
    let kinds: BTreeMap<_, _> =
        manifests.iter().map(|it| ((&it.key.id.group, &it.key.id.kind), it)).collect();
    let samples: Vec<_> =
        kinds.into_values().map(|manifest| (manifest.node(), schema_of(manifest))).collect();
    let samples: Vec<_> =
        samples.iter().map(|(node, schema)| Subject::new(node, schema.as_deref())).collect();

    let mut diagnostics = policies.misnamed(&samples);
    let mut doubts = BTreeMap::<Doubt, Vec<&Manifest>>::new();
    for cluster in manifests.chunk_by(|a, b| a.key.cluster == b.key.cluster) {
        let declared: Vec<Node> = cluster
            .par_iter()
            .chain(others)
            .filter(|it| policies.read_by_any(it.node()))
            .map(filled)
            .collect();
        let judge = Judge::new(policies, declared, own.registry, &settings.namespace);
        let findings = cluster.par_iter().flat_map_iter(|manifest| {
            let node = filled(manifest);
            let schema = schema_of(manifest);
            judge
                .check(&Subject::new(&node, schema.as_deref()))
                .into_iter()
                .map(move |finding| (manifest, finding))
        });
        for (manifest, finding) in findings.collect::<Vec<_>>() {
            match finding {
                Finding::Refusal(mut fault, origin) => {
                    if manifest.key.id.is_secret() {
                        fault.hide_stray_key(manifest.node());
                    }
                    let held = "this manifest is held as it was last given; fix it with a patch, \
                         or end the wait";
                    let diagnostic =
                        verdict::place(own, &fault, manifest.node(), manifest.maker(resources));
                    diagnostics.push(
                        diagnostic
                            .labelled(origin, "the policy")
                            .maybe_hint(manifest.held.as_ref().map(|_| held.to_owned())),
                    );
                }
                Finding::Doubt(doubt) => doubts.entry(doubt).or_default().push(manifest),
            }
        }
    }
    diagnostics.extend(doubts.into_iter().map(|(doubt, manifests)| say_once(&doubt, manifests)));
    diagnostics
}

fn say_once(doubt: &Doubt, mut manifests: Vec<&Manifest>) -> Diagnostic {
    manifests.dedup_by(|a, b| std::ptr::eq(*a, *b));
    let which = match &manifests[..] {
        [first, rest @ ..] if !rest.is_empty() => {
            format!("{} and {}", first.key.id, count(rest.len(), "other manifest"))
        }
        only => only.iter().map(|manifest| manifest.key.id.to_string()).collect(),
    };
    let policy = quote(&doubt.policy);
    let what = doubt.depends_on;
    let (severity, message) = if doubt.is_broken {
        (
            Severity::Warning,
            format!("the policy {policy} refuses {which} if it applies, which depends on {what}"),
        )
    } else {
        (
            Severity::Note,
            format!(
                "the policy {policy} was not checked in full on {which}, since it depends on {what}"
            ),
        )
    };
    Diagnostic::new(severity, message).maybe_hint(doubt.hint.map(str::to_owned))
}
