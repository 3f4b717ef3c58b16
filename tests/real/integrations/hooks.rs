//! The shipped hooks, which the real pre-commit installs from a git repository of this source tree.

use crate::support::integrations::*;
use crate::support::{Run, Scratch, repo};
use std::path::Path;

/// A user's repository with the page's config, and what pre-commit needs beside it.
struct User {
    checkout: Scratch,
    /// `source`, the repository of hooks; and `home`, pre-commit's cache.
    around: Scratch,
}

impl User {
    /// `files` are the parts of this repository that the repository of hooks has.
    fn new(hook: &str, files: &[&str]) -> User {
        let checkout = project("apps/shop");
        let around = Scratch::new();
        for file in files {
            around.copy(file, Path::new("source").join(file));
        }
        let source = around.path().join("source");
        init(&source);
        sh(&source, "git tag v0.3.0");
        // `language: rust` runs `cargo install`. It is the real build, with no lock file, but
        // unoptimised.
        let flags = sharing_the_build(&around.path().join("target"), 18).join("' '");
        let cargo = format!(
            "#!/bin/sh\n[ $1 != install ] || set -- \"$@\" '{flags}'\nexec '{}' \"$@\"\n",
            env!("CARGO")
        );
        sh(around.write("bin/cargo", cargo).path(), "chmod +x bin/cargo");
        let config = Page::named("pre-commit")
            .yaml(".pre-commit-config.yaml")
            .replace("opless-render", hook);
        let url = format!("file://{}", source.display());
        checkout.write(
            ".pre-commit-config.yaml",
            config.replace("https://git.example.com/opless.git", &url),
        );
        append(&checkout, "apps/shop/opless.yaml", "output: rendered\n");
        checkout.opless(&["render", "apps/shop"]).success();
        init(checkout.path());
        let user = User { checkout, around };
        user.run(&Page::named("pre-commit").script()).success();
        user
    }

    fn run(&self, script: &str) -> Run {
        let mut shell = tool("sh", self.checkout.path());
        shell
            .env("PRE_COMMIT_HOME", self.around.path().join("home"))
            .env("AROUND", self.around.path());
        Run::of(
            outside_cargo(&mut shell).args(["-ec", &format!("PATH=$AROUND/bin:$PATH\n{script}")]),
        )
    }

    fn commit(&self) -> Run {
        self.run("git add -A; git commit -qm change")
    }
}

const HOOKS: &str = ".pre-commit-hooks.yaml";

#[test]
#[ignore = "needs real programs"]
fn the_check_hook_stops_a_stale_or_broken_commit() {
    let user = User::new("opless-check-system", &[HOOKS]);
    edit(&user.checkout, "apps/shop/resources/shop.yaml", "1.4.2", "2.0.0");
    user.commit().exits(1).says("+        image: registry.example.com/shop:2.0.0");
    user.run("git diff --quiet; opless render apps/shop").success();
    user.commit().success();

    append(&user.checkout, "apps/shop/resources/shop.yaml", "  replicas: many\n");
    user.commit().exits(1).says("spec.replicas");
}

#[test]
#[ignore = "needs real programs"]
fn the_render_hook_stops_a_commit_until_it_has_every_file() {
    let user = User::new("opless-render-system", &[HOOKS]);
    let file = "rendered/local/retail/configmap_banner.yaml";
    user.checkout.write("apps/shop/resources/banner.json", config_map("banner", "hi"));
    user.commit().exits(1).says(&format!("created apps/shop/{file}"));
    user.run("git commit -qam change")
        .exits(1)
        .says(&format!("git does not track apps/shop/{file}"));
    user.commit().success();

    // A commit that only deletes gives pre-commit no file names.
    user.run("git rm -q apps/shop/resources/banner.json").success();
    user.commit().exits(1).says("run `opless prune apps/shop`");
    user.run("opless prune apps/shop").success().says(&format!("removed apps/shop/{file}"));
    user.run("git commit -qam change; opless check apps/shop; git diff --quiet HEAD").success();
}

#[test]
#[ignore = "needs real programs"]
fn a_hook_builds_opless_from_source() {
    let parts =
        [HOOKS, "Cargo.toml", "Cargo.lock", "README.md", "crates", "examples", "src", "templates"];
    let user = User::new(
        "opless-render",
        &parts.into_iter().filter(|part| repo().join(part).exists()).collect::<Vec<_>>(),
    );
    user.run("\"$PRE_COMMIT_HOME\"/repo*/rustenv-*/bin/opless --version").success();
    edit(&user.checkout, "apps/shop/resources/shop.yaml", "1.4.2", "2.0.0");
    user.commit().exits(1).says("updated apps/shop/rendered/local/retail/deployment_shop.yaml");
    user.commit().success();
}
