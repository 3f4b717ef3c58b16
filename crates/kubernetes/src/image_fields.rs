//! Finds the fields of an object that hold an image.

use opless_data::node::{FieldPath, Node, Step};

use crate::object::group_of;
use crate::rules::pod_of;
use crate::schema::{Schema, table};

/// The images of a pod template.
const IN_POD: [&[&str]; 4] = [
    &["spec", "initContainers", "image"],
    &["spec", "containers", "image"],
    &["spec", "ephemeralContainers", "image"],
    &["spec", "volumes", "image", "reference"],
];

/// A CRD repeats Kubernetes' types without their names, so they are known by their fields.
const CONTAINER: [&str; 4] = ["name", "image", "imagePullPolicy", "volumeMounts"];
const IMAGE_VOLUME: [&str; 2] = ["reference", "pullPolicy"];

pub struct ImageField {
    /// With each entry of a list by its index.
    pub path: FieldPath,
    pub image: Node,
    /// False if only the field's name says that it is an image.
    pub is_certain: bool,
}

/// The images of the containers and image volumes of `object`. In a custom resource, every other
/// field whose name has `image` in it is among them too, but is not certain.
pub fn find(object: &Node, schema: Option<&Schema>) -> Vec<ImageField> {
    if let Some(pod) = pod_of(object) {
        return in_pod(object, FieldPath::find(object, pod).unwrap_or_default());
    }
    let group = group_of(object["apiVersion"].text());
    if table::kind_in_group(group, object["kind"].text()).is_some() {
        return Vec::new();
    }
    let mut search = Search::default();
    search.by_name(object, schema);
    // A custom workload keeps its pod template where a Deployment does.
    let usual = in_pod(object, FieldPath(keys(&["spec", "template"]).collect()));
    for field in &mut search.found {
        field.is_certain |= usual.iter().any(|other| other.path == field.path);
    }
    search.found
}

/// The strings at `path`. Where it names no entry of a list, it means each one.
pub fn at(object: &Node, path: &FieldPath) -> Vec<ImageField> {
    let mut search = Search::default();
    search.follow(object, &path.0);
    search.found
}

fn in_pod(object: &Node, pod: FieldPath) -> Vec<ImageField> {
    let path = |below: &[&str]| FieldPath(pod.0.iter().cloned().chain(keys(below)).collect());
    IN_POD.into_iter().flat_map(|below| at(object, &path(below))).collect()
}

fn keys(names: &[&str]) -> impl Iterator<Item = Step> {
    names.iter().map(|name| Step::Key((*name).into()))
}

#[derive(Default)]
struct Search {
    /// The way to the node in hand.
    trail: Vec<Step>,
    found: Vec<ImageField>,
}

impl Search {
    fn under(&mut self, step: Step, work: impl FnOnce(&mut Search)) {
        self.trail.push(step);
        work(self);
        self.trail.pop();
    }

    fn take(&mut self, image: &Node, is_certain: bool) {
        if !image.text().is_empty() {
            let path = FieldPath(self.trail.clone());
            self.found.push(ImageField { path, image: image.clone(), is_certain });
        }
    }

    fn follow(&mut self, node: &Node, steps: &[Step]) {
        for (index, item) in node.items().iter().enumerate() {
            let rest = match steps {
                [Step::Index(wanted), rest @ ..] if *wanted == index => rest,
                [Step::Named { key, value, .. }, rest @ ..]
                    if item[key.as_str()].scalar_text().as_ref() == Some(value) =>
                {
                    rest
                }
                [Step::Index(_) | Step::Named { .. }, ..] => continue,
                all => all,
            };
            self.under(Step::Index(index), |search| search.follow(item, rest));
        }
        match steps {
            [] => self.take(node, true),
            [step @ Step::Key(key), rest @ ..] if node.has(key) => {
                self.under(step.clone(), |search| search.follow(&node[key.as_str()], rest));
            }
            _ => {}
        }
    }

    /// As under `sidecarImage`, `images` or `image.repository`. A bare word there may be a policy,
    /// or the name of a Secret.
    fn looks_like_an_image(&self, node: &Node) -> bool {
        let names_one = |step: &Step| match step {
            Step::Key(key) => key.contains("image") || key.contains("Image"),
            _ => false,
        };
        node.text().contains([':', '/', '@']) && self.trail.iter().rev().take(2).any(names_one)
    }

    fn by_name(&mut self, node: &Node, schema: Option<&Schema>) {
        if self.looks_like_an_image(node) {
            self.take(node, false);
        }
        let item_schema = schema.and_then(|schema| schema.items.as_deref());
        for (index, item) in node.items().iter().enumerate() {
            self.under(Step::Index(index), |search| search.by_name(item, item_schema));
        }
        let is_in_image = matches!(self.trail.last(), Some(Step::Key(key)) if key == "image");
        for entry in node.entries() {
            let value = &entry.node;
            self.under(Step::Key(entry.key.clone()), |search| match entry.key.as_str() {
                "metadata" | "labels" | "matchLabels" => {}
                "image" if value.as_str().is_some() => {
                    search.take(value, has_fields(schema, &CONTAINER));
                }
                "reference" if is_in_image => search.take(value, has_fields(schema, &IMAGE_VOLUME)),
                key => search.by_name(value, schema.and_then(|it| it.field(key)).map(|ty| &**ty)),
            });
        }
    }
}

fn has_fields(schema: Option<&Schema>, names: &[&str]) -> bool {
    schema.is_some_and(|schema| names.iter().all(|name| schema.property(name).is_some()))
}
