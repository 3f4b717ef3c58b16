//! Input past a limit is refused clearly within 1 GiB of memory, and large input within the limits
//! works.

use super::shop::{self, refused};
use crate::support::{self, Run, Scratch};
use std::fs;
use std::os::unix::fs::symlink;

const CONFIG_MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: big\n";

/// The two ways to cap memory: by address space, and by data. The cap on CPU time only ends a run
/// that hangs.
const CAPS: [&str; 2] =
    ["ulimit -v 1048576 && ulimit -t 100", "ulimit -d 1048576 && ulimit -t 100"];

fn capped(cap: &str, scratch: &Scratch) -> Run {
    Run::of(shop::after(cap, scratch, &["render"]).env("RAYON_NUM_THREADS", "2"))
}

#[track_caller]
fn assert_refused(scratch: &Scratch, message: &str) {
    let run = refused(capped(CAPS[0], scratch), message);
    assert!(run.stderr.len() < 10_000, "the refusal has {} bytes", run.stderr.len());
}

fn with_template(text: &str) -> Scratch {
    let scratch = shop::project();
    scratch.write("pack/service.yaml.j2", text);
    let ignoring = "    ignored: [spec.port]\n    templates:";
    let pack = scratch.read("pack/pack.yaml").replace("    templates:", ignoring);
    scratch.write("pack/pack.yaml", pack);
    scratch
}

/// A project whose first template runs once for each item of `each`.
fn with_each(each: &str, text: &str) -> Scratch {
    let scratch = with_template(text);
    let entry = format!("{{file: service.yaml.j2, each: '{each}'}}");
    scratch
        .write("pack/pack.yaml", scratch.read("pack/pack.yaml").replace("service.yaml.j2", &entry));
    scratch
}

/// A project with one resource whose `spec` has `schema`.
fn with_schema(schema: &str, definitions: &str, spec: &str) -> Scratch {
    let scratch = shop::project();
    scratch.write("pack/service.yaml.j2", CONFIG_MAP);
    scratch.write(
        "pack/schema.yaml",
        format!("type: object\nproperties:\n  spec: {schema}\ndefinitions:\n{definitions}"),
    );
    scratch.write(
        "resources.yaml",
        format!("apiVersion: example.com/v1\nkind: WebApp\nmetadata: {{name: a}}\nspec: {spec}\n"),
    );
    scratch
}

fn with_rule(rule: &str, items: usize) -> Scratch {
    let schema = format!(
        "{{type: array, items: {{type: integer}}, x-kubernetes-validations: [{{rule: {rule:?}}}]}}"
    );
    with_schema(&schema, "", &format!("{:?}", (0..items).collect::<Vec<_>>()))
}

/// Ten levels of ten aliases each.
fn alias_bomb() -> String {
    let level =
        |n: usize| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 10].join(", "));
    format!("a0: &a0 lol\n{}", (1..=10).map(level).collect::<String>())
}

/// Definitions `d0` to `dLEVELS`, each of which is `form` with `@` for a reference to the next.
fn definitions(levels: usize, form: &str, last: &str) -> String {
    let level = |n: usize| {
        format!("  d{n}: {}\n", form.replace('@', &format!("{{$ref: '#/definitions/d{}'}}", n + 1)))
    };
    format!("{}  d{levels}: {last}\n", (0..levels).map(level).collect::<String>())
}

const FIRST_DEFINITION: &str = "{$ref: '#/definitions/d0'}";
const YAML_FILES: [&str; 6] = [
    "resources.yaml",
    "observed.yaml",
    "opless.yaml",
    "pack/pack.yaml",
    "pack/schema.yaml",
    "pack/service.yaml.j2",
];

#[test]
fn a_file_past_its_size() {
    for file in YAML_FILES {
        let scratch = shop::project();
        fs::File::create(scratch.path().join(file)).unwrap().set_len((1 << 30) + 1).unwrap();
        assert_refused(&scratch, "it is larger than 1024 MiB");
    }
}

#[test]
fn deep_nesting_in_any_file() {
    let indented: String = (0..200).map(|depth| format!("{}a:\n", " ".repeat(depth))).collect();
    let forms = [
        format!("a: {}", "[".repeat(100_000)),
        "{a: ".repeat(100_000),
        "- ".repeat(100_000),
        indented,
    ];
    for file in YAML_FILES {
        for text in &forms {
            let text = format!("# apiVersion\n{text}");
            assert_refused(shop::project().write(file, text), "nested more than 128 deep");
        }
    }
}

