//! Prices CEL rules on an object without running them, from the sizes of the lists and strings that they read.
//!
//! The price is the worst case: no loop ends early. A step is one operation, or [`STEP_BYTES`] bytes handled.

use std::rc::Rc;

use kube_cel::CompiledSchema;
use kube_cel::cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, IdedExpr, LiteralValue};

use crate::data::node::Node;

const STEP_BYTES: f64 = 256.0;
/// The weight of a value, less its text and its parts.
const VALUE_BYTES: f64 = 32.0;
/// kube-cel compiles a pattern again for each match.
const PATTERN_STEPS: f64 = 50.0;

/// The rule at which `budget` runs out, and the part of `node` that it is about.
pub fn first_over_budget<'n, 's>(
    schema: &'s CompiledSchema,
    node: &'n Node,
    budget: &mut u64,
) -> Option<(&'n Node, &'s str)> {
    let mut own = None;
    let is_run =
        |rule: &&kube_cel::CompilationResult| !rule.is_transition_rule || rule.rule.optional_old_self == Some(true);
    for rule in schema.validations.iter().flatten().filter(is_run) {
        let own = own.get_or_insert_with(|| Size::of(vec![node]));
        let mut pricer = Pricer { variables: vec![("self", own.clone())], steps: 0.0 };
        rule.message_program.iter().chain([&rule.program]).for_each(|program| _ = pricer.size(program.expression()));
        match budget.checked_sub(pricer.steps as u64).filter(|_| !pricer.steps.is_nan()) {
            Some(left) => *budget = left,
            None => return Some((node, &rule.rule.rule)),
        }
    }
    let fields = node.entries().iter().map(|entry| {
        (schema.properties.get(entry.key.as_str()).or(schema.additional_properties.as_deref()), &entry.node)
    });
    let items = node.items().iter().map(|item| (schema.items.as_deref(), item));
    fields.chain(items).find_map(|(schema, part)| first_over_budget(schema?, part, budget))
}

/// A bound on a value. Floats, so that no product can overflow.
#[derive(Clone, Default)]
struct Size<'n> {
    /// If the value is read straight from the object: each node that it may be.
    nodes: Option<Rc<[&'n Node]>>,
    /// The length of the longest list or map in it.
    widest: f64,
    bytes: f64,
}

fn parts(node: &Node) -> impl Iterator<Item = &Node> {
    node.items().iter().chain(node.entries().iter().map(|entry| &entry.node))
}

fn length(node: &Node) -> f64 {
    (node.items().len() + node.entries().len()) as f64
}

fn measure(node: &Node) -> (f64, f64) {
    let keys: usize = node.entries().iter().map(|entry| entry.key.len()).sum();
    let own = (length(node), VALUE_BYTES + (node.text().len() + keys) as f64);
    parts(node).map(measure).fold(own, |(widest, bytes), part| (widest.max(part.0), bytes + part.1))
}

impl<'n> Size<'n> {
    fn of(nodes: Vec<&'n Node>) -> Size<'n> {
        let larger = |a: (f64, f64), b: (f64, f64)| (a.0.max(b.0), a.1.max(b.1));
        let (widest, bytes) = nodes.iter().map(|node| measure(node)).fold((0.0, VALUE_BYTES), larger);
        Size { nodes: Some(nodes.into()), widest, bytes }
    }

    fn made(widest: f64, bytes: f64) -> Size<'n> {
        Size { nodes: None, widest, bytes: bytes.max(VALUE_BYTES) }
    }

    fn length(&self) -> f64 {
        self.nodes.as_ref().map_or(self.widest, |nodes| nodes.iter().map(|node| length(node)).fold(0.0, f64::max))
    }

    /// The field `name`, or any item or value.
    fn part(&self, name: Option<&str>) -> Size<'n> {
        // A name with `__` is escaped, so it is not the key.
        match (&self.nodes, name.filter(|name| !name.contains("__"))) {
            (Some(nodes), Some(name)) => Size::of(nodes.iter().filter_map(|node| node.get(name)).collect()),
            (Some(nodes), None) => Size::of(nodes.iter().flat_map(|node| parts(node)).collect()),
            (None, _) => self.clone(),
        }
    }
}

struct Pricer<'e, 'n> {
    /// Innermost last.
    variables: Vec<(&'e str, Size<'n>)>,
    steps: f64,
}

