//! Says where each field of one object came from, and which facts its resource looked up. It shows
//! no secret.

mod facts;
mod origins;

use std::io::{self, Write};

use opless_data::diagnostic::{Diagnostic, nearest, quote};
use opless_data::node::{Node, Step};
use opless_data::passwords::HIDDEN;
use opless_data::yaml::outline::{self, Line, Order};
use opless_engine::chart::{self, ChartVersion};
use opless_engine::key::ObjectKey;
use opless_engine::project::{Project, UnitId};
use opless_engine::render::{ChartKey, Manifest, Rendering, Resource};
use opless_kubernetes::object::ObjectId;
use serde::ser::{Serialize, SerializeMap, SerializeSeq, Serializer};
use serde_json::{Value as Json, json};

use self::facts::Fact;
use self::origins::{Cause, Origins};
use crate::object_name::ObjectName;

/// Comments start no further right than this, unless their line is longer.
const COMMENT_COLUMN: usize = 56;

pub struct Explanation<'a> {
    project: &'a Project,
    rendering: &'a Rendering,
    id: &'a ObjectId,
    cluster: &'a str,
    node: &'a Node,
    /// `None` if the object is a resource.
    manifest: Option<&'a Manifest>,
    /// The index of the resource that it is, or was rendered from.
    resource: Option<usize>,
}

