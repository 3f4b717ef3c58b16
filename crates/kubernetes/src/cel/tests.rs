use opless_data::node::{FieldPath, Node};
use opless_data::source::Origin;

use super::{Halt, Interpreter, Invalid, Names, Program, Typing, Val};

fn object() -> Node {
    let containers = serde_json::json!([
        {"image": "a:1", "port": 1},
        {"image": "b:latest", "port": 2},
        {"image": "c:1"},
    ]);
    Node::from_json(
        &serde_json::json!({"kind": "Pod", "containers": containers, "user": null}),
        Origin::NONE,
    )
}

fn compile(text: &str) -> Result<Program, Invalid> {
    Program::compile(
        text,
        Names { globals: &[("object", None), ("request", None)], variables: &[] },
    )
}

fn start(object: &Node) -> Interpreter<'_> {
    Interpreter::new(vec![
        Ok(Val::of(object, Typing::Free)),
        Ok(Val::of(object, Typing::Partly(&"the user"))),
    ])
}

fn holds(text: &str) -> Result<bool, Halt> {
    start(&object()).holds(&compile(text).unwrap())
}

#[test]
fn a_term_that_decides_wins_over_an_unknown_one_and_that_over_an_error() {
    assert_eq!(holds("request.user.name == 'a' || object.absent || true"), Ok(true));
    assert_eq!(
        holds("object.absent && request.user.name == 'a' && true"),
        Err(Halt::Unknown("the user"))
    );
    assert_eq!(holds("object.containers.all(c, c.port > 1)"), Ok(false));
    assert_eq!(
        holds("object.containers.all(c, c.port > 0)"),
        Err(Halt::Error("`port` is not set".into()))
    );
}

#[test]
fn a_failure_is_traced_to_the_value_at_fault() {
    for (text, path) in [
        (
            "object.containers.all(c, !c.image.endsWith(':latest')) || object.kind == 'Job'",
            "containers[1].image",
        ),
        (
            "object.containers.map(c, c.image).all(i, ['a', 'c'].exists(r, i.startsWith(r)))",
            "containers[1].image",
        ),
        ("object.containers.filter(c, c.?port.orValue(0) == 1).size() == 0", "containers[0]"),
        ("object.containers.all(c, has(c.port))", "containers[2]"),
    ] {
        let object = object();
        let program = compile(text).unwrap();
        let culprit = start(&object).culprit(&program, &object);
        assert_eq!(
            FieldPath::find(&object, culprit).unwrap().by_index().to_string(),
            path,
            "{text}"
        );
    }
}

/// A server of 1.34 takes none of these in a new CRD, so it cannot be their judge.
#[test]
fn functions_beyond_those_of_a_server() {
    for text in [
        "math.greatest(1, 3, 2) == 3 && math.least([2.5, 1.5]) == 1.5 && math.abs(-2) == 2 \
         && math.ceil(1.2) == 2.0",
        "math.bitAnd(6, 3) == 2 && math.bitShiftLeft(1, 3) == 8 && math.bitShiftRight(1, 64) == 0",
        "base64.encode(b'hi') == 'aGk=' && string(base64.decode('aGk')) == 'hi'",
        "cel.bind(n, size(object.containers), n * n == 9) && 'añb'.reverse() == 'bña' && \
         1.5 * 2 == 3",
        "[[1], [2, 3]].flatten() == [1, 2, 3] && lists.range(3) == [0, 1, 2] && ['b', \
         'a'].sort() == ['a', 'b']",
        "[1, 3, 2].sortBy(n, -n) == [3, 2, 1] && [1, 2, 1].distinct().reverse() == [2, 1] \
         && [1, 2, 3].slice(1, 2) == [2]",
        "['a', 'b'].join('+') == 'a+b' && ['b', 'a'].min() == 'a'",
        "isIPv4('10.0.0.1') && !isCIDRv6('10.0.0.0/8') && jsonpatch.escapeKey('a/b') == 'a~1b'",
    ] {
        assert_eq!(holds(text), Ok(true), "{text}");
    }
}

#[test]
fn a_flat_expression_may_be_long() {
    assert_eq!(
        holds(&format!("{} == 64", ["(object.?kind.hasValue() ? 1 : 0)"; 64].join(" + "))),
        Ok(true)
    );
    assert!(matches!(compile(&format!("1{}", " in [1]".repeat(10_000))), Err(Invalid::TooDeep)));
}
