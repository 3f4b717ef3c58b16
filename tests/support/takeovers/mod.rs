//! Seeded take-overs on a real API server. One project takes over all the cases of a namespace, as
//! a user would: it keeps some changes with the printed patches, accepts others, and runs the script.

mod case;
mod sync;
pub mod verdict;

use std::collections::{BTreeMap, BTreeSet};

use opless_kubernetes::sync::applier::Applier;
use opless_kubernetes::sync::{COMPARE_OPTIONS, Tool, markers};
use serde_json::{Value, json};

pub use case::{Case, Maker};

use self::case::Generator;
use super::api::Api;
use super::cluster::{Cluster, list};
use super::{Run, Scratch};

const KINDS: [&str; 10] = [
    "apps/v1 DaemonSet",
    "apps/v1 Deployment",
    "apps/v1 StatefulSet",
    "autoscaling/v2 HorizontalPodAutoscaler",
    "batch/v1 Job",
    "networking.k8s.io/v1 NetworkPolicy",
    "v1 ConfigMap",
    "v1 ResourceQuota",
    "v1 Secret",
    "v1 Service",
];

/// By `KIND/NAME`.
pub type Objects = BTreeMap<String, Value>;

/// What the user does about a case's changes.
#[derive(PartialEq)]
enum Attitude {
    KeepsAll,
    AcceptsAll,
    AcceptsSome,
}

impl Attitude {
    fn of(case: usize) -> Attitude {
        match case % 3 {
            0 => Attitude::KeepsAll,
            1 => Attitude::AcceptsAll,
            _ => Attitude::AcceptsSome,
        }
    }
}

pub struct TakeOver<'a> {
    cluster: &'a Cluster,
    api: Api,
    namespace: &'a str,
    /// The project's `sync.tool`.
    tool: Option<Tool>,
    project: Scratch,
    pub cases: Vec<Case>,
    patches: Vec<Value>,
    /// The values of `--accept`.
    accepted: BTreeSet<String>,
}

