//! Starts a pack from a CustomResourceDefinition, which becomes its schema.

use opless_data::diagnostic::{Diagnostic, Diagnostics, quote, suggest};
use opless_data::node::Node;
use opless_data::yaml::{self, outline};
use opless_engine::pack::MANIFEST;
use opless_kubernetes::object::{self, group_of};
use opless_kubernetes::schema::{Crd, KindSchema, is_crd};

use super::{ChosenNames, NO_FACTS, PackFile, Scaffold, Texts, file_stem, resource_file, sample};

/// `documents` hold the CRD, and perhaps a resource of its kind to start with.
pub fn from_crd(documents: &[Node], names: &ChosenNames) -> Result<Scaffold, Diagnostics> {
    let mut document = choose(documents, names)?.clone();
    object::strip_server_fields(&mut document);
    let crd = Crd(&document);
    let group = crd.group();
    let kind = crd.kind();
    let stored = document["spec"]["versions"]
        .items()
        .iter()
        .find(|version| version["storage"].as_bool() == Some(true));
    let served = crd
        .versions()
        .find(|(name, _)| stored.is_some_and(|stored| stored["name"].text() == *name));
    let Some((version, written)) = served.or(crd.versions().last()) else {
        return Err(Diagnostic::error("this CRD serves no version").at(document.origin).into());
    };
    let schema = KindSchema::strict(written, written, crd.namespaced())?;

    let is_example = |other: &&Node| {
        other["kind"].text() == kind && group_of(other["apiVersion"].text()) == group
    };
    let (mut resource, fault) = match documents.iter().find(is_example) {
        Some(example) => (example.clone(), None),
        None => {
            let (resource, fault) = sample::resource(head(&crd, version, &schema, names), &schema);
            (resource, fault.map(|fault| fault.message()))
        }
    };
    object::strip_server_fields(&mut resource);

    let pack_name = file_stem(kind);
    let pack_file = PackFile {
        group,
        kind,
        versions: crd.versions().map(|(name, _)| name).collect(),
        schema: "crd.yaml",
        templates: vec!["configmap.yaml.j2".to_owned()],
        renders: vec!["{apiVersion: v1, kind: ConfigMap}".to_owned()],
    };
    let pack = [
        (MANIFEST, pack_file.text(&pack_name)),
        ("crd.yaml", yaml::to_string(&document)),
        ("configmap.yaml.j2", include_str!("starter/placeholder.yaml.j2").to_owned()),
    ];
    let file = resource_file(resource["metadata"]["name"].text());
    let text = outline::as_written(&resource);
    let (resources, draft) = match fault {
        None => (Texts::from([(file, text)]), Texts::new()),
        Some(_) => (Texts::new(), Texts::from([(format!("{file}.draft"), text)])),
    };
    let warning = fault.map(|why| {
        Diagnostic::warning(format!(
            "opless cannot make up a {kind} that a server is sure to accept: {why}"
        ))
        .hint(
            "so the pack has no resource and no case yet; to have both, pass a resource \
                 with `--example FILE`",
        )
    });
    Ok(Scaffold {
        pack: pack.into_iter().map(|(file, text)| (file.to_owned(), text)).collect(),
        resources,
        draft,
        snapshot: NO_FACTS.to_owned(),
        case_snapshot: None,
        remarks: warning.into_iter().collect(),
        pack_name,
    })
}

/// The `apiVersion`, `kind` and `metadata` of a made-up resource.
fn head(crd: &Crd, version: &str, schema: &KindSchema, names: &ChosenNames) -> Node {
    let name = names.name.clone().unwrap_or_else(|| sample::name(schema));
    let mut metadata = Node::object([("name", name.as_str().into())]);
    if crd.namespaced()
        && let Some(namespace) = names.namespace.as_deref()
    {
        metadata.set("namespace", namespace.into());
    }
    let api_version = format!("{}/{version}", crd.group());
    Node::object([
        ("apiVersion", api_version.as_str().into()),
        ("kind", crd.kind().into()),
        ("metadata", metadata),
    ])
}

/// The only CRD among `documents` that the names allow.
fn choose<'a>(documents: &'a [Node], names: &ChosenNames) -> Result<&'a Node, Diagnostic> {
    let crds: Vec<Crd> = documents.iter().filter(|document| is_crd(document)).map(Crd).collect();
    let allows = |name: &Option<String>, own: &str| name.as_ref().is_none_or(|name| name == own);
    let chosen: Vec<&Crd> = crds
        .iter()
        .filter(|crd| allows(&names.kind, crd.kind()) && allows(&names.group, crd.group()))
        .collect();
    match chosen[..] {
        [only] => Ok(only.0),
        [] if crds.is_empty() => Err(Diagnostic::error(
            "the input holds no CustomResourceDefinition",
        )
        .hint("it must be of apiextensions.k8s.io/v1; for other objects, use `--from-manifests`")),
        [] => {
            let wanted = names.kind.as_deref().or(names.group.as_deref()).unwrap_or("");
            Err(Diagnostic::error(format!("the input holds no CRD of {}", quote(wanted)))
                .maybe_hint(suggest(wanted, crds.iter().map(Crd::kind))))
        }
        _ => {
            let kinds: Vec<String> =
                chosen.iter().map(|crd| format!("{} of {}", crd.kind(), crd.group())).collect();
            Err(Diagnostic::error(format!("the input holds several CRDs: {}", kinds.join(", ")))
                .hint("choose one with `--kind`, and if need be `--group`"))
        }
    }
}
