//! The files that `opless new` makes: a pack, and a project and a case around it.
//!
//! Each way to start gives a [`Scaffold`] in memory. Only `write` touches the disk, and it
//! overwrites nothing.

mod checksums;
mod crd;
mod helm_marks;
mod manifests;
mod sample;
mod write;

use std::collections::BTreeMap;

pub use crd::from_crd;
pub use manifests::from_manifests;
pub use write::{is_project, write};

use opless_data::diagnostic::{Diagnostic, Diagnostics, quote, suggest};
use opless_data::node::Node;
use opless_data::yaml;
use opless_engine::pack::{Builtin, MANIFEST, is_pack_name};

/// In a built-in pack: the resources that a copy of it starts with.
const EXAMPLE: &str = "example.yaml";
/// Beside it, if they render nothing without facts: a snapshot for the case.
const EXAMPLE_FACTS: &str = "example-observed.yaml";
const PROJECT: &str = include_str!("starter/opless.yaml");
const NO_FACTS: &str = include_str!("starter/no-facts.yaml");

/// Texts by relative path, with `/`.
type Texts = BTreeMap<String, String>;

/// What the user chose to call things. Each way to start has its own defaults.
#[derive(Default)]
pub struct ChosenNames {
    pub kind: Option<String>,
    pub group: Option<String>,
    /// Of the first resource.
    pub name: Option<String>,
    pub namespace: Option<String>,
}

pub struct Scaffold {
    pub pack_name: String,
    pack: Texts,
    /// By file name. With none, there is no case either.
    resources: Texts,
    /// A resource that is not valid yet, under a name that no render reads.
    draft: Texts,
    snapshot: String,
    /// Facts that would mislead a real project, so that only its case has them.
    case_snapshot: Option<String>,
    /// What the user should know about the result.
    pub remarks: Diagnostics,
}

impl ChosenNames {
    /// An error for each name that cannot be used. Those that pass are safe in YAML text and in
    /// file names.
    pub fn check(&self) -> Result<(), Diagnostics> {
        let is_kind = |kind: &str| {
            kind.starts_with(|c: char| c.is_ascii_uppercase())
                && kind.len() <= 63
                && kind.chars().all(|c| c.is_ascii_alphanumeric())
        };
        let is_group = |group: &str| group.contains('.') && group.split('.').all(is_pack_name);
        let refuse =
            |flag: &str, value: &Option<String>, is_sound: &dyn Fn(&str) -> bool, hint: &str| {
                let value = value.as_deref().filter(|value| !is_sound(value))?;
                Some(Diagnostic::error(format!("`--{flag}` cannot be {}", quote(value))).hint(hint))
            };
        const LABEL: &str = "use up to 63 lower-case letters, digits and dashes";
        let errors = [
            refuse(
                "kind",
                &self.kind,
                &is_kind,
                "use letters and digits, and start with a capital: `WebApp`",
            ),
            refuse(
                "group",
                &self.group,
                &is_group,
                "use a domain of yours, in lower case: `example.com`",
            ),
            refuse("name", &self.name, &is_pack_name, LABEL),
            refuse("namespace", &self.namespace, &is_pack_name, LABEL),
        ];
        let errors: Diagnostics = errors.into_iter().flatten().collect();
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    fn group(&self) -> &str {
        self.group.as_deref().unwrap_or("example.com")
    }
}

/// A small web server, which shows one of each thing that a pack can do.
pub fn starter(names: &ChosenNames) -> Scaffold {
    let kind = names.kind.as_deref().unwrap_or("WebApp");
    let name = names.name.as_deref().unwrap_or("shop");
    let pack_name = kind.to_ascii_lowercase();
    let blanks = [
        ("__PACK__", scalar(&pack_name)),
        ("__GROUP__", names.group().to_owned()),
        ("__KIND__", scalar(kind)),
        ("__NAME__", scalar(name)),
        ("__NAMESPACE__", scalar(names.namespace.as_deref().unwrap_or("retail"))),
    ];
    let fill = |text: &str| {
        blanks.iter().fold(text.to_owned(), |text, (blank, value)| text.replace(blank, value))
    };
    let pack = [
        (MANIFEST, include_str!("starter/pack.yaml")),
        ("schema.yaml", include_str!("starter/schema.yaml")),
        ("deployment.yaml.j2", include_str!("starter/deployment.yaml.j2")),
        ("labels.yaml.j2", include_str!("starter/labels.yaml.j2")),
        ("service.yaml.j2", include_str!("starter/service.yaml.j2")),
    ];
    Scaffold {
        pack: pack.into_iter().map(|(file, text)| (file.to_owned(), fill(text))).collect(),
        resources: [(resource_file(name), fill(include_str!("starter/resource.yaml")))].into(),
        snapshot: fill(include_str!("starter/observed.yaml")),
        case_snapshot: None,
        draft: Texts::new(),
        remarks: Vec::new(),
        pack_name,
    }
}

/// A copy of a built-in pack. It keeps its name, so that its manifests and values stay as they
/// were.
pub fn from_builtin(name: &str) -> Result<Scaffold, Diagnostic> {
    let builtin = Builtin::named(name.trim_start_matches("builtin:")).ok_or_else(|| {
        Diagnostic::error(format!("there is no built-in pack {}", quote(name)))
            .maybe_hint(suggest(name, Builtin::all().map(|pack| pack.name())))
    })?;
    let (resources, mut pack): (Texts, Texts) = builtin
        .files()
        .map(|(file, text)| (file.to_owned(), text.to_owned()))
        .partition(|(file, _)| file == EXAMPLE);
    Ok(Scaffold {
        pack_name: builtin.name().to_owned(),
        case_snapshot: pack.remove(EXAMPLE_FACTS),
        pack,
        resources,
        draft: Texts::new(),
        snapshot: NO_FACTS.to_owned(),
        remarks: Vec::new(),
    })
}

impl Scaffold {
    pub fn has_resource(&self) -> bool {
        !self.resources.is_empty()
    }