impl<'a> Explanation<'a> {
    /// The manifest that `wanted` names, or else the resource.
    pub fn find(
        project: &'a Project,
        rendering: &'a Rendering,
        wanted: &str,
    ) -> Result<Explanation<'a>, Diagnostic> {
        let name = ObjectName::parse(wanted)
            .map_err(|error| error.hint("for example, `opless explain . Deployment/shop`"))?;
        let is_wanted = |id: &ObjectId| name.matches(id);
        let of_manifest = |manifest: &'a Manifest| {
            let ObjectKey { cluster, id } = &manifest.key;
            let resource = manifest.resource();
            Explanation {
                project,
                rendering,
                id,
                cluster,
                node: manifest.node(),
                manifest: Some(manifest),
                resource,
            }
        };
        let of_resource =
            |(index, Resource { id, cluster, node, .. }): (usize, &'a Resource)| Explanation {
                project,
                rendering,
                id,
                cluster,
                node,
                manifest: None,
                resource: Some(index),
            };
        let mut found: Vec<_> = rendering
            .manifests
            .iter()
            .filter(|one| is_wanted(&one.key.id))
            .map(of_manifest)
            .collect();
        if found.is_empty() {
            found.extend(
                rendering
                    .resources
                    .iter()
                    .enumerate()
                    .filter(|(_, one)| is_wanted(&one.id))
                    .map(of_resource),
            );
        }
        if found.len() > 1
            && found.iter().any(|one| rendering.selection.clusters.contains(one.cluster))
        {
            found.retain(|one| rendering.selection.clusters.contains(one.cluster));
        }
        if found.len() > 1 {
            let some: Vec<_> = found
                .iter()
                .take(10)
                .map(|one| format!("{} in cluster {}", one.id, one.cluster))
                .collect();
            let error = Diagnostic::error(format!(
                "{} objects are {}: {}",
                found.len(),
                quote(wanted),
                some.join(", ")
            ));
            return Err(
                error.hint("write KIND/NAMESPACE/NAME or KIND.GROUP/NAME, or pass `--cluster`")
            );
        }
        found.pop().ok_or_else(|| not_found(rendering, wanted))
    }

    fn resource(&self) -> Option<&'a Resource> {
        self.resource.map(|index| &self.rendering.resources[index])
    }

    fn unit(&self) -> UnitId {
        let of_resource = self.resource().map(|resource| resource.unit);
        self.manifest.map(|manifest| manifest.unit).or(of_resource).unwrap_or_default()
    }

    /// `None` for the root.
    fn unit_name(&self) -> Option<&'a str> {
        Some(&self.project.settings.units.get(self.unit())?.name)
    }

    /// The resource whose template gave the object, which may be an inner one; or the resource
    /// itself.
    fn maker(&self) -> Option<&'a Resource> {
        self.manifest
            .and_then(|manifest| manifest.maker(&self.rendering.resources))
            .or(self.resource())
    }

    /// The chart of `resource`, if that is a ChartRelease.
    fn chart_of(&self, resource: &Resource) -> Option<&'a ChartVersion> {
        if !self.project.packs[resource.pack].is_for_charts() {
            return None;
        }
        self.rendering.charts.get(&ChartKey::of(resource, self.project))
    }

    fn chart_template(&self) -> Option<String> {
        chart::template_of(self.node, &self.project.sources)
    }

    /// The manifests of a resource that is being explained.
    fn manifests(&self) -> impl Iterator<Item = &'a Manifest> {
        self.rendering
            .manifests
            .iter()
            .filter(|other| self.manifest.is_none() && other.resource() == self.resource)
    }

    /// Each template of the resource that waits, and why.
    fn waits(&self) -> impl Iterator<Item = (&'a str, String)> {
        let own = self.rendering.waits.iter().filter(|wait| Some(wait.resource) == self.resource);
        own.map(|wait| (wait.run.template.as_str(), wait.describe()))
    }

    fn reports(&self) -> &'a [String] {
        self.resource().map_or(&[], Resource::reports)
    }

    fn facts(&self) -> Vec<Fact<'a>> {
        let own = self.rendering.lookups.iter().filter(|(index, _)| Some(*index) == self.resource);
        own.map(|(_, lookup)| Fact::new(self.project, lookup)).collect()
    }

    /// Visits each line, with a secret value replaced, and the cause of its value.
    fn each_line<E>(
        &self,
        mut visit: impl FnMut(Line, Option<Cause>) -> Result<(), E>,
    ) -> Result<(), E> {
        let origins = Origins::new(self.project, self.cluster, self.unit(), self.maker());
        let hidden = Node::from(HIDDEN);
        let is_held = self.manifest.is_some_and(|manifest| manifest.held.is_some());
        outline::each_line(self.node, Order::Sorted, &mut |mut line| {
            let cause = line.leaf.map(|leaf| origins.cause(leaf, is_held));
            let is_data = match line.path.0.first() {
                Some(Step::Key(key)) => key == "data" || key == "stringData",
                _ => false,
            };
            if cause
                .as_ref()
                .is_some_and(|cause| cause.is_secret || (is_data && self.id.is_secret()))
            {
                line.leaf = Some(&hidden);
            }
            visit(line, cause)
        })
    }

    /// The object as YAML, with all else in comments.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(self.heading().as_bytes())?;
        let mut width = 0;
        _ = self.each_line(|line, _| {
            width = line
                .text()
                .lines()
                .next()
                .map_or(0, |first| first.chars().count())
                .clamp(width, COMMENT_COLUMN);
            if width < COMMENT_COLUMN { Ok(()) } else { Err(()) }
        });
        self.each_line(|line, cause| {
            let text = line.text();
            match (text.split_once('\n'), cause) {
                (Some((first, rest)), Some(cause)) => {
                    write!(out, "{first:width$}  # {cause}\n{rest}")
                }
                _ => out.write_all(text.as_bytes()),
            }
        })?;
        out.write_all(self.sections().as_bytes())
    }

    fn heading(&self) -> String {
        let unit = self.unit_name().map(|name| format!(", unit {name}")).unwrap_or_default();
        let mut out = format!("# {} in cluster {}{unit}\n", self.id, self.cluster);
        let entry = self.manifest.and_then(|it| self.rendering.settlement.ledger.entry(&it.key));
        match (self.manifest, self.maker()) {
            (None, _) => out += "# a resource, with its patches and defaults\n",
            (Some(_), None) if entry.is_some_and(|entry| entry.synced_cluster().is_some()) => {
                out += "# generated by opless, to sync a unit\n";
            }
            (Some(_), None) => out += "# passes through: no pack expands it\n",
            (Some(_), Some(resource)) => {
                for (level, resource) in resource.chain().into_iter().enumerate() {
                    let way = if level == 0 { "rendered from" } else { "through" };
                    let giver = match self.chart_of(resource) {
                        Some(chart) => format!("chart {chart}"),
                        None => format!("pack {}", self.project.packs[resource.pack].title()),
                    };
                    out += &format!("# {way} {} by the {giver}\n", resource.id);
                }
                out.extend(
                    self.chart_template().map(|path| format!("# from its template {path}\n")),
                );
            }
        }
        out.extend(
            self.manifest
                .and_then(|manifest| manifest.held.as_ref())
                .map(|held| format!("# held from {}\n", held.from.describe())),
        );
        out
    }

    fn sections(&self) -> String {
        let facts = self.facts();
        let mut out = String::new();
        let mut section = |heading: String, items: Vec<String>| {
            if !items.is_empty() {
                out += &format!("# {heading}:\n");
                out.extend(
                    items.iter().flat_map(|item| item.lines()).map(|line| format!("#   {line}\n")),
                );
            }
        };
        let owner = self.resource().map_or(self.id, |resource| &resource.id);
        section(
            format!("{owner} renders"),
            self.manifests()
                .map(|one| format!("{} in cluster {}", one.key.id, one.key.cluster))
                .collect(),
        );
        section(
            format!("{owner} waits"),
            self.waits().map(|(template, why)| format!("{template}: {why}")).collect(),
        );
        section(format!("the status of {owner}"), self.reports().to_vec());
        section(
            format!("{owner} looked up"),
            facts.iter().map(|fact| fact.text(&self.project.sources)).collect(),
        );
        out
    }

    /// All of the JSON form but its `fields`.
    fn summary(&self) -> Json {
        let facts = self.facts();
        let level = |resource: &Resource| {
            let pack = &self.project.packs[resource.pack];
            match self.chart_of(resource) {
                Some(chart) => json!({
                    "resource": resource.id.key(),
                    "chart": *chart.name,
                    "version": *chart.version,
                    "template": self.chart_template(),
                }),
                None => json!({
                    "resource": resource.id.key(),
                    "pack": *pack.name,
                    "version": pack.release.version.as_ref().map(ToString::to_string),
                }),
            }
        };
        let chain = self.maker().into_iter().flat_map(Resource::chain);
        let held = self.manifest.and_then(|manifest| manifest.held.as_ref());
        let manifest =
            |one: &Manifest| json!({"object": one.key.id.key(), "cluster": *one.key.cluster});
        let waits =
            self.waits().map(|(template, why)| json!({"template": template, "reason": why}));
        let mut json = json!({
            "object": self.id.key(),
            "chain": chain.map(level).collect::<Json>(),
            "cluster": self.cluster,
            "resource": self.resource().map(|resource| resource.id.key()),
            "held": held.map(|held| held.from.describe()),
            "fields": null,
            "renders": self.manifests().map(manifest).collect::<Json>(),
            "waits": waits.collect::<Json>(),
            "lookups": facts.iter().map(|fact| fact.json(&self.project.sources)).collect::<Json>(),
        });
        if !self.reports().is_empty() {
            json["reports"] = json!(self.reports());
        }
        if self.project.has_units() {
            json["unit"] = json!(self.unit_name());
        }
        json
    }
}

