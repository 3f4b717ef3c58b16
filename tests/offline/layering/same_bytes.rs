//! For seeded fleets: each cluster gets the bytes of the one-cluster project with its settings,
//! selected or not.

use fastrand::Rng;
use serde_json::{Map, json};

use super::*;

const IMAGE: &str = "registry.example.com:5000/web";
/// Each with the numbers of the clusters that it picks.
const SELECTORS: [(&str, &[usize]); 5] = [
    ("env=prod", &[1, 2]),
    ("!region", &[0]),
    ("region notin (us)", &[0, 1]),
    ("env=prod,region!=eu", &[2]),
    ("opless.dev/cluster in (dev,us)", &[0, 2]),
];
const LAYERS: [&str; 3] = ["first", "second", "third"];
const NAMES: [&str; 3] = ["dev", "eu", "us"];

/// What one cluster should come to.
#[derive(Clone, Default)]
struct Flat {
    settings: Map<String, Value>,
    values: Map<String, Value>,
    patches: Vec<Value>,
    resources: Vec<String>,
}

/// Random settings for the clusters numbered `to`, which are laid over `flat` too.
fn part(rng: &mut Rng, project: &Scratch, name: &str, to: &[usize], flat: &mut [Flat]) -> Value {
    let mut own = Flat::default();
    let number = rng.u32(2..99);
    own.values.extend(rng.bool().then(|| ("size".to_owned(), json!(number))));
    own.values.extend(rng.bool().then(|| ("domain".to_owned(), json!(name))));
    own.settings
        .extend(rng.bool().then(|| ("images".to_owned(), json!({IMAGE: format!("v{number}")}))));
    let namespace =
        (rng.u8(..4) == 0 && name != "org").then(|| ("namespace".to_owned(), json!(name)));
    // A layer's namespace is only for its own object.
    let is_layer = LAYERS.contains(&name);
    if !is_layer {
        own.settings.extend(namespace.clone());
    }
    let patch = match rng.u8(..3) {
        0 => json!({"target": {"kind": "Pod"}, "patch": {"metadata": {"labels": {"by": name}}}}),
        1 => json!({"target": {"kind": "Web"}, "patch": {"spec": {"text": name}}}),
        _ => json!({"target": {"kind": "ConfigMap", "name": "shop"}, "delete": true}),
    };
    let (selector, picked) = rng
        .choice(
            SELECTORS
                .iter()
                .filter(|(_, picked)| picked.iter().any(|it| to.contains(it)))
                .collect::<Vec<_>>(),
        )
        .unwrap();
    let object = if rng.bool() {
        web(name, "MARK")
    } else {
        format!(
            "{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: {name}, annotations: \
             {{a: b, MARK}}}}}}"
        )
    };
    project.write(
        format!("apps/{name}.yaml"),
        object.replace("MARK", &format!("opless.dev/clusters: '{selector}'")),
    );
    let mut plain = crate::support::objects(&object.replace("MARK", "")).remove(0);
    if is_layer && namespace.is_some() {
        plain["metadata"]["namespace"] = json!(name);
    }
    project.write(format!("plain/{name}.yaml"), plain.to_string());
    for index in to {
        let flat = &mut flat[*index];
        flat.values.extend(own.values.clone());
        flat.settings.extend(own.settings.clone());
        flat.patches.extend(picked.contains(index).then(|| patch.clone()));
        flat.resources.extend(picked.contains(index).then(|| format!("../plain/{name}.yaml")));
    }
    let mut document = json!({
        "values": {"web": own.values},
        "patches": [patch],
        "resources": [format!("apps/{name}.yaml")],
    });
    document["patches"][0]["target"]["clusters"] = json!(selector);
    document.as_object_mut().unwrap().extend(own.settings.into_iter().chain(namespace));
    document
}

fn as_project(mut document: Value) -> String {
    (document["apiVersion"], document["kind"]) = (json!("opless.dev/v1"), json!("Project"));
    document.to_string()
}

#[test]
fn a_fleet_renders_what_one_project_for_each_cluster_would() {
    for seed in 0..20 {
        let rng = &mut Rng::with_seed(seed);
        let project = fleet("");
        let mut flat = vec![Flat::default(); 3];
        project.write("org.yaml", as_project(part(rng, &project, "org", &[0, 1, 2], &mut flat)));
        let mut top = part(rng, &project, "own", &[0, 1, 2], &mut flat);
        top["resources"].as_array_mut().unwrap().push(json!("apps/shop.yaml"));
        (top["extends"], top["packs"], top["layers"]) =
            (json!(["org.yaml"]), json!(["pack"]), json!([]));
        for name in LAYERS {
            let (selector, picked) = rng.choice(SELECTORS).unwrap();
            project.write(
                format!("{name}.yaml"),
                as_project(part(rng, &project, name, picked, &mut flat)),
            );
            top["layers"]
                .as_array_mut()
                .unwrap()
                .push(json!({"path": format!("{name}.yaml"), "clusters": selector}));
        }
        let labels = [
            json!({"env": "dev"}),
            json!({"env": "prod", "region": "eu"}),
            json!({"env": "prod", "region": "us"}),
        ];
        for (index, name) in NAMES.into_iter().enumerate() {
            top["clusters"][name] =
                if rng.bool() { part(rng, &project, name, &[index], &mut flat) } else { json!({}) };
            top["clusters"][name]["labels"] = labels[index].clone();
        }
        project.write("opless.yaml", as_project(top));
        project.opless(&["render", "-o", "whole"]).success();

        for (name, mut flat) in NAMES.into_iter().zip(flat) {
            flat.resources.push("../apps/shop.yaml".to_owned());
            let mut one = json!({
                "cluster": name,
                "packs": ["../pack"],
                "values": {"web": flat.values},
                "patches": flat.patches,
                "resources": flat.resources,
            });
            one.as_object_mut().unwrap().extend(flat.settings);
            project.write(format!("one-{name}/opless.yaml"), as_project(one));
            project
                .opless(&["render", &format!("one-{name}"), "-o", &format!("one-{name}/out")])
                .success();
            project.opless(&["render", "--cluster", name, "-o", "selected"]).success();
            let read = |folder: &str| {
                let folder = project.path().join(folder).join(name);
                let text = |path: std::path::PathBuf| {
                    (
                        path.file_name().unwrap().to_owned(),
                        std::fs::read_to_string(folder.join(path)).unwrap(),
                    )
                };
                crate::support::files(&folder).into_iter().map(text).collect::<Vec<_>>()
            };
            assert!(read("whole").len() > 1);
            assert_eq!(read("whole"), read(&format!("one-{name}/out")), "seed {seed}, {name}");
            assert_eq!(read("whole"), read("selected"), "seed {seed}, {name}");
        }
    }
}
