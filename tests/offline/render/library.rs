//! The library renders what the command does.

use super::site::{self, SHOP};

#[test]
fn the_library_gives_the_commands_manifests_and_errors() {
    let project = site::project();
    let renderer = opless::Renderer::new(project.path()).set("site.tag=3");
    let rendered = renderer.render().unwrap();
    let printed = project.opless(&["render", "--set", "site.tag=3"]).success();
    assert_eq!(
        (rendered.clusters().collect::<Vec<_>>(), rendered.waits(), rendered.remarks()),
        (vec!["local"], false, "")
    );
    assert_eq!((rendered.yaml("local"), rendered.json("local")), (printed.stdout.clone(), printed.objects()));

    project.write("shop.yaml", format!("{SHOP}  tier: tin\n"));
    assert!(renderer.render().unwrap_err().to_string().contains("`spec.tier` cannot be `tin`"));
}
