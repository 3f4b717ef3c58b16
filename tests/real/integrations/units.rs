//! The generated Kustomizations, built by the real `flux` command.

use crate::support::integrations::{append, sh, tool};
use crate::support::units::{build, is_sync_object, path_of};
use crate::support::{Run, example, files};

#[test]
#[ignore = "needs real programs"]
fn flux_builds_every_generated_kustomization() {
    let fleet = example("fleet");
    append(&fleet, "opless.yaml", "sync: {tool: flux, source: flux-system}\n");
    fleet.write("platform/empty/README.md", "").opless(&["render"]).success();
    let sorted = |mut objects: Vec<serde_json::Value>| {
        for object in &mut objects {
            // Flux adds its own.
            object["metadata"].as_object_mut().unwrap().remove("labels");
        }
        objects.sort_by_key(|object| (object["kind"].to_string(), object["metadata"].to_string()));
        objects
    };
    let mut built = 0;
    for file in files(fleet.path().join("rendered"))
        .iter()
        .filter(|it| it.to_string_lossy().contains("/flux-system/"))
    {
        let child = crate::support::objects(&fleet.read(file)).remove(0);
        assert!(is_sync_object(&child));
        let path = path_of(&child).unwrap();
        let mut flux = tool("flux", fleet.path());
        flux.args(["build", "kustomization", child["metadata"]["name"].as_str().unwrap()]);
        flux.args(["--dry-run", "--path", path, "--kustomization-file"]).arg(file);
        assert_eq!(
            sorted(Run::of(&mut flux).success().objects()),
            sorted(build(&fleet, path)),
            "{path}"
        );
        built += 1;
    }
    assert_eq!(built, 9 * 5 - 1);

    // With no source, the cluster's kustomization includes its units.
    let fleet = example("fleet");
    fleet
        .write("platform/empty/README.md", "")
        .opless(&["render", "--cluster", "dev-eu"])
        .success();
    let whole = sh(fleet.path(), "kustomize build rendered/dev-eu").objects();
    assert_eq!(sorted(whole), sorted(build(&fleet, "rendered/dev-eu")));
}
