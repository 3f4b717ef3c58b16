//! Seeded strings and numbers that YAML readers are likely to mistake, and a project that passes
//! them through a template.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::Scratch;

const PIECES: &str = "on|Off|y|N|yes|null|~|true|0644|0o7|089|0x1F|0b1|1e3|1_000|1.10|.5|+1|1234e56|.inf|.NaN|1:30|2024-01-02|<<|=|---|...|- \
     |: | #|#|'|\"|\\|{{ x }}|{% if %}|$overlay|$patch|${HOME}|$$|{|}|[|]|,|&a|*a|!t|%|@|`|>|?| \
     |  |\t|\n|\n\n|\r|\r\n\
     |\u{0}|\u{1b}|\u{7f}|\u{85}|\u{a0}|\u{2028}|\u{feff}|\u{fdd0}0\u{fdd1}|é|\u{1f600}|a|word|/path";

pub fn string(rng: &mut Rng) -> String {
    let pieces: Vec<&str> = PIECES.split('|').chain(["|", ""]).collect();
    let piece = |rng: &mut Rng| {
        if rng.u8(..12) == 0 {
            rng.char(..).to_string()
        } else {
            pieces[rng.usize(..pieces.len())].to_owned()
        }
    };
    (0..[1, 1, 2, 3, 6][rng.usize(..5)]).map(|_| piece(rng)).collect()
}

fn number(rng: &mut Rng) -> Value {
    match rng.u8(..3) {
        0 => json!(rng.i64(..) >> rng.u8(..64)),
        // Eighths and powers of ten, which any JSON parser reads exactly.
        1 => json!(f64::from(rng.i32(..) | 1) / 8.0),
        _ => json!([1e21, 1e-7, -2.5e-9][rng.usize(..3)]),
    }
}

pub struct Echo {
    pub project: Scratch,
    /// The `spec` of the one manifest, `Echoed echo`.
    pub expected: Value,
}

impl Echo {
    /// About `count` strings that `wanted` takes, and some numbers, each placed in every way that a
    /// template can.
    pub fn new(seed: u64, count: usize, wanted: impl Fn(&str) -> bool) -> Echo {
        let mut rng = Rng::with_seed(seed);
        let strings: Vec<String> =
            (0..count).map(|_| string(&mut rng)).filter(|text| wanted(text)).collect();
        let numbers: Vec<Value> = (0..count / 5).map(|_| number(&mut rng)).collect();
        let keys: Map<String, Value> =
            strings.iter().map(|text| (text.clone(), json!(text))).collect();
        let spec = json!({"strings": strings, "numbers": numbers, "keys": keys});
        let placed = |text: &String| {
            json!({
                "whole": text,
                "quoted": text,
                "joined": format!("a{text}b"),
                "flow": [text],
                "block": format!("{text}\n"),
            })
        };
        let expected = json!({
            "placed": strings.iter().map(placed).collect::<Vec<_>>(),
            "numbers": numbers,
            "keys": keys,
            "all": spec,
        });

        // JSON may hold raw what YAML must escape.
        let escape = |c: char| {
            if c.is_control()
                || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
            {
                format!("\\u{:04x}", c as u32)
            } else {
                c.to_string()
            }
        };
        let resource = json!({
            "apiVersion": "example.com/v1",
            "kind": "Echo",
            "metadata": {"name": "echo"},
            "spec": spec,
        });
        let project = Scratch::new();
        project
            .write("opless.yaml", "apiVersion: opless.dev/v1\nkind: Project\npacks: [pack]\n")
            .write("pack/pack.yaml", PACK)
            .write("pack/schema.yaml", "{}")
            .write("pack/echo.yaml.j2", TEMPLATE)
            .write("echo.json", resource.to_string().chars().map(escape).collect::<String>());
        Echo { project, expected }
    }
}

const PACK: &str = "apiVersion: opless.dev/v1
kind: Pack
name: echo
kinds: [{group: example.com, kind: Echo, versions: [v1], schema: schema.yaml, templates: [echo.yaml.j2]}]
renders: [{apiVersion: example.org/v1, kind: Echoed}]
";

const TEMPLATE: &str = r#"apiVersion: example.org/v1
kind: Echoed
metadata: {name: echo}
spec:
  all: {{ spec }}
  placed:
    {% for text in spec.strings %}
    - whole: {{ text }}
      quoted: "{{ text }}"
      joined: a{{ text }}b
      flow: [{{ text }}]
      block: |
        {{ text }}
    {% endfor %}
  numbers:
    {% for number in spec.numbers %}
    - {{ number }}
    {% endfor %}
  keys:
    {% for key, value in spec.keys | items %}
    {{ key }}: {{ value }}
    {% endfor %}
"#;