impl<'e, 'n> Pricer<'e, 'n> {
    /// Adds the steps of `expression`, and gives the size of its value.
    fn size(&mut self, expression: &'e IdedExpr) -> Size<'n> {
        self.steps += 1.0;
        match &expression.expr {
            Expr::Ident(name) => self
                .variables
                .iter()
                .rfind(|(known, _)| known == name)
                .map(|(_, size)| size.clone())
                .unwrap_or_default(),
            Expr::Literal(LiteralValue::String(text)) => Size::made(0.0, VALUE_BYTES + text.len() as f64),
            Expr::Literal(_) => Size::made(0.0, 0.0),
            Expr::Select(select) => {
                let field = self.size(&select.operand).part(Some(&select.field));
                self.steps += field.bytes / STEP_BYTES;
                if select.test { Size::default() } else { field }
            }
            Expr::List(list) => self.collection(list.elements.iter()),
            Expr::Map(map) => self.collection(map.entries.iter().flat_map(|entry| match &entry.expr {
                EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
                EntryExpr::StructField(field) => vec![&field.value],
            })),
            Expr::Call(call) => self.call(call),
            Expr::Comprehension(each) => self.comprehension(each),
            // The interpreter panics on these, and no CRD can hold them.
            Expr::Struct(_) | Expr::Unspecified => {
                self.steps = f64::INFINITY;
                Size::default()
            }
        }
    }

    fn collection(&mut self, parts: impl Iterator<Item = &'e IdedExpr>) -> Size<'n> {
        let sizes: Vec<Size> = parts.map(|part| self.size(part)).collect();
        let widest = sizes.iter().map(|size| size.widest).fold(sizes.len() as f64, f64::max);
        Size::made(widest, VALUE_BYTES + sizes.iter().map(|size| size.bytes).sum::<f64>())
    }

    fn call(&mut self, call: &'e CallExpr) -> Size<'n> {
        let sizes: Vec<Size> =
            call.target.as_deref().into_iter().chain(&call.args).map(|part| self.size(part)).collect();
        let (Some(first), Some(last)) = (sizes.first(), sizes.last()) else { return Size::default() };
        let bytes: f64 = sizes.iter().map(|size| size.bytes).sum();
        let widest = sizes.iter().map(|size| size.widest).fold(0.0, f64::max);
        let name = call.func_name.rsplit('.').next().unwrap_or("");
        self.steps += match name {
            "matches" | "find" | "findAll" => PATTERN_STEPS + bytes * last.bytes / STEP_BYTES,
            "distinct" | "contains" | "equivalent" | "intersects" => (1.0 + widest) * bytes / STEP_BYTES,
            "size" | "_[_]" => 0.0,
            _ => bytes / STEP_BYTES,
        };
        let result = match name {
            "_[_]" => return first.part(None),
            "_+_" => Size::made(first.widest + last.widest, bytes),
            "_?_:_" => Size::made(widest, sizes.iter().map(|size| size.bytes).fold(0.0, f64::max)),
            "_&&_" | "_||_" | "!_" | "_==_" | "_!=_" | "_<_" | "_<=_" | "_>_" | "_>=_" | "@in" | "size" | "matches" => {
                Size::default()
            }
            "split" | "findAll" => Size::made(first.bytes - VALUE_BYTES + 1.0, first.bytes * VALUE_BYTES),
            "replace" => Size::made(0.0, first.bytes * (last.bytes - VALUE_BYTES + 1.0)),
            "join" => Size::made(0.0, bytes + call.args.len() as f64 * first.widest * last.bytes),
            "flatten" => Size::made(bytes / VALUE_BYTES, bytes),
            "range" => {
                let count = match call.args.first().map(|count| &count.expr) {
                    Some(Expr::Literal(LiteralValue::Int(count))) => **count as f64,
                    Some(Expr::Call(inner)) if inner.func_name == "size" => {
                        self.variables.iter().map(|(_, size)| size.widest).fold(0.0, f64::max)
                    }
                    _ => f64::INFINITY,
                };
                Size::made(count, count * VALUE_BYTES)
            }
            // Encoding and quoting make a string longer.
            _ => Size::made(widest, 2.0 * bytes),
        };
        self.steps += result.bytes / STEP_BYTES;
        result
    }

    fn comprehension(&mut self, each: &'e ComprehensionExpr) -> Size<'n> {
        let (range, start) = (self.size(&each.iter_range), self.size(&each.accu_init));
        let (turns, before, outer) = (range.length(), std::mem::take(&mut self.steps), self.variables.len());
        self.variables.extend([(each.accu_var.as_str(), start), (each.iter_var.as_str(), range.part(None))]);
        self.size(&each.loop_cond);
        let step = self.size(&each.loop_step);
        self.variables.truncate(outer);
        let result = match each.accu_init.expr {
            Expr::List(_) => Size::made(turns.max(step.widest), turns * step.bytes),
            _ => Size::default(),
        };
        // The result so far is copied on each turn.
        self.steps = before + turns * (self.steps + result.bytes / STEP_BYTES);
        result
    }
}
