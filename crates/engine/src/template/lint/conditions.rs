//! Finds comparisons that always come out the same, and loops that cannot run. A render passes over
//! such a comparison in silence.

use opless_data::diagnostic::{Diagnostic, quote, suggest};
use opless_data::source::Origin;
use opless_kubernetes::schema::Shape;

use super::Checker;
use super::types::{TypeKind, ValueType};

impl Checker<'_> {
    /// Judges a test of whether `a` equals `b`. The one that is written out stands at `at`.
    pub(super) fn check_equality(&mut self, a: &ValueType, b: &ValueType, at: Origin) {
        if self.is_thorough {
            self.judge(at, "==", never_equal(a, b).or_else(|| never_equal(b, a)));
        }
    }

    /// The same for `value in list`, if the list is written out.
    pub(super) fn check_membership(&mut self, value: &ValueType, list: &ValueType, at: Origin) {
        if let ([TypeKind::Tuple(items)], true) = (&list.kinds[..], self.is_thorough) {
            self.judge(at, "in", items.iter().find_map(|item| never_equal(value, item)));
        }
    }

    /// Judges `value is TEST(argument)`, which `selectattr` can ask too.
    pub(super) fn check_test(
        &mut self,
        value: &ValueType,
        test: &str,
        argument: (&ValueType, Origin),
    ) {
        self.use_whole(value);
        self.use_whole(argument.0);
        match test {
            "eq" | "equalto" | "==" | "ne" | "!=" => {
                self.check_equality(value, argument.0, argument.1)
            }
            "in" => self.check_membership(value, argument.0, argument.1),
            _ => {}
        }
    }

    /// Judges a loop over `list` that has several variables.
    pub(super) fn check_unpacking(&mut self, list: &ValueType, at: Origin) {
        let error = Diagnostic::error("a loop over a map gives only its keys")
            .hint("for pairs, write `{% for key, value in map | items %}`");
        self.judge(at, "unpack", is_all(list, Shape::Object).then_some(error));
    }

    /// Judges the input of a filter such as `items`.
    pub(super) fn check_is_map(&mut self, filter: &str, input: &ValueType, at: Origin) {
        let error = Diagnostic::error(format!("`{filter}` takes a map, and this is a list"));
        self.judge(at, filter, is_all(input, Shape::Array).then_some(error));
    }
}

fn set_kinds(value: &ValueType) -> impl Iterator<Item = &TypeKind> {
    value.kinds.iter().filter(|kind| !matches!(kind, TypeKind::Unset | TypeKind::Null))
}

fn is_all(value: &ValueType, shape: Shape) -> bool {
    set_kinds(value).count() > 0 && set_kinds(value).all(|kind| kind.shape() == shape)
}

/// Why `field`, which comes from an input, never has the value `other`. An argument that is the same
/// in every call is no mistake, so only a schema decides.
fn never_equal(field: &ValueType, other: &ValueType) -> Option<Diagnostic> {
    let input = field.kinds.iter().find(|kind| matches!(kind, TypeKind::Input(_)))?;
    let [written] = &other.kinds[..] else { return None };
    if set_kinds(field).all(|kind| are_apart(kind.shape(), written.shape())) {
        let (is, is_not) = (input.name(), written.name());
        let hint =
            if written.shape() == Shape::String { "remove the quotes" } else { "add quotes" };
        let is_scalar = |kind: &TypeKind| !matches!(kind.shape(), Shape::Object | Shape::Array);
        let error =
            Diagnostic::error(format!("this compares {is} with {is_not}, which never match"));
        let is_quoting = [input, written].iter().any(|kind| kind.shape() == Shape::String);
        let is_quoting = is_quoting && is_scalar(input) && is_scalar(written);
        return Some(error.maybe_hint(is_quoting.then(|| hint.to_owned())));
    }
    let (text, choices) = (other.constant()?, field.texts()?);
    // An API server leaves an empty string where a field is not set.
    if text.is_empty() || choices.contains(text) {
        return None;
    }
    let choices = || choices.iter().map(|choice| choice.as_str());
    let listed = || format!("it is one of {}", Vec::from_iter(choices()).join(", "));
    let error = Diagnostic::error(format!("this value is never {}", quote(text)));
    Some(error.hint(suggest(text, choices()).unwrap_or_else(listed)))
}

fn are_apart(a: Shape, b: Shape) -> bool {
    use Shape::*;
    match (a, b) {
        (Any, _) | (_, Any) | (Integer | Number, Integer | Number) => false,
        (IntOrString | Quantity, other) | (other, IntOrString | Quantity) => {
            matches!(other, Boolean | Object | Array)
        }
        _ => a != b,
    }
}
