//! What `promtool` makes of the configs and rules of the Prometheus pack.

use serde_json::Value;

use crate::support::integrations::document;
use crate::support::{Run, Scratch, cases, program};

/// Debian's promtool is 2.42, and is built without discovery in Kubernetes. So this takes out what
/// it cannot know. The test with pods loads a whole config.
fn for_debian(node: &mut Value) {
    match node {
        Value::Object(map) => {
            for key in ["kubernetes_sd_configs", "username_file", "scrape_config_files"] {
                map.remove(key);
            }
            map.values_mut().for_each(for_debian);
        }
        Value::Array(items) => items.iter_mut().for_each(for_debian),
        _ => {}
    }
}

#[test]
#[ignore = "needs real programs"]
fn promtool_accepts_the_config_and_the_rules_of_every_case() {
    let folder = Scratch::new();
    let mut checked = [0, 0];
    for case in cases::render("prometheus") {
        let maps = case.clusters.values().flatten().filter_map(|it| it["data"].as_object());
        for (name, text) in maps.flatten() {
            let text = text.as_str().unwrap();
            let mut promtool = program("promtool");
            if name == "prometheus.yaml" {
                let mut config = document(text);
                for_debian(&mut config);
                folder.write("file", config.to_string());
                promtool.args(["check", "config", "--syntax-only", "file"]);
                checked[0] += 1;
            } else {
                folder.write("file", text);
                promtool.args(["check", "rules", "file"]);
                checked[1] += 1;
            }
            Run::of(promtool.current_dir(folder.path())).success();
        }
    }
    assert!(checked[0] >= 5 && checked[1] >= 1, "{checked:?}");
}