/// The JSON form. Its fields are made as they are written.
impl Serialize for Explanation<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for (key, value) in self.summary().as_object().into_iter().flatten() {
            if key == "fields" {
                map.serialize_entry(key, &Fields(self))?
            } else {
                map.serialize_entry(key, value)?
            }
        }
        map.end()
    }
}

struct Fields<'a>(&'a Explanation<'a>);

impl Serialize for Fields<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        self.0.each_line(|line, cause| {
            let Some((leaf, cause)) = line.leaf.zip(cause) else { return Ok(()) };
            let from = cause.from.map(|(origin, at)| json!({"origin": origin, "at": at}));
            let mut field = json!({
                "path": line.path.to_string(),
                "value": leaf.to_json(),
                "origin": cause.origin,
                "at": cause.at,
                "from": from,
            });
            cause.part.into_iter().for_each(|part| field["part"] = part.into());
            list.serialize_element(&field)
        })?;
        list.end()
    }
}

fn not_found(rendering: &Rendering, wanted: &str) -> Diagnostic {
    let ids = rendering
        .manifests
        .iter()
        .map(|one| &one.key.id)
        .chain(rendering.resources.iter().map(|one| &one.id));
    let names: Vec<String> = ids.map(|id| format!("{}/{}", id.kind, id.name)).collect();
    let near = nearest(wanted, names.iter().map(String::as_str))
        .map(|near| format!("did you mean `{near}`?"));
    let error =
        Diagnostic::error(format!("the project has no manifest or resource {}", quote(wanted)))
            .hint(near.unwrap_or_else(|| "`opless status` lists them".to_owned()));
    let name = wanted.rsplit('/').next().unwrap_or(wanted);
    let waits = || {
        rendering.waits.iter().map(|wait| (&rendering.resources[wait.resource].id, &wait.reason))
    };
    let likely = waits().find(|(id, _)| name.contains(id.name.as_str())).or(waits().next());
    error.maybe_hint(
        likely.map(|(id, why)| format!("it may be yet to come, since {id} waits: {why}")),
    )
}
