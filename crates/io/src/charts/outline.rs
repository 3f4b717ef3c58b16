//! What a chart's files say of it and of its subcharts, without running Helm.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use opless_data::diagnostic::{Diagnostic, quote};
use opless_data::node::Node;
use opless_data::source::{self, Origin};
use opless_data::{limits, yaml};
use opless_engine::chart::{ChartEntry, ChartSource, ChartVersion};
use regex::bytes::Regex;

use super::contents::{ChartContents, Room, unpack};
use super::schema::{self, united};

/// One chart's files, by path from its top.
type View<'a> = BTreeMap<&'a str, &'a [u8]>;

pub struct ChartOutline {
    pub version: ChartVersion,
    /// As written in `Chart.yaml`.
    pub dependencies: Vec<Node>,
    subcharts: Vec<ChartOutline>,
    /// The keys that its own defaults and schema have.
    own_values: Node,
    /// Why Helm cannot use its own schema in a render. It completes a sentence about that file.
    schema_fault: Option<String>,
    /// Whether a template of it, or of a subchart, may ask for the time.
    pub(super) reads_clock: bool,
}

impl ChartOutline {
    /// The error completes "cannot use the chart: ".
    pub fn new(contents: &ChartContents) -> Result<ChartOutline, String> {
        let view = contents.files.iter().map(|(path, bytes)| (path.as_str(), bytes.as_slice()));
        ChartOutline::of_files(&view.collect(), 0, &mut Room::default())
    }

    fn of_files(files: &View, depth: usize, room: &mut Room) -> Result<ChartOutline, String> {
        if depth > limits::CHART_DEPTH {
            return Err(format!("its subcharts are more than {} deep", limits::CHART_DEPTH));
        }
        let about = document(files, "Chart.yaml")?.ok_or("it has no Chart.yaml")?;
        let text = |key: &str| about[key].scalar_text().unwrap_or_default();
        let version = ChartVersion {
            name: text("name"),
            version: text("version"),
            app_version: text("appVersion"),
        };
        if version.name.is_empty() || version.version.is_empty() {
            return Err("its Chart.yaml lacks a `name` or a `version`".to_owned());
        }
        // Charts of Helm 2 list them in a file of their own.
        let requirements = document(files, "requirements.yaml")?;
        let dependencies = requirements.as_ref().unwrap_or(&about)["dependencies"].items().to_vec();
        let schema = schema::read(files.get("values.schema.json").copied());
        let own_keys = schema.as_ref().map(schema::keys).unwrap_or_default();
        // Helm judges the defaults. Here they only serve to find slips.
        let defaults = document(files, "values.yaml").ok().flatten().unwrap_or_default();
        let subcharts = subcharts(files, depth, room)?;
        let mut own = files.iter().filter(|(path, _)| !path.starts_with("charts/"));
        Ok(ChartOutline {
            version,
            dependencies,
            own_values: united(&own_keys, &defaults),
            schema_fault: schema.map_or_else(Some, |schema| schema::need_of_network(&schema)),
            reads_clock: own.any(|(_, bytes)| may_read_clock(bytes))
                || subcharts.iter().any(|it| it.reads_clock),
            subcharts,
        })
    }

    /// An error if Helm could not render it with no network. `entry` names it.
    pub fn require_usable(&self, entry: &ChartEntry) -> Result<(), Diagnostic> {
        let title = &self.version;
        if let Some(name) = self.missing_subchart() {
            let hint = match entry.source {
                ChartSource::Local(_) => {
                    "run `helm dependency build` on it, and commit its charts/"
                }
                ChartSource::Published(_) => "it was published without it: take another version",
            };
            let message = format!("the chart {title} lacks its subchart {}", quote(name));
            return Err(Diagnostic::error(message).at(entry.origin).hint(hint));
        }
        match self.first_schema_fault() {
            Some((chart, fault)) if !entry.skips_schema => {
                let message = format!("{chart}/values.schema.json {fault}");
                let hint = "add `skipSchema: true` to this entry; no schema then checks its values";
                Err(Diagnostic::error(message).at(entry.origin).hint(hint))
            }
            _ => Ok(()),
        }
    }

    /// As in Helm, only its own count, and not those of its subcharts.
    pub fn missing_subchart(&self) -> Option<&str> {
        let mut names = self.dependencies.iter().map(|it| it["name"].text());
        names.find(|name| self.subcharts.iter().all(|it| it.version.name != *name))
    }

    /// With the name of the chart that has it.
    fn first_schema_fault(&self) -> Option<(&str, &str)> {
        let own = self.schema_fault.as_deref().map(|it| (self.version.name.as_str(), it));
        own.or_else(|| self.subcharts.iter().find_map(ChartOutline::first_schema_fault))
    }

