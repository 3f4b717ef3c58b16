//! Starts a pack from manifests, such as `helm template` prints. Its first resource renders those
//! same objects.
//!
//! The name, the namespace, images, replica counts and the version label become the resource's.
//! Helm's own labels go, and everything else stays as it was written.

use std::collections::BTreeMap;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::{Node, Step};
use opless_data::yaml::outline::{self, Line};
use opless_engine::pack::{MANIFEST, is_pack_name};
use opless_kubernetes::object::{self, ObjectId};
use opless_kubernetes::schema::{Registry, is_crd};
use opless_kubernetes::sync::hooks::HELM_HOOK;
use rustc_hash::{FxHashMap, FxHashSet};

use super::helm_marks::VERSION_LABEL;
use super::{
    ChosenNames, NO_FACTS, PackFile, Scaffold, Texts, checksums, file_stem, helm_marks,
    resource_file, scalar,
};

/// Keys below which a string that equals the name is a coincidence: the image `redis`, the port
/// `web`.
const NOT_NAMES: [&str; 10] = [
    "apiVersion",
    "args",
    "command",
    "data",
    "image",
    "kind",
    "mountPath",
    "port",
    "ports",
    "subPath",
];

/// `objects` are valid, and `registry` knows the CRDs among them.
pub fn from_manifests(
    objects: &[Node],
    registry: &Registry,
    names: &ChosenNames,
) -> Result<Scaffold, Diagnostics> {
    let mut remarks = Vec::new();
    // A second resource would render the shared ones a second time, so they stay plain manifests.
    let (mut shared, mut own): (Vec<_>, Vec<_>) =
        usable(objects, &mut remarks).into_iter().partition(is_shared);
    if own.is_empty() {
        remarks.push(
            Diagnostic::error("the input holds nothing to make a template of")
                .hint("for a CRD, use `--from-crd`"),
        );
        return Err(remarks);
    }
    remarks.extend(helm_marks::remove(own.iter_mut().chain(&mut shared)));
    remarks.extend(checksums::replace(&mut own));
    own.sort_by_key(ObjectId::of);
    shared.sort_by_key(ObjectId::of);

    let name = names.name.clone().unwrap_or_else(|| likely_name(&own));
    let stated =
        most_common(own.iter().filter_map(|object| object["metadata"]["namespace"].as_str()));
    let namespace = names.namespace.as_deref().or(stated);
    let mut templater = Templater::new(&name, namespace, &own);
    let mut pack = Texts::new();
    let mut renders = Vec::new();
    for object in &own {
        let text = pack.entry(format!("{}.yaml.j2", file_stem(object["kind"].text()))).or_default();
        *text += if text.is_empty() { "" } else { "---\n" };
        *text += &templater.template(object);
        if templater.named(object["metadata"]["name"].text()).is_none() {
            let id = ObjectId::of(object);
            remarks.push(Diagnostic::note(format!(
                "{id} keeps its name, so a second resource may collide with it"
            )));
        }
        add_to_renders(object, registry, &mut renders, &mut remarks);
    }
    if let Some(version) = templater.fields.get("version") {
        let note = Diagnostic::note(format!(
            "the label {VERSION_LABEL} is now `spec.version`, {}",
            version.quoted()
        ));
        remarks.push(note.hint("change it when you change the image"));
    }

    let group = names.group();
    let kind = names.kind.as_deref().unwrap_or("App");
    let pack_name = file_stem(kind);
    let templates = pack.keys().cloned().collect();
    let pack_file =
        PackFile { group, kind, versions: vec!["v1"], schema: "schema.yaml", templates, renders };
    pack.insert(MANIFEST.to_owned(), pack_file.text(&pack_name));
    pack.insert("schema.yaml".to_owned(), templater.schema());
    let mut resources = Texts::from([(resource_file(&name), templater.resource(group, kind))]);
    if !shared.is_empty() {
        let texts: Vec<String> = shared.iter().map(outline::as_written).collect();
        resources.insert(format!("{name}-shared.yaml"), texts.join("---\n"));
    }
    Ok(Scaffold {
        pack_name,
        pack,
        resources,
        draft: Texts::new(),
        snapshot: NO_FACTS.to_owned(),
        case_snapshot: None,
        remarks,
    })
}

/// The objects that belong in a project. Each that is left out gets a remark.
fn usable(objects: &[Node], remarks: &mut Diagnostics) -> Vec<Node> {
    let mut usable = Vec::new();
    for mut object in objects.iter().cloned() {
        object::strip_server_fields(&mut object);
        let id = ObjectId::of(&object);
        let annotations = &object["metadata"]["annotations"];
        let hook = annotations[HELM_HOOK].text();
        if annotations["config.kubernetes.io/local-config"].text() == "true" {
            remarks.push(Diagnostic::note(format!(
                "{id} is left out: it is marked as local configuration"
            )));
        } else if object::is_secret(&object) || object::is_encrypted(&object) {
            remarks.push(
                Diagnostic::warning(format!(
                    "{id} is left out, so that no template or snapshot holds its data"
                ))
                .hint(
                    "provide it another way before you sync with pruning on, such as an \
                         ExternalSecret",
                ),
            );
        } else if hook.starts_with("test") {
            remarks.push(Diagnostic::warning(format!("{id} is left out: it is a test of Helm's")));
        } else {
            if !hook.is_empty() && !is_shared(&object) {
                remarks.push(Diagnostic::warning(format!(
                    "{id} is a Helm hook, and opless renders it like any other"
                )));
            }
            usable.push(object);
        }
    }
    usable
}