#[test]
fn the_deepest_nesting_that_is_allowed_works() {
    let nested = format!("{}1{}", "[".repeat(126), "]".repeat(126));
    let object =
        format!("apiVersion: a.example/v1\nkind: Deep\nmetadata: {{name: a}}\nspec: {nested}\n");
    let run = capped(CAPS[0], shop::project().write("deep.yaml", object)).success();
    assert!(run.stdout.contains(&format!("{}1\n", "- ".repeat(126))), "{run:?}");
}

#[test]
fn alias_bombs() {
    for file in &YAML_FILES[..5] {
        assert_refused(
            shop::project().write(file, format!("{CONFIG_MAP}{}", alias_bomb())),
            "aliases expand to more",
        );
    }
    assert_refused(&with_template(&alias_bomb()), "gives more than 32 MiB");
    assert_refused(
        &with_template(&format!("a: {{{{ {:?} | parse_yaml }}}}", alias_bomb())),
        "aliases expand to more",
    );
    let deepening: String =
        (1..2000).map(|n| format!("a{n}: &a{n} [[[[[[[[[[*a{}]]]]]]]]]]\n", n - 1)).collect();
    for file in ["resources.yaml", "pack/service.yaml.j2"] {
        assert_refused(
            shop::project().write(file, format!("{CONFIG_MAP}a0: &a0 x\n{deepening}")),
            "128 levels",
        );
    }
}

#[test]
fn loops_that_run_away() {
    assert_refused(
        &with_template("{% for i in range(10**9) %}{% endfor %}"),
        "range has too many elements",
    );
    let nested =
        "{% for i in range(10**5) %}{% for j in range(10**5) %}BODY{% endfor %}{% endfor %}";
    assert_refused(&with_template(&nested.replace("BODY", "")), "more than 4000000 steps");
    assert_refused(
        &with_template(&nested.replace("BODY", "- {{ j }}\n")),
        "gives more than 32 MiB",
    );
    assert_refused(
        &with_template(&nested.replace("BODY", "{{ warn('a') }}")),
        "more than 4000000 steps",
    );
}

#[test]
fn values_doubled_in_a_loop() {
    let doubled = |start: &str, step: &str| {
        let text = "{% set ns = namespace(x=START) %}{% for i in range(60) %}{% set ns.x = STEP \
             %}{% endfor %}a: {{ ns.x }}";
        with_template(&text.replace("START", start).replace("STEP", step))
    };
    for cap in CAPS {
        refused(capped(cap, &doubled("'x'", "ns.x + ns['x']")), "more than 4000000 steps");
    }
    for (start, step) in
        [("[1]", "ns.x + ns.x"), ("[1]", "ns.x + [i] + ns.x"), ("'x'", "ns.x + ns.x")]
    {
        assert_refused(&doubled(start, step), "adds `ns.x` to itself");
    }
    assert_refused(&doubled("[1]", "(ns.x + ns.x) | list"), "more than 4000000 steps");
    let growing = "{% set ns = namespace(x=[]) %}{% for i in range(40) %}{% set ns.x = ns.x + \
         [ns.x | length] %}{% endfor %}";
    let scratch =
        with_template(&format!("{growing}{CONFIG_MAP}data: {{a: '{{{{ ns.x | sum }}}}'}}"));
    assert_eq!(
        support::find(&capped(CAPS[0], &scratch).success().objects(), "ConfigMap", "big")["data"]["a"],
        "780"
    );
    assert_refused(&doubled("[1]", "[ns.x, ns.x]"), "gives more than 32 MiB");
    assert_refused(&doubled("1", "{'a': ns.x, 'b': ns.x}"), "gives more than 32 MiB");
    assert_refused(&doubled("'xx'", "ns.x | replace('x', ns.x)"), "a string of more than 16 MiB");
    assert_refused(&doubled("'x'", "[ns.x, ns.x] | join"), "a string of more than 16 MiB");
}

