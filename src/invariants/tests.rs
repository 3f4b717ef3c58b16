use fastrand::Rng;
use opless_data::yaml;

/// How many of `runs` seeded inputs reached the assertion of `check`.
fn reached(runs: u64, length: usize, check: fn(&[u8]) -> bool) -> usize {
    let reaches = |seed: &u64| {
        let mut bytes = vec![0; length];
        Rng::with_seed(*seed).fill(&mut bytes);
        check(&bytes)
    };
    (0..runs).filter(reaches).count()
}

/// `text` with a few of `pieces` put in, and a few bytes taken out.
fn mutated(text: &str, pieces: &[&str], rng: &mut Rng) -> String {
    let mut text = text.to_owned();
    for _ in 0..rng.usize(1..4) {
        let start = text.floor_char_boundary(rng.usize(..=text.len()));
        let end = text.floor_char_boundary(start + rng.usize(..3));
        text.replace_range(start..end, pieces[rng.usize(..pieces.len())]);
    }
    text
}

const DOCUMENTS: [&str; 2] = [
    "# note\n---\na:\n  b: c d # e\n  f:\n  - g\n  - h: 'i''j'\n    k: \"l\\n\\u00e9\"\n  \
     -\n    - 1\nm: |\n  n\n\n   o\np: q\n  r\ns: \"t\n  u\\\n  \\ v\"\n\
     w: {x: [y, 0x1F], \"z\": {}}\n---\n- a:b\n",
    "{\n  \"a\": [1, -2.5e3, true, null],\n  \"b\": {\"c\":\"d\\\\\"}\n}\n",
];

#[test]
fn the_quick_reader_agrees_with_the_full_parser() {
    let pieces = [
        "", " ", "  ", "\n", "\n  ", "\t", ":", ": ", "#", "-", "- ", "---", "...", "'", "\"",
        "\\", "|", "|-", "{", "}", "[", "]", ",", "?", "é", "&a ", "x",
    ];
    let mut rng = Rng::with_seed(1);
    let mut answered = 0;
    for document in DOCUMENTS {
        assert!(
            yaml::testing::read_both_ways(document).0.is_some(),
            "the quick reader should take {document:?}"
        );
        for _ in 0..2500 {
            let text = mutated(document, &pieces, &mut rng);
            answered += usize::from(super::reader(text.as_bytes()));
        }
    }
    assert!(answered > 500, "only {answered} inputs reached the comparison");
}

#[test]
fn emitted_trees_read_back_unchanged() {
    let both = reached(4000, 200, super::emitter);
    assert!(both > 3500, "only {both} inputs were read by both readers");
}

#[test]
fn merging_is_idempotent_and_leaves_no_directive() {
    let merged = reached(1500, 3000, super::merge);
    assert!(merged > 700, "only {merged} inputs were merged twice");
}

#[test]
fn no_value_changes_a_templates_structure() {
    let template = "a: {{ spec.text }}\nb: \"x {{ spec.text }}\"\n\
         c: [{{ spec.map }}, y-{{ spec.text }}]\nd: |\n  {{ spec.text }}\ne:\n  \
         <<: {{ spec.map }}\n  {{ spec.text }}: 1\n";
    let pieces = [
        "",
        " ",
        "\n",
        ":",
        "- ",
        "#",
        "'",
        "\"",
        "[",
        "}",
        "{{ spec.list }}",
        "$overlay: ",
        "&a ",
        "*a",
        "\\uFDD0",
        "---\n",
    ];
    let mut rng = Rng::with_seed(2);
    let compared = (0..2000)
        .filter(|_| super::skeleton(mutated(template, &pieces, &mut rng).as_bytes()))
        .count();
    assert!(compared > 80, "only {compared} templates reached the comparison");
}
