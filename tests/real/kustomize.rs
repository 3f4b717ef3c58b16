//! An output folder against the real kustomize and Flux: they build exactly the stream's objects,
//! or else opless refuses to write it.

use std::path::PathBuf;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Run, Scratch, files, program, scalars};

const KEYS: &str = "example.com/a a b y on 1 1.10 0x1F 1_0 1e3 1-2 1.2.3 2fa true Null 2024-01-02 \
    2024-1-2 config.kubernetes.io/local-config config.kubernetes.io/origin \
    config.kubernetes.io/path config.kubernetes.io/index config.kubernetes.io/function \
    config.kubernetes.io/depends-on config.k8s.io/id config.k8s.io/owning-inventory \
    alpha.config.kubernetes.io/transformations internal.config.kubernetes.io/previousNames \
    internal.config.kubernetes.io/needsHashSuffix kustomize.config.k8s.io/needs-hash \
    kustomize.config.k8s.io/behavior";
const NAMES: &str = "a 1 1e3 true no null a.zip a.png con kustomization.yaml system:a A a,b é ~";
const NAMESPACES: &str = "default shop 1 no con 1e3";
const KINDS: &str = "Thing Thing Thing AllowList Kustomization Component";

fn pick(rng: &mut Rng, words: &'static str) -> &'static str {
    rng.choice(words.split(' ').collect::<Vec<_>>()).unwrap()
}

fn text(rng: &mut Rng) -> String {
    match rng.u8(..12) {
        0 => pick(rng, "true false False").to_owned(),
        1 => format!("{}{}\nb", pick(rng, "\t \n \n\t a"), scalars::string(rng)),
        _ => scalars::string(rng),
    }
}

/// `number` keeps it apart from the others.
fn object(rng: &mut Rng, number: usize) -> Value {
    let mut object = json!({
        "apiVersion": format!("g{number}.example.org/v1"),
        "kind": pick(rng, KINDS),
        "metadata": {"name": pick(rng, NAMES), "namespace": pick(rng, NAMESPACES)},
        "spec": {text(rng): [text(rng)], "number": rng.i64(..) >> rng.u8(..64)},
    });
    for _ in 0..rng.usize(..3) {
        let key = if rng.bool() { "example.com/text" } else { pick(rng, KEYS) };
        object["metadata"]["annotations"][key] = text(rng).into();
    }
    if rng.u8(..4) == 0 {
        object["metadata"]["labels"][pick(rng, KEYS)] = pick(rng, "a 1 true no 1e3").into();
    }
    if rng.u8(..30) == 0 {
        object["items"] = json!([]);
    }
    object
}

/// JSON that is YAML too.
fn ascii(object: &Value) -> String {
    let escape = |c: char| match c {
        ' '..='~' => c.to_string(),
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    object.to_string().chars().map(escape).collect()
}

/// The objects in `yaml` as kubectl reads them, in a fixed order.
fn as_read(yaml: &str) -> Vec<Value> {
    let args = ["patch", "--local", "-f", "-", "--type", "merge", "-p", "{}", "-o", "json"];
    let json = Run::with_stdin(program("kubectl").args(args), yaml).success().stdout;
    let mut objects: Vec<Value> =
        serde_json::Deserializer::from_str(&json).into_iter().map(Result::unwrap).collect();
    objects.sort_by_key(|object| object["apiVersion"].to_string());
    objects
}

/// Deletes the files that opless refuses until it refuses none, and counts them.
fn remove_refused(project: &Scratch) -> usize {
    let mut refused = 0;
    loop {
        let run = project.opless(&["check", "--format", "json"]);
        if run.code != 2 {
            return refused;
        }
        let before = refused;
        for error in run.json()["diagnostics"].as_array().unwrap() {
            let file = error["places"][0]["file"].as_str().unwrap_or_else(|| panic!("{error}"));
            refused += usize::from(std::fs::remove_file(project.path().join(file)).is_ok());
        }
        assert!(refused > before, "{run:?}");
    }
}

const PROJECT: &str =
    "{apiVersion: opless.dev/v1, kind: Project, packs: [], resources: [in], output: out}";

const SYNC: &str = "\
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: shop, namespace: flux-system}
spec: {interval: 10m, path: ./out/local, prune: true, sourceRef: {kind: GitRepository, name: a}}
";

#[test]
#[ignore = "needs real programs"]
fn the_folder_builds_into_the_objects_of_the_stream_or_is_refused() {
    const COUNT: usize = 600;
    let mut rng = Rng::with_seed(24);
    let project = Scratch::new();
    project.write("opless.yaml", PROJECT).write("sync.yaml", SYNC);
    for number in 0..COUNT {
        project.write(format!("in/{number}.yaml"), ascii(&object(&mut rng, number)));
    }
    let refused = remove_refused(&project);
    println!("opless refused {refused} of {COUNT} objects");
    assert!((COUNT / 10..COUNT * 2 / 3).contains(&refused), "{refused} were refused");

    project.opless(&["render"]).success();
    let stream = as_read(&project.opless(&["render", "-o", "-"]).success().stdout);
    // A file that is marked as local configuration is no resource.
    let is_local = |file: &PathBuf| project.read(file).contains(r#"local-config":"true""#);
    let resources = files(project.path().join("in")).iter().filter(|it| !is_local(it)).count();
    assert_eq!(stream.len(), resources);
    let build = |name: &str, args: &str| {
        let run = Run::of(program(name).current_dir(project.path()).args(args.split(' ')));
        let built = as_read(&run.success().stdout);
        assert_eq!(built.len(), stream.len(), "{name}");
        built
    };
    for (built, printed) in build("kustomize", "build out/local").iter().zip(&stream) {
        assert_eq!(built, printed);
    }
    let args = "build kustomization shop --path out/local --kustomization-file sync.yaml --dry-run";
    for (built, printed) in build("flux", args).iter().zip(&stream) {
        // Flux adds labels of its own.
        assert_eq!(built["metadata"]["annotations"], printed["metadata"]["annotations"]);
        assert_eq!(built["spec"], printed["spec"]);
    }
}
