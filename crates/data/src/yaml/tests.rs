use serde_json::json;

use super::testing::node;
use super::*;
use crate::node::Node;
use crate::source::Origin;

fn error(text: &str) -> String {
    read(text, Origin::NONE).unwrap_err().message
}

#[test]
fn bare_words_mean_what_kubectl_takes_them_for() {
    let read = node(
        "[on, N, oN, ~, 0644, 0o644, 089, 0x1F, 0b11, 1e3, 1_000, +1, 1., 1.10, .5, 1e999, \
         1:30, 2024-01-02, _1, 1.2.3, -x, +.e]",
    );
    let expected = json!([
        true,
        false,
        "oN",
        null,
        420,
        420,
        89,
        31,
        3,
        1000,
        1000,
        1,
        1,
        1.1,
        0.5,
        "1e999",
        "1:30",
        "2024-01-02",
        "_1",
        "1.2.3",
        "-x",
        "+.e"
    ]);
    assert_eq!(read.to_json(), expected);
    assert!(error("a: .inf").contains("infinity"));
}

#[test]
fn keys_stay_as_typed() {
    assert_eq!(node("{on: 1, 0644: 2, 1.10: 3}").to_json(), json!({"on": 1, "0644": 2, "1.10": 3}));
}

#[test]
fn own_keys_beat_merged_ones_and_the_first_merged_map_wins() {
    let read = node("a: &a {x: 1, z: 1}\nb: &b {x: 2, w: 2}\nc: {z: 3, <<: [*a, *b]}");
    assert_eq!(read["c"].to_json(), json!({"x": 1, "w": 2, "z": 3}));
}

#[test]
fn a_merge_key_may_have_its_tag() {
    for key in ["!!merge <<", "!!merge '<<'", "!<tag:yaml.org,2002:merge> <<"] {
        let read = node(&format!("a: &a {{x: 1}}\nb:\n  {key}: *a\n  z: 2"));
        assert_eq!(read["b"].to_json(), json!({"x": 1, "z": 2}), "{key}");
    }
    assert!(error("!!merge a: {x: 1}").contains("YAML tag"));
}

#[test]
fn a_block_on_an_unended_last_line_gets_its_newline() {
    assert_eq!(node("a: |\n  x")["a"].text(), "x\n");
}

#[test]
fn slips_are_named() {
    for (text, cause) in [
        ("a: 1\nb: 2\na: 3\n", "`a` is repeated"),
        ("a:\n\tb: 1\n", "tab"),
        ("a:\n\u{A0}\u{A0}b: 1\n", "no-break"),
        ("a:\u{A0}1\nb: 2\n", "no-break"),
        ("a: \u{201C}x\u{201D}\n", "curly"),
        ("a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> other\n", "merge conflict"),
        ("a: !Ref x\n", "tag"),
        ("a: &a [*a]\n", "alias"),
    ] {
        assert!(error(text).contains(cause), "{text:?}: {}", error(text));
    }
}

#[test]
fn the_emitter_quotes_all_that_a_reader_could_mistake() {
    for text in [
        "",
        "on",
        "Y",
        "nUll",
        "~",
        "1234e56",
        "089",
        "-x",
        ".inf",
        "2024-01-02",
        "<<",
        "=",
        "a: b",
        "a #b",
        "a:",
        " a",
        "a ",
    ] {
        assert!(to_string(&Node::from(text)).starts_with('"'), "{text:?}");
    }
    assert_eq!(
        to_string(&node("{b: [x, {c: \"1\\n2\\n\"}], a: {d: https://e/f, g: []}}")),
        "a:\n  d: https://e/f\n  g: []\nb:\n- x\n- c: |\n    1\n    2\n"
    );
}
