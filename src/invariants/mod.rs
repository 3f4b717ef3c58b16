//! What must hold for any input at all. Each function panics if it does not, and says whether the
//! input got as far as the assertion that matters, so that a test can tell when its inputs prove
//! nothing.
//!
//! The fuzz targets under `fuzz/` call these with libFuzzer's bytes, and the tests here with seeded
//! ones and with every input that fuzzing ever found at fault. The module is in no ordinary build.

mod generate;
#[cfg(test)]
mod tests;

use opless_data::diagnostic::{self, FaultKind};
use opless_data::node::{FieldPath, Node};
use opless_data::source::{Role, Sources};
use opless_data::yaml;
use opless_engine::template::testing;
use opless_kubernetes::schema::table;

use self::generate::Dice;

/// The reader never panics, its errors can be shown, and its quick path agrees with the full
/// parser.
pub fn reader(bytes: &[u8]) -> bool {
    let Ok(text) = opless_data::source::decode(bytes.to_vec()) else { return false };
    let (quick, full) = yaml::testing::read_both_ways(&text);
    let is_compared = quick.is_some();
    match (quick, full) {
        (Some(quick), full) => assert_eq!(Some(quick), full, "the readers disagree on {text:?}"),
        (None, Some(_)) => {}
        (None, None) => {
            let sources = Sources::default();
            let source = sources.add("input.yaml", Role::Resource, text);
            let error =
                yaml::read(&source.text, source.start).expect_err("neither reader could read it");
            assert!(diagnostic::text(&[error], &sources, false).contains("input.yaml"));
        }
    }
    is_compared
}

/// What the emitter writes, both readers read back unchanged.
pub fn emitter(bytes: &[u8]) -> bool {
    let node = Node::object([("value", Dice::new(bytes).any(4))]);
    let text = yaml::to_string(&node);
    let (quick, full) = yaml::testing::read_both_ways(&text);
    assert_eq!(full, Some(vec![node]), "in {text:?}");
    assert!(quick.is_none() || quick == full, "the readers disagree on {text:?}");
    quick.is_some()
}

/// No template panics or gives an error that cannot be shown, and the text of a value never changes
/// a structure.
pub fn skeleton(bytes: &[u8]) -> bool {
    const HOSTILE: &str = "x: {y\n- \u{FDD0}0\u{FDD1} #'\"\n---\n";
    let Ok(template) = opless_data::source::decode(bytes.to_vec()) else { return false };
    let resource = |text: &str| {
        let map = Node::object([("a", Node::from(text)), ("b", Node::from(7))]);
        let list = Node::list([Node::from(text), map.clone()], Default::default());
        Node::object([(
            "spec",
            Node::object([("text", Node::from(text)), ("map", map), ("list", list)]),
        )])
    };
    let hostile = testing::run(&template, &resource(HOSTILE));
    // A template that only places values cannot depend on their text, unless it makes them keys,
    // which may collide.
    let only_places = template.split("{{").skip(1).all(|rest| {
        ["text", "map", "list"].iter().any(|key| rest.starts_with(&format!(" spec.{key} }}}}")))
    });
    if only_places
        && !template.contains("{%")
        && let (Ok(hostile), Ok(mild)) = (hostile, testing::run(&template, &resource("mild words")))
    {
        assert_eq!(
            hostile.iter().map(size).collect::<Vec<_>>(),
            mild.iter().map(size).collect::<Vec<_>>(),
            "in {template:?}"
        );
        return true;
    }
    false
}

fn size(node: &Node) -> usize {
    1 + node
        .items()
        .iter()
        .chain(node.entries().iter().map(|entry| &entry.node))
        .map(size)
        .sum::<usize>()
}

/// An empty overlay changes nothing, a second merge of one overlay changes nothing more, and no
/// directive or null is left.
pub fn merge(bytes: &[u8]) -> bool {
    let ty = table::named("io.k8s.api.core.v1.PodTemplateSpec").expect("the table has pods");
    let merged = |base: &Node, overlay: &Node| {
        let mut faults = Vec::new();
        let merged = opless_kubernetes::merge::merge(
            base,
            overlay,
            Some(&ty),
            FieldPath::default(),
            &mut faults,
        );
        faults.iter().all(|fault| fault.kind == FaultKind::Warning).then_some(merged)
    };
    let mut dice = Dice::new(bytes);
    let empty = Node::map([], Default::default());
    let Some(base) = merged(&empty, &dice.pod(&ty, false)) else { return false };
    assert_eq!(merged(&base, &empty).as_ref(), Some(&base));
    let overlay = dice.pod(&ty, true);
    let Some(once) = merged(&base, &overlay) else { return false };
    let context = || format!("base {} overlay {}", base.json_text(), overlay.json_text());
    assert!(is_clean(&once), "{} from {}", once.json_text(), context());
    assert_eq!(
        merged(&once, &overlay).map(|twice| twice.json_text()),
        Some(once.json_text()),
        "{}",
        context()
    );
    true
}

fn is_clean(node: &Node) -> bool {
    !node.is_null()
        && node.items().iter().all(is_clean)
        && node.entries().iter().all(|entry| entry.key != "$patch" && is_clean(&entry.node))
}