/// Whether all resources of the new kind would need the same one.
fn is_shared(object: &Node) -> bool {
    let id = ObjectId::of(object);
    is_crd(object) || (id.group.is_empty() && id.kind == "Namespace")
}

/// Adds the object's kind to the entries of `renders`, unless it is there.
fn add_to_renders(
    object: &Node,
    registry: &Registry,
    renders: &mut Vec<String>,
    remarks: &mut Diagnostics,
) {
    let api_version = object["apiVersion"].text();
    let kind = object["kind"].text();
    let known = registry.get(api_version, kind).and_then(|schema| schema.namespaced);
    let has_namespace = object["metadata"].has("namespace");
    let is_namespaced = known.unwrap_or(has_namespace || !kind.starts_with("Cluster"));
    let scope = if known.is_none() && !is_namespaced { ", scope: Cluster" } else { "" };
    let entry = format!("{{apiVersion: {}, kind: {}{scope}}}", scalar(api_version), scalar(kind));
    if renders.contains(&entry) {
        return;
    }
    renders.push(entry);
    if known.is_none() && !has_namespace {
        let guess = if is_namespaced { "namespaced" } else { "cluster-wide" };
        remarks.push(Diagnostic::note(format!(
            "{kind} is taken to be {guess}; `scope` in pack.yaml says"
        )));
    }
}

/// Of equally common texts, the shortest.
fn most_common<'a>(texts: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for text in texts {
        *counts.entry(text).or_default() += 1;
    }
    counts
        .into_iter()
        .min_by_key(|(text, count)| (std::cmp::Reverse(*count), text.len()))
        .map(|(text, _)| text)
}

/// Helm's release, or else the longest start that the most objects' names have.
fn likely_name(objects: &[Node]) -> String {
    let labels = objects
        .iter()
        .filter_map(|object| object["metadata"]["labels"]["app.kubernetes.io/instance"].as_str());
    let release = most_common(labels.filter(|name| is_pack_name(name)));
    let mut counts = BTreeMap::<&str, usize>::new();
    for name in objects.iter().map(|object| object["metadata"]["name"].text()) {
        let starts = name.match_indices('-').map(|(at, _)| &name[..at]).chain([name]);
        starts
            .filter(|start| is_pack_name(start))
            .for_each(|start| *counts.entry(start).or_default() += 1);
    }
    let start = counts
        .into_iter()
        .max_by_key(|(start, count)| (*count, start.len()))
        .map(|(start, _)| start);
    release.or(start).unwrap_or("example").to_owned()
}

struct Templater<'a> {
    name: &'a str,
    namespace: Option<&'a str>,
    /// The names of all the objects.
    names: FxHashSet<&'a str>,
    /// Whether more than one object has `replicas`.
    has_several_counts: bool,
    selects_by_version: bool,
    /// The fields of the new kind's `spec`, with their values.
    fields: BTreeMap<String, Node>,
    /// Different values get the fields `image`, `image2` and so on. For each such name, the number
    /// of each value.
    numbers: FxHashMap<String, FxHashMap<Node, usize>>,
}