impl<'a> TakeOver<'a> {
    /// The first `count` cases of `seed` whose manifests opless takes. Nothing is made yet.
    pub fn new(
        (cluster, api): (&'a Cluster, Api),
        namespace: &'a str,
        tool: Option<Tool>,
        (seed, count): (u64, usize),
    ) -> TakeOver<'a> {
        api.apply(
            &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}),
        );
        let mut generator = Generator::new(api, namespace, seed);
        let cases = (0..count + count / 8 + 3).map(|number| generator.case(number)).collect();
        let (project, patches, accepted) = (Scratch::new(), Vec::new(), BTreeSet::new());
        let mut all = TakeOver { cluster, api, namespace, tool, project, cases, patches, accepted };
        all.write_project();
        let report = all.project.opless(&["check", "--format", "json"]).json();
        let errors = items(&report["diagnostics"]).iter().filter(|it| it["severity"] == "error");
        let refused: BTreeSet<usize> = errors
            .map(|error| {
                text(&error["object"]).rsplit('/').next().and_then(Case::number_of).unwrap()
            })
            .collect();
        all.cases.retain(|case| !refused.contains(&case.number));
        assert!(all.cases.len() >= count, "{report}");
        all.cases.truncate(count);
        all.write_project();
        all
    }

    /// Makes the live objects, but for those of `left_out`, which the caller has made.
    pub fn make(&self, left_out: Option<Maker>) {
        for case in &self.cases {
            if Some(case.maker) != left_out {
                case.make(self.api);
            }
            case.edit(self.api);
        }
    }

    fn write_project(&self) {
        let manifests: Vec<Value> = self.cases.iter().flat_map(|it| it.manifests.clone()).collect();
        let mut file = json!({
            "apiVersion": "opless.dev/v1",
            "kind": "Project",
            "resources": ["all.json"],
            "patches": self.patches,
        });
        if let Some(tool) = self.tool {
            file["sync"] = json!({"tool": tool.key()});
        }
        self.project.write("opless.yaml", file.to_string()).write("all.json", list(&manifests));
    }

    fn adopt(&self, format: &str) -> Run {
        let flags = self.accepted.iter().flat_map(|argument| ["--accept", argument]);
        let args: Vec<&str> = ["adopt", "--format", format].into_iter().chain(flags).collect();
        let run = self.cluster.opless(self.project.path(), &args);
        assert!(run.code < 2, "{}", run.stderr);
        run
    }

    /// Each after the number of its case.
    fn hazards(&self) -> Vec<(usize, Value)> {
        let numbered = |hazard: &Value| {
            let release = text(&hazard["message"]).split(['.', '/']).nth(1);
            let name = hazard["object"]["name"].as_str().or(release);
            (name.and_then(Case::number_of).unwrap_or(usize::MAX), hazard.clone())
        };
        items(&self.adopt("json").json()["hazards"]).iter().map(numbered).collect()
    }

    /// Deals with the hazards until `adopt` exits with 0. A case that has some left is deleted.
    pub fn clear_hazards(&mut self) {
        for (number, hazard) in self.hazards() {
            self.decide(number, &hazard);
        }
        let printed: Value = serde_yaml::from_str(&self.adopt("patches").stdout).unwrap();
        self.patches = items(&printed["patches"]).to_vec();
        self.write_project();
        let hazards = self.hazards();
        // The cases' random names refer to nothing.
        for (_, missing) in hazards.iter().filter(|(_, hazard)| hazard["class"] == "missing") {
            self.accept(missing, |_| true);
        }
        let is_scripted = |it: &Value| it["byHand"].is_null() && items(&it["accept"]).is_empty();
        self.run_script(&hazards.iter().filter(|it| is_scripted(&it.1)).map(|it| it.0).collect());

        let left = self.hazards();
        for (number, hazard) in left.iter().filter(|it| Attitude::of(it.0) == Attitude::KeepsAll) {
            let is_secret = |(other, it): &(usize, Value)| {
                other == number && it["class"] == "change" && it.get("old").is_none()
            };
            assert!(
                left.iter().any(is_secret),
                "the patches leave {hazard}\n{}",
                self.show(*number)
            );
        }
        self.delete(&left.iter().map(|(number, _)| *number).collect());
        self.adopt("text").success();
    }

    fn decide(&mut self, number: usize, hazard: &Value) {
        // Most cases keep Helm's labels. To drop them takes the script, which is slow.
        if text(&hazard["field"]).starts_with("metadata.") && !number.is_multiple_of(4) {
            return;
        }
        match (text(&hazard["class"]), Attitude::of(number)) {
            ("owner", _) | (_, Attitude::AcceptsAll) => self.accept(hazard, |_| true),
            ("prune", Attitude::KeepsAll) => {
                let markers = Tool::ALL.map(markers::as_argument);
                let mut marks: BTreeMap<_, _> =
                    markers.iter().filter_map(|it| it.split_once('=')).collect();
                // Without it, the Application stays OutOfSync.
                marks.insert(COMPARE_OPTIONS, "IgnoreExtraneous");
                let name = format!("c{number}");
                let metadata =
                    json!({"name": name, "namespace": self.namespace, "annotations": marks});
                let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata});
                self.api.apply_as("keep", &secret);
            }
            (_, Attitude::AcceptsSome) => self.accept(hazard, |argument| {
                let field = argument.split_once(':').map_or("", |(_, field)| field);
                fastrand::Rng::with_seed((number + field.len()) as u64).bool()
            }),
            (_, Attitude::KeepsAll) => {}
        }
    }

    fn accept(&mut self, hazard: &Value, is_chosen: impl Fn(&str) -> bool) {
        let arguments = items(&hazard["accept"]).iter().map(text).filter(|it| is_chosen(it));
        self.accepted.extend(arguments.map(str::to_owned));
    }

    /// Runs its part for these cases. The others must be safe without it, and kubectl is slow.
    fn run_script(&self, cases: &BTreeSet<usize>) {
        let script = self.adopt("script").stdout;
        let mut parts = script.split("\nif object ");
        let start = parts.next().unwrap();
        let is_wanted = |part: &&str| {
            part.split('\'').nth(5).and_then(Case::number_of).is_some_and(|it| cases.contains(&it))
        };
        let parts: Vec<&str> = [start].into_iter().chain(parts.filter(is_wanted)).collect();
        self.project.write("take-over.sh", parts.join("\nif object "));
        Run::of(self.cluster.program("sh").arg(self.project.path().join("take-over.sh"))).success();
    }

    fn delete(&mut self, cases: &BTreeSet<usize>) {
        let is_among =
            |name: &Value| Case::number_of(text(name)).is_some_and(|it| cases.contains(&it));
        for object in self.live().iter().filter(|object| is_among(&object["metadata"]["name"])) {
            self.api.delete(&Api::kind_of(object), &Api::place_of(object));
        }
        self.cases.retain(|case| !cases.contains(&case.number));
        self.patches.retain(|patch| !is_among(&patch["target"]["name"]));
        self.write_project();
    }

    pub fn manifests(&self) -> Vec<Value> {
        self.project.opless(&["render"]).success().objects()
    }

    /// Syncs with the real kubectl, or with the requests that a tool makes.
    pub fn sync(&self, applier: Applier) {
        let manifests = self.manifests();
        let Some(tool) = applier.tool() else {
            let args = ["apply", "--server-side", "--force-conflicts", "-f", "-"];
            return drop(self.cluster.kubectl_with(&args, list(&manifests)).success());
        };
        for manifest in &manifests {
            if let Err(refusal) = sync::apply(self.api, manifest, tool) {
                let number = Case::number_of(text(&manifest["metadata"]["name"])).unwrap();
                panic!("{tool} fails: {refusal}\n{}", self.show(number));
            }
        }
        let rendered: BTreeSet<String> = manifests.iter().map(key).collect();
        for live in self.live() {
            if sync::prunes(&live, tool) && !rendered.contains(&key(&live)) {
                self.api.delete(&Api::kind_of(&live), &Api::place_of(&live));
            }
        }
    }

    fn live(&self) -> Vec<Value> {
        let of_kind = |kind: &'static str| {
            let (api_version, name) = kind.split_once(' ').unwrap();
            self.api.list(kind, self.namespace).into_iter().map(move |mut object| {
                object["apiVersion"] = api_version.into();
                object["kind"] = name.into();
                object
            })
        };
        KINDS.into_iter().flat_map(of_kind).collect()
    }

    pub fn objects(&self) -> Objects {
        self.live().iter().map(|live| (key(live), verdict::content(live))).collect()
    }

    /// Asserts that all that has happened since `before` was accepted, and gives the number of
    /// objects that it happened to.
    pub fn assert_only_accepted_changes(&self, before: &Objects) -> usize {
        let after = self.objects();
        let keys: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
        let changed =
            Vec::from_iter(keys.into_iter().filter(|it| before.get(*it) != after.get(*it)));
        let mut faults = String::new();
        for key in &changed {
            let object = key.replace('/', &format!("/{}/", self.namespace));
            let start = format!("{object}:");
            let fields =
                Vec::from_iter(self.accepted.iter().filter_map(|it| it.strip_prefix(&start)));
            let fault = match (before.get(*key), after.get(*key)) {
                (Some(old), Some(new)) => match verdict::unaccepted(old, new, &fields) {
                    patch if patch.is_empty() => continue,
                    patch => format!("changes by {}", json!(patch)),
                },
                _ if self.accepted.contains(&object) => continue,
                (None, _) => "is created".to_owned(),
                (_, None) => "is deleted".to_owned(),
            };
            let number = key.rsplit('/').next().and_then(Case::number_of).unwrap();
            faults += &format!("{object} {fault}\naccepted: {fields:?}\n{}\n", self.show(number));
        }
        assert!(faults.is_empty(), "{faults}");
        changed.len()
    }

    /// For the message of a test that fails.
    fn show(&self, number: usize) -> String {
        let Some(case) = self.cases.iter().find(|it| it.number == number) else {
            return String::new();
        };
        let is_own = |patch: &&Value| patch["target"]["name"] == format!("c{number}");
        format!(
            "{}/c{number}, made by {:?}\nfrom that to the manifests: {}\npatches: {}",
            self.namespace,
            case.maker,
            json!(verdict::operations(&json!(case.made), &json!(case.manifests))),
            json!(Vec::from_iter(self.patches.iter().filter(is_own))),
        )
    }
}

fn key(object: &Value) -> String {
    format!("{}/{}", text(&object["kind"]), text(&object["metadata"]["name"]))
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
