//! The library renders what the command does.

use super::site::{self, SHOP};
use crate::support::Scratch;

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
    assert_eq!(
        (rendered.yaml("local"), rendered.json("local")),
        (printed.stdout.clone(), printed.objects())
    );

    project.write("shop.yaml", format!("{SHOP}  tier: tin\n"));
    let error = renderer.render().unwrap_err();
    assert!(error.to_string().contains("`spec.tier` cannot be `tin`"));
    let [fault] = error.diagnostics() else { panic!("{error}") };
    assert_eq!(
        (fault.severity, fault.line, fault.field.as_deref()),
        (opless::Severity::Error, Some(SHOP.lines().count() + 1), Some("spec.tier"))
    );
    assert!(fault.file.as_ref().unwrap().ends_with("shop.yaml"));
}

#[test]
fn a_recursive_template_is_an_error_on_a_small_stack() {
    let project = Scratch::new();
    let kinds = "kinds: [{group: a.example, kind: Loop, versions: [v1], schema: s.yaml, templates: \
         [t.j2]}]";
    let template =
        "{% macro m(n) %}{{ m(n - 1) if n else fragment('t.j2') }}{% endmacro %}a: {{ m(12) }}";
    project
        .write(
            "pack/pack.yaml",
            format!("apiVersion: opless.dev/v1\nkind: Pack\nname: a\n{kinds}\n"),
        )
        .write("pack/s.yaml", "type: object")
        .write("pack/t.j2", template)
        .write("loop.yaml", "{apiVersion: a.example/v1, kind: Loop, metadata: {name: a}}");
    let renderer = opless::Renderer::new(project.path().join("loop.yaml"))
        .pack(project.path().join("pack").to_str().unwrap());
    let thread = std::thread::Builder::new()
        .stack_size(256 << 10)
        .spawn(move || renderer.render().unwrap_err());
    let error = thread.unwrap().join().unwrap().to_string();
    assert!(error.contains("nested"), "{error}");
}