    /// The name of its case, and every file but that case's expected output.
    ///
    /// A project that exists gets only the pack and a case that stands alone: a made-up resource
    /// would be deployed.
    fn layout(&self, project_exists: bool) -> (String, Texts) {
        let name = &self.pack_name;
        let mut all = Texts::new();
        let case = if project_exists { name.clone() } else { "basic".to_owned() };
        let mut add = |folder: &str, texts: &Texts| {
            all.extend(
                texts
                    .iter()
                    .map(|(file, text)| (format!("{folder}{file}"), text.replace("\r\n", "\n"))),
            );
        };
        let snapshot = |text: &String| Texts::from([("observed.yaml".to_owned(), text.clone())]);
        let project = |text: String| Texts::from([("opless.yaml".to_owned(), text)]);
        let case_folder = format!("fixtures/{case}/");
        add(&format!("templates/{name}/"), &self.pack);
        if !self.resources.is_empty() {
            add(&case_folder, &self.resources);
            add(&case_folder, &snapshot(self.case_snapshot.as_ref().unwrap_or(&self.snapshot)));
        }
        if project_exists && !self.resources.is_empty() {
            let head = "apiVersion: opless.dev/v1\nkind: Project\nobserved: [observed.yaml]\n";
            add(&case_folder, &project(format!("{head}packs: [../../templates/{name}]\n")));
        } else if !project_exists {
            add("resources/", &self.resources);
            add("resources/", &self.draft);
            add("", &snapshot(&self.snapshot));
            add("", &project(PROJECT.to_owned()));
        }
        (case, all)
    }
}

/// `text` as a YAML string on one line.
fn scalar(text: &str) -> String {
    match yaml::to_string(&Node::from(text)).trim_end() {
        block if block.contains('\n') => Node::from(text).json_text(),
        line => line.to_owned(),
    }
}

/// The `pack.yaml` of a pack with one kind.
struct PackFile<'a> {
    group: &'a str,
    kind: &'a str,
    versions: Vec<&'a str>,
    schema: &'a str,
    templates: Vec<String>,
    /// Each entry as YAML text.
    renders: Vec<String>,
}

impl PackFile<'_> {
    fn text(&self, name: &str) -> String {
        let list = |indent: &str, items: &[String]| -> String {
            items.iter().map(|item| format!("{indent}- {item}\n")).collect()
        };
        format!(
            "apiVersion: opless.dev/v1\nkind: Pack\nname: {}\nkinds:\n  - group: {}\n    \
             kind: {}\n    versions: [{}]\n    schema: {}\n    templates:\n{}renders:\n{}",
            scalar(name),
            scalar(self.group),
            scalar(self.kind),
            self.versions.iter().map(|version| scalar(version)).collect::<Vec<_>>().join(", "),
            self.schema,
            list("      ", &self.templates),
            list("  ", &self.renders),
        )
    }
}

/// `text` as part of a file's name.
fn file_stem(text: &str) -> String {
    text.chars()
        .take(100)
        .map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' })
        .collect()
}

/// The file for the resource called `name`, which must not be taken for one of opless's own.
fn resource_file(name: &str) -> String {
    let stem = file_stem(name);
    let is_reserved = ["case", "observed", "opless"].contains(&stem.as_str());
    format!("{stem}{}.yaml", if is_reserved { "-resource" } else { "" })
}