#[test]
fn a_string_past_its_size_however_it_is_built() {
    let built = [
        "{{ 'x' * 10**8 }}",
        "{{ half + half }}",
        "'{{ half }}{{ half }}'",
        "{{ [half + half] }}",
        "{{ (half + half) | sha256 }}",
        "{{ 'a\nb' | indent(10**9) }}",
        "{{ '%1000000000s' | format('x') }}",
        "{{ captured }}",
    ];
    for value in built {
        let start =
            "{% set half = 'x' * 9000000 %}{% set captured %}{{ half }}{{ half }}{% endset %}";
        assert_refused(
            &with_template(&format!("{start}a: {value}")),
            "a string of more than 16 MiB",
        );
    }
    assert_refused(&with_template("a: {{ 'x' * 10**10 }}"), "more than 4000000 steps");
    assert_refused(&with_template("a: {{ [1] * 10**8 }}"), "gives more than 32 MiB");
}

#[test]
fn large_values_are_paid_for_each_time() {
    let resource = shop::RESOURCES.replace("port: 8080", &format!("text: {}", "x".repeat(1 << 20)));
    let repeated = |body: &str| {
        let scratch = with_template(&format!("{{% for i in range(10**5) %}}{body}{{% endfor %}}"));
        scratch.write("resources.yaml", &resource);
        scratch
    };
    assert_refused(
        &repeated("{% if i < 5000 %}- {{ spec.text }}\n{% endif %}"),
        "gives more than 32 MiB",
    );
    assert_refused(&repeated("{% set a = spec | overlay({}) %}"), "more than 4000000 steps");
}

#[test]
fn templates_that_call_themselves() {
    let fragment = "{{ fragment('service.yaml.j2') }}";
    assert_refused(
        &with_template(&format!("a: {fragment}")),
        "fragments are nested more than 32 deep",
    );
    assert_refused(
        &with_template("{% macro m() %}{{ m() }}{% endmacro %}a: {{ m() }}"),
        "recursion limit",
    );
    assert_refused(&with_template("{% include 'service.yaml.j2' %}"), "recursion limit");
    assert_refused(&with_template("{% import 'service.yaml.j2' as again %}"), "recursion limit");
    assert_refused(
        &with_template("{% for a in [1] recursive %}{{ loop([1]) }}{% endfor %}"),
        "recursion limit",
    );
    // The deepest stack that a template can build: macros inside each fragment.
    let both = "{% macro m(n) %}{{ m(n - 1) if n else fragment('service.yaml.j2') }}{% endmacro \
         %}{{ m(12) }}";
    assert_refused(&with_template(both), "are nested");
    // Each level keeps 100 MB while it calls the next.
    assert_refused(
        &with_template(&format!("{{% set kept = 'x' * 10**8 %}}a: {fragment}")),
        "more than 4000000 steps",
    );
}

#[test]
fn an_expression_that_is_nested_too_deeply() {
    for expression in [
        "[".repeat(100_000),
        "(".repeat(100_000),
        "not ".repeat(100_000),
        format!("{}1", "1 + ".repeat(100_000)),
    ] {
        assert_refused(
            &with_template(&format!("a: {{{{ {expression} }}}}")),
            "more than 1000 operators",
        );
    }
    let longest = format!(
        "{CONFIG_MAP}data: {{a: '{{{{ {}0 }}}}'}}",
        "spec.port + ".repeat(2) + &"1 + ".repeat(990)
    );
    let objects = capped(CAPS[0], &with_template(&longest)).success().objects();
    assert_eq!(support::find(&objects, "ConfigMap", "big")["data"]["a"], "17150");
}

#[test]
fn an_each_that_multiplies_the_output() {
    let large = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ metadata.name }}-{{ item \
         }}\ndata:\n  a: {{ 'x' * 10**6 }}\n";
    assert_refused(&with_each("[1] * 10**7", large), "`each` gives more than 100000 items");
    assert_refused(
        &with_each("range(10**5)", "{% set a = 'x' * 10**7 %}"),
        "takes more than 100000000 steps",
    );
    for cap in CAPS {
        refused(
            capped(cap, &with_each("range(10**5)", large)),
            "manifests come to more than 128 MiB",
        );
        let many = with_each("range(100)", large);
        refused(
            capped(cap, many.write("resources.yaml", shop::fleet(0..100, 80))),
            "more than 281 MiB in all",
        );
    }
}

#[test]
fn the_first_resource_that_runs_away_ends_the_render() {
    let scratch = with_template("{% for i in range(10**5) %}{% set a = 'x' * 10**7 %}{% endfor %}");
    let run = refused(
        capped(CAPS[0], scratch.write("resources.yaml", shop::fleet(0..5000, 80))),
        "steps",
    );
    assert!(
        run.stderr.ends_with("64 bytes built\n") && run.stderr.contains("in WebApp team-0/app-0\n"),
        "{run:?}"
    );
}

