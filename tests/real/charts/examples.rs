//! The examples with charts do what their READMEs say.

use super::rendered;
use crate::registry::markdown::{Reader, page};
use crate::support::integrations::{edit, init, observe_dump, services};
use crate::support::{example, find};

#[test]
#[ignore = "needs helm"]
fn a_pack_passes_an_address_to_a_chart_and_holds_it_while_that_is_missing() {
    let project = example("chart-pack");
    for args in [&["test"][..], &["lint"], &["check", "--strict"]] {
        project.opless(args).success();
    }
    let url = |objects: &[_]| find(objects, "ConfigMap", "news")["data"]["URL"].clone();
    let before = rendered(&project);
    assert_eq!(url(&before), "http://203.0.113.20/");

    init(project.path());
    observe_dump(&project, ".", &services(&[("other", "203.0.113.1")]));
    assert_eq!(project.opless(&["render", "--locked"]).success().says("is held").objects(), before);
    assert!(
        project
            .read("opless-ledger/local.txt")
            .contains("copy opless.dev/ChartRelease/retail/news")
    );
    edit(&project, "opless.yaml", "packs:", "images: {registry.example.com/blog: '6.0'}\npacks:");
    assert!(project.opless(&["render"]).success().stdout.contains("blog:6.0"));

    observe_dump(&project, ".", &services(&[("news", "203.0.113.21")]));
    assert_eq!(url(&rendered(&project)), "http://203.0.113.21/");
}

#[test]
#[ignore = "needs helm"]
fn a_chart_is_upgraded_in_dev_and_then_in_prod() {
    let mut reader = Reader::default();
    reader.scratch.copy("examples/chart-upgrade", "examples/chart-upgrade");
    reader.follow(&page("examples/chart-upgrade/README.md"));
    reader.scratch.opless(&["check", "--strict", "upgrade"]).success();
    let prod = reader.scratch.opless(&["render", "upgrade", "--cluster", "prod"]).success().stdout;
    assert!(prod.contains("cache:7.4") && prod.contains("replicas: 3"), "{prod}");
}
