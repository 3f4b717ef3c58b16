//! opless's YAML against the readers that matter: real kubectl and kustomize.

use crate::support::scalars::Echo;
use crate::support::{Run, Scratch, program};
use fastrand::Rng;
use serde_json::Value;

/// What kubectl reads in `text`, with no server.
fn kubectl(text: &str) -> Run {
    Run::with_stdin(
        program("kubectl")
            .args(["patch", "--local", "-f", "-", "--type", "merge", "-p", "{}", "-o", "json"]),
        text,
    )
}

fn values(json: &str) -> Vec<Value> {
    serde_json::Deserializer::from_str(json).into_iter().map(Result::unwrap).collect()
}

#[test]
#[ignore = "needs real programs"]
fn kubectl_reads_rendered_values_back_unchanged() {
    let echo = Echo::new(10, 1500, |_| true);
    let rendered = echo.project.opless(&["render"]).success().stdout;
    assert_same(&kubectl(&rendered).success().json()["spec"], &echo.expected);
}

#[test]
#[ignore = "needs real programs"]
fn kustomize_reads_the_output_folder_back_unchanged() {
    // No spelling gets these through kustomize, so opless refuses them.
    let is_lost = |c: char| matches!(c, '\u{7f}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}');
    let echo = Echo::new(11, 600, |text| text != "<<" && !text.contains(is_lost));
    echo.project.opless(&["render", "-o", "out"]).success();
    let built =
        Run::of(program("kustomize").arg("build").arg(echo.project.path().join("out/local")))
            .success();
    assert_same(&kubectl(&built.stdout).success().json()["spec"], &echo.expected);
}

/// Names the first value that differs, where `assert_eq!` would print thousands.
fn assert_same(actual: &Value, expected: &Value) {
    match (actual, expected) {
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).for_each(|(a, b)| assert_same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            assert_eq!(
                a.keys().find(|key| !b.contains_key(*key)),
                b.keys().find(|key| !a.contains_key(*key))
            );
            a.iter().for_each(|(key, value)| assert_same(value, &b[key]));
        }
        _ => assert_eq!(actual, expected),
    }
}

/// A bare word that may or may not be a number, a boolean or null.
fn word(rng: &mut Rng) -> String {
    const WORDS: &str = "y Y yes Yes YES yEs n No off OFF on oN true True tRue false ~ null Null \
         nUll = 2024-01-02 2024-1-2T03:04:05Z 1:30 a:b a#b é 9223372036854775807 \
         -9223372036854775808 1e999 0x 0b2 0o8 1.2.3 100m";
    if rng.bool() {
        rng.choice(WORDS.split(' ').collect::<Vec<_>>()).unwrap().to_owned()
    } else {
        let start =
            rng.choice(["", "", "", "-", "+", "0", "0x", "0o", "0b", ".", "-0", "0X"]).unwrap();
        start.to_owned()
            + &(0..rng.usize(1..5))
                .map(|_| rng.choice("0011789._e".chars().collect::<Vec<_>>()).unwrap())
                .collect::<String>()
    }
}

/// What follows `key:` or `-`, in a collection at `indent`, in one of YAML's many styles.
fn value(rng: &mut Rng, indent: usize, depth: usize) -> String {
    let inner = indent + rng.usize(1..4);
    let pad = " ".repeat(inner);
    let a = word(rng);
    let b = word(rng);
    match rng.u8(..if depth == 0 { 12 } else { 16 }) {
        0..=3 => format!(" {a}{}\n", rng.choice(["", "  ", " # note"]).unwrap()),
        4 => format!(" '{a}''{b}'\n"),
        5 => format!(" \"{a}\\t\\u00e9\\x41 \\\n{pad}\\ {b}\n\n{pad}c\"\n"),
        6 => format!(" x {a}\n{pad}z {b}\n"),
        7 => format!(
            " {}\n{pad}{a}\n\n{pad} {b}\n{pad}c\n\n",
            rng.choice(["|", "|-", "|+", ">", ">-", ">+"]).unwrap()
        ),
        8 => format!(" [{a}, {{k: {b}, \"l\": []}}, '{a}']\n"),
        9 => format!(" !!str {a}\n"),
        10 => " *shared\n".to_owned(),
        11 => "\n".to_owned(),
        12 | 13 => {
            "\n".to_owned()
                + &(0..rng.usize(1..4))
                    .map(|_| format!("{pad}-{}", value(rng, inner, depth - 1)))
                    .collect::<String>()
        }
        _ => {
            let merge = match rng.u8(..8) {
                0 => format!("{pad}<<: *shared\n"),
                1 => format!("{pad}!!merge <<: *shared\n"),
                _ => String::new(),
            };
            format!("\n{merge}")
                + &(0..rng.usize(1..4))
                    .map(|key| format!("{pad}k{key}:{}", value(rng, inner, depth - 1)))
                    .collect::<String>()
        }
    }
}

#[test]
#[ignore = "needs real programs"]
fn generated_documents_are_read_as_kubectl_reads_them() {
    let mut rng = Rng::with_seed(12);
    let project = Scratch::new();
    let mut all = String::new();
    for index in 0..3000 {
        let spec = value(&mut rng, 0, 3);
        // A file of its own and no needless anchor, so that the quick reader takes those that it
        // can.
        let shared =
            if spec.contains("*shared") { "shared: &shared {k0: 1, other: 2}\n" } else { "" };
        let text = format!(
            "---\napiVersion: example.org/v1\nkind: Text\nmetadata: {{name: t{index:04}}}\n\
             {shared}spec:{spec}"
        );
        project.write(format!("{index}.yaml"), &text);
        all += &text;
    }
    let ours = project.opless(&["render", "--format", "json"]).success().json();
    let theirs = values(&kubectl(&all).success().stdout);
    assert_eq!(theirs.len(), 3000);
    for (index, (ours, theirs)) in ours["items"].as_array().unwrap().iter().zip(&theirs).enumerate()
    {
        assert!(
            is_same(&ours["spec"], &theirs["spec"]),
            "{}\nopless: {}\nkubectl: {}",
            project.read(format!("{index}.yaml")),
            ours["spec"],
            theirs["spec"]
        );
    }
}

/// Equal, but for how a large number is spelt.
fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| is_same(a, b))
        }
        _ => a == b,
    }
}