    /// Each subchart, after the key of its values.
    fn named_subcharts(&self) -> Vec<(&str, &ChartOutline)> {
        let mut named = Vec::new();
        for subchart in &self.subcharts {
            let name = subchart.version.name.as_str();
            let uses = self.dependencies.iter().filter(|it| it["name"].text() == name);
            let mut keys = BTreeSet::from_iter(uses.map(|it| it["alias"].as_str().unwrap_or(name)));
            keys.extend(keys.is_empty().then_some(name));
            named.extend(keys.into_iter().map(|key| (key, subchart)));
        }
        named
    }

    pub(super) fn known_values(&self) -> Node {
        let mut known = self.own_values.clone();
        for (key, subchart) in self.named_subcharts() {
            let theirs = subchart.known_values();
            known.set("global", united(&theirs["global"], &known["global"]));
            known.set(key, united(&theirs, &known[key]));
        }
        known
    }

    /// The keys that lead to the values of the subchart which Helm calls `name`.
    pub(super) fn path_to(&self, name: &str) -> Option<Vec<String>> {
        let named = self.named_subcharts();
        let own = named.iter().find(|(key, _)| *key == name).map(|_| vec![name.to_owned()]);
        own.or_else(|| {
            let below = |(key, subchart): &(&str, &ChartOutline)| {
                Some([vec![(*key).to_owned()], subchart.path_to(name)?].concat())
            };
            named.iter().find_map(below)
        })
    }
}

/// `None` if there is no such file.
fn document(files: &View, path: &str) -> Result<Option<Node>, String> {
    let Some(bytes) = files.get(path) else { return Ok(None) };
    let text = source::decode(bytes.to_vec()).map_err(|why| format!("{path}: {why}"))?;
    let documents = yaml::read_leniently(&text, Origin::NONE);
    let documents = documents.map_err(|error| format!("{path}: {}", error.message))?;
    Ok(Some(documents.into_iter().next().unwrap_or_default()))
}

/// The folders and archives in `charts/`. Helm passes over a name that starts with `_` or `.`.
fn subcharts(files: &View, depth: usize, room: &mut Room) -> Result<Vec<ChartOutline>, String> {
    let mut folders = BTreeMap::<&str, View>::new();
    let mut found = Vec::new();
    let in_subchart = |name: &str, why: String| format!("in charts/{name}, {why}");
    for (path, bytes) in files {
        match path.strip_prefix("charts/").map(|below| (below, below.split_once('/'))) {
            Some((below, _)) if below.starts_with(['_', '.']) => {}
            Some((_, Some((name, rest)))) => {
                _ = folders.entry(name).or_default().insert(rest, bytes)
            }
            Some((name, None)) if name.ends_with(".tgz") => {
                let unpacked = unpack(bytes, room).map_err(|why| in_subchart(name, why))?;
                let view = unpacked.iter().map(|(path, bytes)| (path.as_str(), bytes.as_slice()));
                let outline = ChartOutline::of_files(&view.collect(), depth + 1, room);
                found.push(outline.map_err(|why| in_subchart(name, why))?);
            }
            _ => {}
        }
    }
    for (name, view) in folders.iter().filter(|(_, view)| view.contains_key("Chart.yaml")) {
        let outline = ChartOutline::of_files(view, depth + 1, room);
        found.push(outline.map_err(|why| in_subchart(name, why))?);
    }
    Ok(found)
}

/// Whether an action in `text` names a function that can tell the time: `now`, or one that takes the
/// present for a date that is missing. Only then must the second run wait for the next second.
pub(super) fn may_read_clock(text: &[u8]) -> bool {
    const IN_ACTION: &str = r#"\{\{(?:"(?:[^"\\\n]|\\.)*"|`[^`]*`|[^}"`]|\}[^}])*"#;
    const FUNCTION: &str = r"\b(?:now|ago|date|date_in_zone|dateInZone|htmlDate\w*)\b";
    static CALL: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(&format!("(?-u){IN_ACTION}{FUNCTION}")).ok());
    CALL.as_ref().is_none_or(|call| call.is_match(text))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_an_action_can_read_the_clock() {
        for (text, expected) in [
            ("{{ now }}", true),
            (r#"{{ dateInZone "15:04:05" .Values.at "UTC" }}"#, true),
            (r#"{{ print "\"}}" `}}` now }}"#, true),
            ("# now {{ .Values.update }} up to date", false),
            (r#"{{ fail "it is now `b`" }} now"#, false),
        ] {
            assert_eq!(super::may_read_clock(text.as_bytes()), expected, "{text}");
        }
    }
}
