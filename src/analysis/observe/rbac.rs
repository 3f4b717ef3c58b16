//! The role that `observe` needs. It follows from the packs alone, so making it asks no cluster.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::reader::Kind;
use super::{facts, inventory};
use crate::data::diagnostic::Diagnostic;
use crate::data::node::Node;
use crate::data::source::Origin;
use crate::engine::project::Project;
use crate::engine::render::{self, Prepared};
use crate::kubernetes::schema::{is_crd, table};

/// A ClusterRole, and a warning if it can list Secrets.
pub fn role(project: &Project, prepared: &Prepared) -> (Node, Option<Diagnostic>) {
    let (packs, sources) = (super::packs_in_reach(project, prepared), super::sources(project, prepared));
    let before = render::before(&project.observed, Vec::new(), &|source| sources.contains(source));
    let rendered = inventory::rendered_kinds(&packs, before.keys().map(|(_, id)| id));
    let kinds: BTreeSet<Kind> = facts::masks(&packs).into_keys().chain(rendered.into_keys()).collect();

    let mut groups = BTreeMap::<&str, BTreeSet<String>>::new();
    for kind in &kinds {
        groups.entry(&kind.group).or_default().insert(plural(project, kind));
    }
    let identity =
        json!({"apiGroups": [""], "resources": ["namespaces"], "resourceNames": ["kube-system"], "verbs": ["get"]});
    let rules = groups
        .iter()
        .map(|(group, plurals)| json!({"apiGroups": [group], "resources": plurals, "verbs": ["list", "watch"]}));
    let role = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": {"name": "opless-observe"},
        "rules": std::iter::once(identity).chain(rules).collect::<Vec<_>>(),
    });
    let warning = kinds.iter().any(Kind::is_secret).then(|| {
        Diagnostic::warning("this role can list Secrets, since a pack observes or renders them")
            .hint("opless asks only for their metadata, but RBAC cannot grant that alone: guard the account well")
    });
    (Node::from_json(&role, Origin::NONE), warning)
}

/// From Kubernetes' own table or a CRD among the resources, or else by the convention that CRD generators follow.
fn plural(project: &Project, kind: &Kind) -> String {
    let specs = project.objects.iter().filter(|object| is_crd(object)).map(|crd| &crd["spec"]);
    let mut defining =
        specs.filter(|spec| spec["group"].text() == kind.group && spec["names"]["kind"].text() == kind.name);
    let known = table::kind_in_group(&kind.group, &kind.name).map(|builtin| builtin.plural);
    if let Some(plural) = known.or_else(|| defining.next()?["names"]["plural"].as_str()) {
        return plural.to_owned();
    }
    let name = kind.name.to_ascii_lowercase();
    match name.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'i', 'o', 'u'])) {
        Some(stem) => format!("{stem}ies"),
        None if ["s", "x", "z", "ch", "sh"].iter().any(|end| name.ends_with(end)) => name + "es",
        None => name + "s",
    }
}
