//! Turns the position that a value carries into words: a template, an overlay, a patch, a default.

use std::collections::BTreeSet;
use std::fmt;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use opless_data::node::Node;
use opless_data::source::{Origin, Role, Sources};
use opless_engine::project::{Part, Project, UnitId};
use opless_engine::render::{Resource, main_source};
use opless_kubernetes::schema::Schema;
use rustc_hash::FxHashMap;

/// Why a field has its value.
pub struct Cause {
    pub origin: &'static str,
    /// `FILE:LINE`.
    pub at: Option<String>,
    /// For what a template inserted: the input that it came from.
    pub from: Option<(&'static str, String)>,
    /// The layer, extended project or cluster whose settings the value is from, such as `layer
    /// envs/prod`.
    pub part: Option<String>,
    pub is_secret: bool,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.origin)?;
        self.at.iter().try_for_each(|at| write!(f, " {at}"))?;
        self.from.iter().try_for_each(|(origin, at)| write!(f, ", from {origin} {at}"))?;
        self.part.iter().try_for_each(|part| write!(f, " ({part})"))
    }
}

pub struct Origins<'a> {
    sources: &'a Sources,
    project: &'a Project,
    resource: Option<&'a Resource>,
    /// The positions whose file alone does not say what they are.
    special: FxHashMap<Origin, &'static str>,
    /// For each position in the settings, the part of the project that has it.
    parts: FxHashMap<Origin, &'a Part>,
    /// Finds the resource's passwords and keys in a text. `None` if they are too many, so that any
    /// text may hold one.
    secrets: Option<AhoCorasick>,
}

impl<'a> Origins<'a> {
    pub fn new(
        project: &'a Project,
        cluster: &str,
        unit: UnitId,
        resource: Option<&'a Resource>,
    ) -> Origins<'a> {
        let (special, parts, mut secrets) = Default::default();
        for resource in resource.into_iter().flat_map(Resource::lineage) {
            find_secrets(&resource.node, &project.sources, &mut secrets);
        }
        let secrets = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(secrets)
            .ok();
        let mut origins =
            Origins { sources: &project.sources, project, resource, special, parts, secrets };
        for resource in resource.into_iter().flat_map(Resource::lineage) {
            let values = &project.packs[resource.pack].values;
            origins.mark_overlays(&resource.node, resource.schema.ty());
            origins.mark(values, "value");
        }
        for cluster in resource.iter().map(|resource| resource.cluster.as_str()).chain([cluster]) {
            let own = project.of(cluster).unit(unit).settings;
            origins.mark(&own.patches, "patch");
            origins.mark(&own.images, "image");
            let settings = &project.settings;
            let of_unit = settings.unit_parts_of(cluster).remove(&unit).unwrap_or_default();
            for part in
                settings.parts_of(cluster).into_iter().chain(of_unit).map(|it| &settings.parts[it])
            {
                each_origin(&part.document, &mut |origin| _ = origins.parts.insert(origin, part));
            }
        }
        origins.parts.remove(&Origin::NONE);
        origins.special.remove(&Origin::NONE);
        origins
    }

    fn mark(&mut self, node: &Node, name: &'static str) {
        each_origin(node, &mut |origin| _ = self.special.insert(origin, name));
    }

    fn mark_overlays(&mut self, node: &Node, ty: &Schema) {
        if ty.partial {
            return self.mark(node, "overlay");
        }
        let fields =
            node.entries().iter().filter_map(|entry| Some((&entry.node, ty.field(&entry.key)?)));
        let items = node.items().iter().filter_map(|item| Some((item, ty.items.as_ref()?)));
        fields.chain(items).for_each(|(child, ty)| self.mark_overlays(child, ty));
    }

    fn name(&self, origin: Origin) -> &'static str {
        self.special.get(&origin).copied().unwrap_or(match self.sources.role(origin) {
            None => "opless",
            Some(Role::Template) => "template",
            Some(Role::Chart) => "chart",
            Some(Role::Resource) => "resource",
            Some(Role::Project) => "project",
            Some(Role::Pack) => "default",
            Some(Role::Snapshot) => "observed",
            Some(Role::Output) => "held",
        })
    }

    pub fn cause(&self, leaf: &Node, is_held: bool) -> Cause {
        let all = self
            .resource
            .map(|resource| resource.sources_of(self.project, leaf))
            .unwrap_or_default();
        let inputs: Vec<&Node> = all
            .iter()
            .filter(|it| self.sources.role(it.origin).is_some_and(|role| role != Role::Template))
            .collect();
        let only = inputs
            .first()
            .map(|it| it.origin)
            .filter(|first| inputs.iter().all(|it| it.origin == *first));
        let from = main_source(leaf, inputs.into_iter()).or(only);
        Cause {
            origin: match self.name(leaf.origin) {
                "observed" if is_held => "held",
                name => name,
            },
            at: self.sources.describe(leaf.origin),
            from: from.and_then(|from| Some((self.name(from), self.sources.describe(from)?))),
            part: [leaf.origin]
                .into_iter()
                .chain(from)
                .find_map(|origin| title(self.parts.get(&origin)?)),
            is_secret: leaf.is_secret(self.sources)
                || self.secrets.as_ref().is_none_or(|secrets| secrets.is_match(leaf.text())),
        }
    }
}

fn find_secrets<'a>(node: &'a Node, sources: &Sources, found: &mut BTreeSet<&'a str>) {
    found.extend(node.as_str().filter(|text| !text.is_empty() && sources.is_secret(node.origin)));
    let children = node.entries().iter().map(|entry| &entry.node).chain(node.items());
    children.for_each(|child| find_secrets(child, sources, found));
}

fn each_origin(node: &Node, visit: &mut dyn FnMut(Origin)) {
    visit(node.origin);
    node.entries()
        .iter()
        .map(|entry| &entry.node)
        .chain(node.items())
        .for_each(|child| each_origin(child, visit));
}

/// `None` for the project's own settings.
fn title(part: &Part) -> Option<String> {
    match &part.cluster {
        Some(cluster) => Some(format!("cluster {cluster}")),
        None if part.name.is_empty() => None,
        None => Some(format!("{} {}", if part.is_layer { "layer" } else { "extends" }, part.name)),
    }
}
