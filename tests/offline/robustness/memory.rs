//! Input that stands for much more than its size is handled in little memory. A smaller cap
//! than 1 GiB lets smaller input show it.

use super::shop::{self, refused};
use crate::support::{Run, Scratch};

fn capped(mebibytes: usize, scratch: &Scratch, args: &[&str]) -> Run {
    Run::of(
        shop::after(&format!("ulimit -v {}", mebibytes << 10), scratch, args)
            .env("RAYON_NUM_THREADS", "2"),
    )
}

/// An object with `value` 400,000 times.
fn aliased(value: u8) -> String {
    let level = |n: usize, times| {
        format!("  a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); times].join(", "))
    };
    let levels = [10, 10, 10, 10, 3]
        .into_iter()
        .zip(1..)
        .map(|(times, n)| level(n, times))
        .collect::<String>();
    format!(
        "apiVersion: a.example/v1\nkind: Big\nmetadata: {{name: a, namespace: b}}\nspec:\n  \
         a0: &a0 {:?}\n{levels}",
        [value; 10]
    )
}

#[test]
fn explain_writes_out_aliases_line_by_line() {
    let run =
        capped(400, Scratch::new().write("a.yaml", aliased(1)), &["explain", "a.yaml", "Big/a"])
            .success();
    assert_eq!(
        run.stdout.lines().filter(|line| line.ends_with("# resource a.yaml:5")).count(),
        411_110
    );
}

/// The Service of the shop among more than 50,000 others, in more than 16 MiB, with `last` as the
/// last item.
fn large_dump(last: &str) -> String {
    let other = |number| {
        let metadata =
            format!("{{name: other-{number}, namespace: retail, uid: {}}}", "x".repeat(280));
        format!("- {{apiVersion: v1, kind: Service, metadata: {metadata}}}\n")
    };
    let own = shop::OBSERVED.trim_end().replace('\n', "\n  ");
    format!(
        "apiVersion: v1\nitems:\n- {own}\n{}- {last}\nkind: List\n",
        (0..50_001).map(other).collect::<String>()
    )
}

const BANNER: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: banner, namespace: \
     retail}, data: {text: old}}";

#[test]
fn a_large_dump_gives_what_a_small_one_does() {
    let [small, large] =
        [format!("{}---\n{BANNER}\n", shop::OBSERVED), large_dump(BANNER)].map(|dump| {
            let scratch = shop::project();
            scratch.write(".dump.yaml", dump);
            let run = |args: &[&str], status| capped(1024, &scratch, args).exits(status).stdout;
            let rendered = run(&["render", "--observed", ".dump.yaml"], 0);
            let drift = run(&["drift", "--from", ".dump.yaml"], 1);
            run(&["observe", "--from", ".dump.yaml"], 0);
            [rendered, drift, scratch.read("observed.yaml")]
        });
    assert_eq!(large, small);
    assert!(
        large[0] == shop::rendered()
            && large[1].contains("live \"old\"")
            && large[2].contains("192.0.2.7")
    );
}

#[test]
fn a_mistake_in_a_large_dump_has_its_line() {
    let twin = "{apiVersion: v1, kind: Service, metadata: {name: shop, namespace: retail}}";
    for (last, message) in
        [(twin, "two snapshots disagree on Service retail/shop"), ("{a: 1, a: 2}", "is repeated")]
    {
        let run = shop::project().write("observed.yaml", large_dump(last)).opless(&["render"]);
        refused(run, message).says("observed.yaml:50013:");
    }
}