#[test]
fn references_that_repeat_or_multiply() {
    let with = |definitions: String| with_schema(FIRST_DEFINITION, &definitions, "{}");
    assert_refused(
        &with(format!("  d0: {{properties: {{a: {FIRST_DEFINITION}}}}}\n")),
        "refers to itself",
    );
    for form in ["{properties: {a: @, b: @}}", "{anyOf: [@, @]}"] {
        assert_refused(&with(definitions(40, form, "{type: string}")), "more than 500000 parts");
    }
    assert_refused(&with(definitions(5000, "{not: @}", "{}")), "128 levels");
    let list = format!("{{type: array, items: {FIRST_DEFINITION}}}");
    let branching = definitions(14, "{allOf: [@, @]}", "{type: integer}");
    assert_refused(
        &with_schema(&list, &branching, &format!("{:?}", [1; 5000])),
        "more than 200000 branches",
    );
}

#[test]
fn a_foreign_schema_that_multiplies() {
    let identity =
        "x-kubernetes-group-version-kind: [{group: a.example, version: v1, kind: Thing}]";
    let schemas = format!(
        "openapi: 3.0.0\ncomponents:\n schemas:\n  Thing: {{{identity}, properties: {{spec: \
         {FIRST_DEFINITION}}}}}\n"
    );
    let scratch = shop::project();
    scratch.write(
        "api.yaml",
        format!("{schemas}definitions:\n{}", definitions(40, "{oneOf: [@, @]}", "{}")),
    );
    scratch.write("opless.yaml", format!("{}schemas: [api.yaml]\n", shop::PROJECT));
    scratch.write(
        "thing.yaml",
        "{apiVersion: a.example/v1, kind: Thing, metadata: {name: a}, spec: {}}",
    );
    assert_refused(&scratch, "more than 500000 parts");
}

#[test]
fn patterns_that_cost_too_much() {
    let matching = |text: &str, pattern: &str| {
        with_template(&format!("{{% set a = {text} is matching('{pattern}') %}}"))
    };
    assert_refused(&matching("'a'", "((a{1000}){1000}){1000}"), "exceeds size limit");
    assert_refused(&matching("('ab' * 10**6)", "a([ab]{100}){100}c"), "more than 4000000 steps");
    let with = |pattern: &str, text: &str| {
        with_schema(&format!("{{type: string, pattern: '{pattern}'}}"), "", text)
    };
    assert_refused(&with("a([ab]{100}){100}c", &"ab".repeat(100_000)), "is too long to be matched");
    // A matcher that backtracks would never finish this one.
    assert_refused(&with("^(a+)+$", &format!("{}b", "a".repeat(5000))), "must match");
}

#[test]
fn rules_that_cost_too_much() {
    let cubic = "self.all(a, self.all(b, self.all(c, a + b + c >= 0)))";
    let doubling = format!("size(['x']{}[0]) > 0", ".map(a, a + a)".repeat(40));
    let digits = format!("{}true{}", "[0,1,2,3,4,5,6,7,8,9].all(a, ".repeat(10), ")".repeat(10));
    let shared = format!("[[1]]{}.all(a, a == a)", ".map(a, [a, a])".repeat(40));
    for rule in [cubic, &doubling, &digits, "size(lists.range(1000000000)) > 0", &shared] {
        assert_refused(&with_rule(rule, 1000), "may take more than 20000000 steps");
    }
    capped(CAPS[0], &with_rule(cubic, 10)).success();
    capped(CAPS[0], &with_rule("self.all(a, self.exists_one(b, a == b))", 100)).success();
    assert_refused(&with_rule("self.all(a, a < 999)", 1000), "breaks a rule");
}