impl<'a> Templater<'a> {
    fn new(name: &'a str, namespace: Option<&'a str>, objects: &'a [Node]) -> Templater<'a> {
        Templater {
            name,
            namespace,
            names: objects.iter().map(|object| object["metadata"]["name"].text()).collect(),
            has_several_counts: objects
                .iter()
                .filter(|object| object["spec"].has("replicas"))
                .count()
                > 1,
            selects_by_version: objects
                .iter()
                .any(|object| helm_marks::selects_by(object, VERSION_LABEL, false)),
            fields: BTreeMap::new(),
            numbers: FxHashMap::default(),
        }
    }

    fn template(&mut self, object: &Node) -> String {
        let mut object = object.clone();
        if object["metadata"]["namespace"].as_str() == self.namespace {
            object.remove_at(&["metadata", "namespace"]);
        }
        object.remove_at(&["metadata", "labels", object::PACK_LABEL]);
        object.remove_at(&["metadata", "annotations", object::SOURCE_ANNOTATION]);
        object.remove_at(&["metadata", "annotations", opless_engine::render::THROUGH_ANNOTATION]);
        let line =
            |line: Line| match line.leaf.and_then(|leaf| self.expression(&object, &line, leaf)) {
                Some(expression) => format!("{} {expression}\n", literal(&line.head)),
                None => literal(&line.text()),
            };
        outline::written_with(&object, line)
    }

    /// What stands for `leaf` in the template, unless it stays as it is.
    fn expression(&mut self, object: &Node, line: &Line, leaf: &Node) -> Option<String> {
        let keys: Vec<&str> = (line.path.0.iter())
            .filter_map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None })
            .collect();
        match keys[..] {
            ["spec", "replicas"] if leaf.as_i64().is_some() => {
                let name = object["metadata"]["name"].text();
                let owner = name.strip_prefix(self.name).unwrap_or(name);
                Some(self.field(if self.has_several_counts { owner } else { "" }, "replicas", leaf))
            }
            [.., "containers" | "initContainers", "image"] if leaf.as_str().is_some() => {
                let owner = line.path.trail(object).into_iter().nth_back(1)?["name"].text();
                let is_first = self.fields.get("image").is_none_or(|image| image == leaf);
                let is_main = is_first && !keys.contains(&"initContainers");
                Some(self.field(if is_main { "" } else { owner }, "image", leaf))
            }
            [.., "labels", VERSION_LABEL]
                if !self.selects_by_version && !keys.contains(&"volumeClaimTemplates") =>
            {
                Some(self.field("", "version", leaf))
            }
            [.., "namespace"]
                if leaf.as_str().is_some()
                    && leaf.as_str() == self.namespace
                    && keys[0] != "data" =>
            {
                Some("{{ metadata.namespace }}".to_owned())
            }
            [.., "containers" | "initContainers" | "env", "name"] => None,
            _ if keys.iter().any(|key| NOT_NAMES.contains(key)) => None,
            _ => self.named(leaf.as_str()?),
        }
    }

    /// The resource's name, or the name of one of the objects that is made from it.
    fn named(&self, text: &str) -> Option<String> {
        let is_name = text == self.name || self.names.contains(text);
        let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-.:".contains(c))
            && !text.ends_with(':');
        let is_edge = |next: Option<char>| next.is_none_or(|c| !c.is_ascii_alphanumeric());
        let (before, after) = (text
            .match_indices(self.name)
            .map(|(at, _)| (&text[..at], &text[at + self.name.len()..])))
        .find(|(before, after)| {
            is_edge(before.chars().next_back()) && is_edge(after.chars().next())
        })?;
        (is_name && is_plain).then(|| format!("{before}{{{{ metadata.name }}}}{after}"))
    }

    /// A field such as `image` or `workerImage`, with a number if that is taken by another value.
    fn field(&mut self, owner: &str, what: &str, value: &Node) -> String {
        let words = owner
            .split(|c: char| !c.is_ascii_alphanumeric())
            .chain([what])
            .filter(|word| !word.is_empty());
        let words = words.skip_while(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        let capital = |word: &str| word[..1].to_ascii_uppercase() + &word[1..];
        let base: String = words
            .enumerate()
            .map(|(index, word)| if index == 0 { word.to_owned() } else { capital(word) })
            .collect();
        let numbers = self.numbers.entry(base.clone()).or_default();
        let next = numbers.len() + 1;
        let name = match *numbers.entry(value.clone()).or_insert(next) {
            1 => base,
            number => format!("{base}{number}"),
        };
        self.fields.insert(name.clone(), value.clone());
        format!("{{{{ spec.{name} }}}}")
    }

    fn schema(&self) -> String {
        let field = |(name, value): (&String, &Node)| {
            let rules =
                if value.as_str().is_some() { "type: string" } else { "type: integer, minimum: 0" };
            format!("\n      {name}: {{{rules}, default: {}}}", value.json_text())
        };
        let fields: String = if self.fields.is_empty() {
            " {}".into()
        } else {
            self.fields.iter().map(field).collect()
        };
        format!(
            "type: object\nproperties:\n  spec:\n    type: object\n    default: {{}}\n    \
             properties:{fields}\n"
        )
    }

    fn resource(&self, group: &str, kind: &str) -> String {
        let namespace = self.namespace.map(|namespace| ("namespace", namespace.into()));
        outline::as_written(&Node::object([
            ("apiVersion", format!("{group}/v1").as_str().into()),
            ("kind", kind.into()),
            ("metadata", Node::object([("name", self.name.into())].into_iter().chain(namespace))),
            ("spec", Node::object(self.fields.iter().map(|(name, value)| (name, value.clone())))),
        ]))
    }
}

/// `text` as template text that gives `text`: an alerting rule's `{{ $value }}` is no expression.
fn literal(text: &str) -> String {
    let mut out = String::new();
    let mut rest = text;
    while let Some(at) =
        rest.as_bytes().windows(2).position(|pair| matches!(pair, [b'{', b'{' | b'%' | b'#']))
    {
        out += &format!("{}{{{{ \"{}\" }}}}", &rest[..at], &rest[at..at + 2]);
        rest = &rest[at + 2..];
    }
    out + rest
}
