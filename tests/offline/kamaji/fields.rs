//! Every field of Kamaji's CRDs is rendered, knowingly has no effect, or is refused, as
//! `fields.txt` says.

use super::renderer;
use crate::support::cluster::list;
use crate::support::{Scratch, objects, repo};
use serde_json::{Value, json};
use std::fs;

/// Between them, these cases set every field.
const CASES: [&str; 6] = [
    "every-field",
    "every-other-field",
    "kine-mysql",
    "kine-postgresql",
    "inline-content",
    "without-effect",
];

/// `a.{b,c}` as `a.b` and `a.c`.
fn expand(pattern: &str) -> Vec<String> {
    let Some((before, rest)) = pattern.split_once('{') else { return vec![pattern.to_owned()] };
    let (choices, after) = rest.split_once('}').expect("a brace is closed");
    choices.split(',').flat_map(|choice| expand(&format!("{before}{choice}{after}"))).collect()
}

/// Sets each field at `path`, which passes through lists, to what `change` makes of it. Tells
/// whether there was one.
fn edit(value: &mut Value, path: &[&str], change: fn(&Value) -> Value) -> bool {
    match (value, path) {
        (Value::Null, _) => false,
        (value, []) => {
            *value = change(value);
            true
        }
        (Value::Array(items), _) => {
            items.iter_mut().map(|item| usize::from(edit(item, path, change))).sum::<usize>() > 0
        }
        (value, [key, rest @ ..]) => {
            value.get_mut(key).is_some_and(|child| edit(child, rest, change))
        }
    }
}

struct Case {
    dir: Scratch,
    resources: Vec<Value>,
    /// What the case renders as it stands.
    manifests: String,
}

impl Case {
    fn load(name: &str) -> Case {
        let dir = Scratch::new();
        let from = repo().join("fixtures/kamaji").join(name);
        let read = |file: &str| {
            objects(&fs::read_to_string(from.join(file)).expect("the case has this file"))
        };
        let mut project = read("opless.yaml").remove(0);
        let mut resources = read("resources.yaml");
        for store in &project["resources"].as_array().expect("it lists its files")[1..] {
            resources.extend(read(store.as_str().expect("it is a path")));
        }
        project["resources"] = json!(["resources.json"]);
        dir.copy(&from, ".").write("opless.yaml", project.to_string());
        let mut case = Case { dir, resources, manifests: String::new() };
        case.manifests = case.render(&case.resources).expect("the case renders");
        case
    }

    /// The manifests of all clusters, or the errors.
    fn render(&self, resources: &[Value]) -> Result<String, String> {
        self.dir.write("resources.json", list(resources));
        let rendered = renderer(&self.dir).render().map_err(|error| error.to_string())?;
        Ok(rendered.clusters().map(|cluster| rendered.yaml(cluster)).collect())
    }

    /// The resources with the field changed, if this case sets it.
    fn edited(&self, kind: &str, path: &str, change: fn(&Value) -> Value) -> Option<Vec<Value>> {
        let mut resources = self.resources.clone();
        let path = Vec::from_iter(path.split('.'));
        let mut found = false;
        for resource in resources.iter_mut().filter(|resource| resource["kind"] == kind) {
            found |= edit(&mut resource["spec"], &path, change);
        }
        found.then_some(resources)
    }
}

#[test]
fn every_upstream_field_is_rendered_ignored_or_refused() {
    let cases = CASES.map(Case::load);
    let mut kind = "";
    let mut checked = 0;
    for line in
        include_str!("fields.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        let (verdict, pattern) = line.split_once(' ').expect("a line has two words");
        let change: fn(&Value) -> Value = match verdict {
            "kind" => {
                kind = pattern;
                continue;
            }
            "rendered" => |_| Value::Null,
            "ignored" => |was| if was.is_string() { json!("b3RoZXI=") } else { Value::Null },
            "refused" => |_| json!(true),
            _ => panic!("unknown verdict in: {line}"),
        };
        for path in expand(pattern) {
            let mut edits =
                cases.iter().filter_map(|case| Some((case, case.edited(kind, &path, change)?)));
            let holds = edits.any(|(case, resources)| match case.render(&resources) {
                Ok(manifests) if manifests == case.manifests => verdict == "ignored",
                Err(error) if error.contains("only the operator") => verdict == "refused",
                _ => verdict == "rendered",
            });
            assert!(holds, "no case shows that spec.{path} of {kind} is {verdict}");
            checked += 1;
        }
    }
    assert!(checked > 180, "only {checked} fields were checked");
}