#[test]
fn rules_that_are_too_long_or_deep() {
    let nested = |depth: usize| format!("{}true{}", "(".repeat(depth), ")".repeat(depth));
    let sum = |terms: usize| format!("{}0 < 1", "0 + ".repeat(terms));
    let hidden = format!("r'\\' == '' || {}", nested(100_000));
    for rule in [
        nested(100_000),
        sum(10_000),
        format!("self{}", ".a".repeat(100_000)),
        hidden,
        "false ? true : ".repeat(100) + "true",
    ] {
        assert_refused(
            &with_rule(&rule, 1),
            "a chain of more than 100 operators, or more than 32 levels",
        );
    }
    for rule in [
        nested(32),
        sum(99),
        ["self == self"; 300].join(" && "),
        format!("'{}' != ''", "(".repeat(500)),
    ] {
        assert_eq!(capped(CAPS[0], &with_rule(&rule, 1)).success().stderr, "");
    }
    let ruled = definitions(
        15,
        "{properties: {a: @, b: @}}",
        "{x-kubernetes-validations: [{rule: 'self == self'}]}",
    );
    assert_refused(&with_schema(FIRST_DEFINITION, &ruled, "{}"), "more than 256 KiB of rules");
}

#[test]
fn a_rule_that_is_not_valid_is_an_error() {
    for rule in
        ["self.all(", "1 +", "'open", "self.all(1, 2)", "has(1)", ")", "\u{E9}", "Thing{a: 1} == 1"]
    {
        assert_refused(&with_rule(rule, 1), "does not compile");
    }
    for rule in [
        "1 / 0 == 1",
        "self[9] == 1",
        "-9223372036854775807 - 2 < 0",
        "'\u{E9}'.substring(2) == ''",
        "1",
    ] {
        assert_refused(&with_rule(rule, 1), "` fail: ");
    }
}

#[test]
fn links_that_loop() {
    let linked = |target: &str, link: &str| {
        let scratch = shop::project();
        fs::create_dir(scratch.path().join("apps")).unwrap();
        symlink(target, scratch.path().join(link)).unwrap();
        scratch
    };
    assert_refused(&linked("..", "apps/up"), "makes a loop");
    assert_refused(&linked(".", "pack/again"), "makes a loop");
    assert_refused(&linked("self.yaml", "self.yaml"), "too many levels of symbolic links");
}

#[test]
fn a_folder_that_links_reach_in_a_trillion_ways_is_read_once() {
    let scratch = shop::project();
    scratch.write("d40/big.yaml", CONFIG_MAP);
    for level in 0..40 {
        let folder = scratch.path().join(format!("d{level:02}"));
        fs::create_dir(&folder).unwrap();
        for link in ["a", "b"].into_iter().filter(|_| level > 5) {
            symlink(format!("../d{:02}", level + 1), folder.join(link)).unwrap();
        }
    }
    assert_eq!(capped(CAPS[0], &scratch).success().objects().len(), 4);
}

#[test]
fn projects_that_list_each_other_are_read_once() {
    let scratch = shop::project();
    scratch.write("opless.yaml", format!("{}resources: [resources.yaml, base]\n", shop::PROJECT));
    scratch
        .write("base/opless.yaml", "{apiVersion: opless.dev/v1, kind: Project, resources: [..]}");
    assert_eq!(capped(CAPS[0], &scratch).success().stdout, shop::rendered());
}

#[test]
fn a_config_map_value_of_one_mebibyte_works() {
    let text = "a line of sixteen".repeat(70_000)[..1 << 20].replace('x', "\n");
    let scratch = with_template(&format!("{CONFIG_MAP}data:\n  a: {{{{ spec.text }}}}\n"));
    scratch
        .write("resources.yaml", shop::RESOURCES.replace("port: 8080", &format!("text: {text:?}")));
    scratch.write(
        "passed.yaml",
        format!("{}data: {{a: {text:?}}}\n", CONFIG_MAP.replace("big", "passed")),
    );
    for cap in CAPS {
        let objects = capped(cap, &scratch).success().objects();
        assert!(
            ["big", "passed"]
                .iter()
                .all(|name| support::find(&objects, "ConfigMap", name)["data"]["a"] == *text)
        );
    }
}

#[test]
fn a_large_dump_works_under_both_caps_on_any_number_of_threads() {
    let other =
        |number| format!("---\n{}", shop::OBSERVED.replace("shop", &format!("other-{number}")));
    let scratch = shop::project();
    scratch.write(
        "observed.yaml",
        format!("{}{}", shop::OBSERVED, (0..20_000).map(other).collect::<String>()),
    );
    let expected = shop::rendered();
    for (cap, threads) in CAPS.into_iter().flat_map(|cap| [(cap, "1"), (cap, "32"), (cap, "200")]) {
        let run =
            Run::of(shop::after(cap, &scratch, &["render"]).env("RAYON_NUM_THREADS", threads));
        assert!(run.stdout == expected, "{cap} on {threads} threads: {run:?}");
    }
}
