//! The role that `observe` needs. It follows from the packs alone, so making it asks no cluster.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::Diagnostic;
use opless_data::node::Node;
use opless_data::source::Origin;
use opless_engine::project::Project;
use opless_engine::render::Prepared;
use opless_kubernetes::plural::guess_plural;
use opless_kubernetes::schema::{is_crd, table};
use serde_json::json;
use smol_str::SmolStr;

use super::facts;
use super::reach::PacksInUse;
use super::reader::Kind;

/// A ClusterRole that serves in each selected cluster, and a warning if it can list Secrets.
///
/// With `namespaces`, a Role in each, and a ClusterRole only for the observed kinds that have no
/// namespace.
pub fn roles(
    project: &Project,
    prepared: &Prepared,
    name: &str,
    namespaces: &[SmolStr],
) -> (Vec<Node>, Option<Diagnostic>) {
    let settings = &project.settings;
    let clusters = project.each().map(|own| own.name).chain(settings.only_selected());
    let clusters = clusters.filter(|cluster| settings.is_selected(cluster));
    let in_use = PacksInUse::new(project, prepared);
    let packs: Vec<_> = clusters.flat_map(|cluster| in_use.reach(cluster).packs).collect();
    let kinds: BTreeSet<Kind> = facts::masks(&packs).into_keys().collect();
    let role = |namespace: Option<&str>, identity: Option<&str>, wants: &dyn Fn(&Kind) -> bool| {
        let mut groups = BTreeMap::<&str, BTreeSet<String>>::new();
        for kind in kinds.iter().filter(|kind| wants(kind)) {
            groups.entry(&kind.group).or_default().insert(plural(project, kind));
        }
        let identity = identity.map(|name| {
            json!({
                "apiGroups": [""],
                "resources": ["namespaces"],
                "resourceNames": [name],
                "verbs": ["get"],
            })
        });
        let rules = groups.iter().map(|(group, plurals)| {
            json!({
                "apiGroups": [group],
                "resources": plurals,
                "verbs": ["list", "watch"],
            })
        });
        let mut role = json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": if namespace.is_some() { "Role" } else { "ClusterRole" },
            "metadata": {"name": name},
            "rules": identity.into_iter().chain(rules).collect::<Vec<_>>(),
        });
        namespace
            .into_iter()
            .for_each(|namespace| role["metadata"]["namespace"] = namespace.into());
        Node::from_json(&role, Origin::NONE)
    };
    let observes = || packs.iter().flat_map(|pack| &pack.observes).filter(|it| !it.external);
    let is_wide_fact = |kind: &Kind| {
        observes()
            .any(|it| Kind::new(&it.api_version, &it.kind) == *kind && it.namespaced == Some(false))
    };
    let has_namespaces = |kind: &Kind| {
        table::kind_in_group(&kind.group, &kind.name)
            .map_or(!is_wide_fact(kind), |it| it.namespaced)
    };
    let mut roles: Vec<Node> =
        namespaces.iter().map(|own| role(Some(own), Some(own), &has_namespaces)).collect();
    match namespaces {
        [] => roles.push(role(None, Some("kube-system"), &|_| true)),
        _ => roles
            .extend(Some(role(None, None, &is_wide_fact)).filter(|role| !role["rules"].is_empty())),
    }
    let warning = kinds.iter().any(Kind::is_secret).then(|| {
        Diagnostic::warning("this role can list Secrets, since a pack observes them").hint(
            "opless asks only for their metadata, but RBAC cannot grant that alone: guard \
                 the account well",
        )
    });
    (roles, warning)
}

/// From Kubernetes' own table or a CRD among the resources, or else by the convention that CRD
/// generators follow.
fn plural(project: &Project, kind: &Kind) -> String {
    let specs = project
        .each_with_units()
        .flat_map(|own| own.objects)
        .filter(|object| is_crd(object))
        .map(|crd| &crd["spec"]);
    let mut defining = specs.filter(|spec| {
        spec["group"].text() == kind.group && spec["names"]["kind"].text() == kind.name
    });
    let known = table::kind_in_group(&kind.group, &kind.name).map(|builtin| builtin.plural);
    let known = known.or_else(|| defining.next()?["names"]["plural"].as_str());
    known.map_or_else(|| guess_plural(&kind.name), str::to_owned)
}
