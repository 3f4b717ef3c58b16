//! Follows a template's statements with the facts unknown. Each expression is left to minijinja where that can be done.

use std::rc::Rc;
use std::sync::Arc;

use minijinja::machinery::ast::{self, CallArg, Expr, Stmt};
use minijinja::machinery::{self, CodeGenerator};
use minijinja::value::Object;
use minijinja::{AutoEscape, Value};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::partial::{self, Partial, unknown};
use crate::data::limits;
use crate::data::node::Node;
use crate::engine::template::fill::Draft;
use crate::engine::template::record::{self, HOLE, Silence, SourcePiece};
use crate::engine::template::{Run, Scope, Stop, value};

/// What a template gives on each path that was followed to its end.
#[derive(Default)]
pub struct Paths {
    pub documents: Vec<Vec<Node>>,
    /// Whether those are all of its paths.
    pub is_complete: bool,
}

pub fn follow(scope: &Arc<Scope>, file: usize, run: Option<&Run>) -> Paths {
    let globals = Value::from_object(scope.frame(run.map(|run| run.0.clone())));
    let mut walker =
        Walker { scope, globals, trees: FxHashMap::default(), memo: FxHashMap::default(), steps: 0, depth: 0 };
    walker.paths(file, Vec::new())
}

type Variables = Vec<(SmolStr, Value)>;

struct Walker<'a> {
    scope: &'a Scope,
    globals: Value,
    trees: FxHashMap<usize, Rc<Stmt<'a>>>,
    /// The results of fragments without arguments.
    memo: FxHashMap<usize, Value>,
    steps: u64,
    depth: usize,
}

/// One way through a template.
#[derive(Default)]
struct Path {
    variables: Variables,
    /// The answer to each unknown condition, in the order in which they are met. One that is not here yet is true.
    choices: Vec<bool>,
    chosen: usize,
    pieces: Vec<SourcePiece>,
    holes: Vec<Node>,
}

/// Why statements ended early.
enum Exit {
    Break,
    Continue,
    /// At `wait` or `fail`, so the path gives nothing.
    Stopped,
    /// At what cannot be followed.
    Lost,
}

impl Path {
    fn choose(&mut self) -> bool {
        if self.chosen == self.choices.len() {
            self.choices.push(true);
        }
        self.chosen += 1;
        self.choices[self.chosen - 1]
    }

    fn emit(&mut self, value: &Value) {
        if value.downcast_object_ref::<Silence>().is_none() {
            self.pieces.push(HOLE);
            self.holes.push(partial::to_node(value));
        }
    }

    fn assign(&mut self, target: &Expr, value: Value) {
        let targets = match target {
            Expr::Var(variable) => return self.variables.push((variable.id.into(), value)),
            Expr::List(list) => &list.items,
            Expr::Tuple(tuple) => &tuple.items,
            // A field of a `namespace()`, which is unknown from the start.
            _ => return,
        };
        for (index, target) in targets.iter().enumerate() {
            let part = record::unless_stopped(|| value.get_item_by_index(index).ok()).flatten();
            self.assign(target, part.unwrap_or_else(unknown));
        }
    }
}

impl<'a> Walker<'a> {
    fn paths(&mut self, file: usize, given: Variables) -> Paths {
        let hidden = self.scope.engine.files[file].signature.hidden.iter();
        let variables: Variables = hidden.map(|name| (name.clone(), Value::UNDEFINED)).chain(given).collect();
        let (mut paths, mut choices) = (Paths::default(), Vec::new());
        for _ in 0..limits::OUTLOOK_PATHS {
            let mut path = Path { variables: variables.clone(), choices, ..Path::default() };
            match self.template(file, &mut path) {
                // Two conditions that are really one can give text that is not YAML, on a path that no run takes.
                Ok(()) => paths.documents.extend(self.scope.engine.skeleton(file, &mut path.pieces).map(|skeleton| {
                    let filled = skeleton.documents.iter().map(|part| partial::fill(part, &path.holes));
                    filled.filter(|document| !document.is_null()).collect()
                })),
                Err(Exit::Stopped) => {}
                Err(_) => break,
            }
            choices = path.choices;
            let Some(last) = choices.iter().rposition(|choice| *choice) else {
                paths.is_complete = true;
                break;
            };
            choices.truncate(last);
            choices.push(false);
        }
        paths
    }

    fn template(&mut self, file: usize, path: &mut Path) -> Result<(), Exit> {
        let engine = &self.scope.engine;
        if let std::collections::hash_map::Entry::Vacant(slot) = self.trees.entry(file) {
            let tree = machinery::parse(&engine.files[file].text, "", engine.env.syntax().clone());
            slot.insert(Rc::new(tree.map_err(|_| Exit::Lost)?));
        }
        let tree = self.trees[&file].clone();
        let (Stmt::Template(template), ..limits::OUTLOOK_DEPTH) = (&*tree, self.depth) else { return Err(Exit::Lost) };
        self.depth += 1;
        let result = self.statements(&template.children, file, path);
        self.depth -= 1;
        result
    }

    fn statements(&mut self, statements: &[Stmt<'a>], file: usize, path: &mut Path) -> Result<(), Exit> {
        statements.iter().try_for_each(|statement| self.statement(statement, file, path))
    }

    fn statement(&mut self, statement: &Stmt<'a>, file: usize, path: &mut Path) -> Result<(), Exit> {
        self.steps += 20;
        match statement {
            _ if self.steps > limits::TEMPLATE_STEPS => return Err(Exit::Lost),
            _ if matches!(called_by(statement), Some("wait" | "fail")) => return Err(Exit::Stopped),
            _ if called_by(statement) == Some("warn") => {}
            Stmt::EmitRaw(text) if text.raw.is_empty() => {}
            Stmt::EmitRaw(text) => {
                let start = text.raw.as_ptr().addr().checked_sub(self.scope.engine.files[file].text.as_ptr().addr());
                let start = start.ok_or(Exit::Lost)? as u32;
                path.pieces.push(SourcePiece { file: file as u32, start, length: text.raw.len() as u32 });
            }
            Stmt::EmitExpr(emit) => {
                let value = self.value(&emit.expr, path);
                path.emit(&value);
            }
            Stmt::IfCond(branch) => {
                // A gate may open whatever it tests, so both sides count.
                let is_gate = branch.true_body.iter().chain(&branch.false_body).any(|it| called_by(it) == Some("wait"));
                let is_taken = if is_gate { path.choose() } else { self.condition(&branch.expr, path) };
                self.statements(if is_taken { &branch.true_body } else { &branch.false_body }, file, path)?;
            }
            Stmt::ForLoop(each) => self.each(each, file, path)?,
            Stmt::Set(set) => {
                let value = self.value(&set.expr, path);
                path.assign(&set.target, value);
            }
            Stmt::WithBlock(with) => {
                let outer = path.variables.len();
                for (target, expression) in &with.assignments {
                    let value = self.value(expression, path);
                    path.assign(target, value);
                }
                let result = self.statements(&with.body, file, path);
                path.variables.truncate(outer);
                result?;
            }
            Stmt::Include(include) => {
                let name = self.value(&include.name, path);
                let included = name.as_str().and_then(|name| self.scope.engine.number(name));
                self.template(included.ok_or(Exit::Lost)?, path)?;
            }
            Stmt::SetBlock(set) => path.assign(&set.target, unknown()),
            Stmt::Macro(declared) => path.variables.push((declared.name.into(), unknown())),
            Stmt::Import(import) => path.assign(&import.name, unknown()),
            Stmt::FromImport(import) => {
                import.names.iter().for_each(|(name, alias)| path.assign(alias.as_ref().unwrap_or(name), unknown()));
            }
            Stmt::FilterBlock(_) | Stmt::CallBlock(_) => path.emit(&unknown()),
            Stmt::Break(_) => return Err(Exit::Break),
            Stmt::Continue(_) => return Err(Exit::Continue),
            Stmt::Do(_) => {}
            _ => return Err(Exit::Lost),
        }
        Ok(())
    }

    /// A list that is unknown has no item, or else one that stands for all.
    fn each(&mut self, each: &ast::ForLoop<'a>, file: usize, path: &mut Path) -> Result<(), Exit> {
        let list = self.value(&each.iter, path);
        let known = record::unless_stopped(|| Some(list.try_iter().ok()?.take(limits::RUNS).collect::<Vec<_>>()));
        let known = known.flatten();
        let is_counted = known.is_some() && each.filter_expr.is_none();
        let items = known.unwrap_or_else(|| Vec::from_iter(path.choose().then(unknown)));
        let (outer, length, mut has_run) = (path.variables.len(), items.len() as i64, false);
        for (index, item) in (0..).zip(items) {
            path.assign(&each.target, item);
            let mut position = Node::object([("index", Node::from(index + 1)), ("index0", index.into())]);
            position.set("first", (index == 0).into());
            position.set("last", (index + 1 == length).into());
            position.set(partial::unknown_node().text(), partial::unknown_node().clone());
            path.variables.push(("loop".into(), if is_counted { partial::wrap(&position) } else { unknown() }));
            let is_wanted = each.filter_expr.as_ref().is_none_or(|filter| self.condition(filter, path));
            has_run |= is_wanted;
            let result = if is_wanted { self.statements(&each.body, file, path) } else { Ok(()) };
            path.variables.truncate(outer);
            match result {
                Ok(()) | Err(Exit::Continue) => {}
                Err(Exit::Break) => break,
                Err(exit) => return Err(exit),
            }
        }
        if has_run { Ok(()) } else { self.statements(&each.else_body, file, path) }
    }

    fn condition(&mut self, expression: &Expr<'a>, path: &mut Path) -> bool {
        let value = self.value(expression, path);
        if value.downcast_object_ref::<Partial>().is_some() { path.choose() } else { value.is_true() }
    }

    fn value(&mut self, expression: &Expr<'a>, path: &mut Path) -> Value {
        if let Some(value) = self.exactly(expression, path) {
            return value;
        }
        let mut node = |expression: &Expr<'a>| partial::to_node(&self.value(expression, path));
        match expression {
            Expr::GetAttr(get) => partial::wrap(partial::field(&node(&get.expr), get.name)),
            Expr::Map(map) if let Some(keys) = map.keys.iter().map(constant_text).collect::<Option<Vec<_>>>() => {
                partial::wrap(&Node::object(keys.into_iter().zip(map.values.iter().map(node))))
            }
            Expr::Call(call) if name_of(call) == Some("fragment") => self.fragment(call, path).unwrap_or_else(unknown),
            _ => unknown(),
        }
    }

    /// The value of `expression`, if it needs nothing that is unknown.
    fn exactly(&mut self, expression: &Expr<'a>, path: &Path) -> Option<Value> {
        let engine = &self.scope.engine;
        if self.steps > limits::TEMPLATE_STEPS
            || matches!(expression, Expr::Call(it) if name_of(it) == Some("namespace"))
        {
            return None;
        }
        let mut generator = CodeGenerator::new("", "");
        generator.compile_expr(expression);
        let ((instructions, blocks), mut text) = (generator.finish(), String::new());
        let context = Value::from_object(Context { variables: path.variables.clone(), globals: self.globals.clone() });
        let mut output = machinery::make_string_output(&mut text);
        let evaluate = || machinery::eval(&engine.env, &instructions, context, &blocks, &mut output, AutoEscape::None);
        match record::unless_stopped(evaluate)? {
            Ok((value, state)) => {
                self.steps += state.fuel_levels().map_or(0, |(used, _)| used);
                value.filter(|value| value.downcast_object_ref::<Draft>().is_none())
            }
            Err(error) => {
                if matches!(Stop::of(&error, engine), Stop::Broken(errors) if errors.iter().any(|it| it.is_runaway)) {
                    self.steps += limits::TEMPLATE_STEPS;
                }
                None
            }
        }
    }

    fn fragment(&mut self, call: &ast::Call<'a>, path: &mut Path) -> Option<Value> {
        let [CallArg::Pos(name), arguments @ ..] = &call.args[..] else { return None };
        let file = self.scope.engine.number(&value::scalar_text(&self.value(name, path))?)?;
        if let Some(known) = self.memo.get(&file).filter(|_| arguments.is_empty()) {
            return Some(known.clone());
        }
        let mut variables = Variables::new();
        for argument in arguments {
            let CallArg::Kwarg(key, expression) = argument else { return None };
            variables.push(((*key).into(), self.value(expression, path)));
        }
        let paths = self.paths(file, variables);
        let gives = self.scope.engine.files[file].signature.gives;
        let results = paths.documents.into_iter().map(|all| gives.result(all, Default::default()).unwrap_or_default());
        let result = results.reduce(|a, b| partial::either(&a, &b)).filter(|_| paths.is_complete);
        let value = result.map_or_else(unknown, |node| partial::wrap(&node));
        self.memo.extend(arguments.is_empty().then(|| (file, value.clone())));
        Some(value)
    }
}

fn constant_text(expression: &Expr) -> Option<SmolStr> {
    if let Expr::Const(constant) = expression { value::scalar_text(&constant.value) } else { None }
}

fn name_of<'a>(call: &ast::Call<'a>) -> Option<&'a str> {
    if let Expr::Var(function) = &call.expr { Some(function.id) } else { None }
}

/// The function that a statement does nothing but call.
fn called_by<'a>(statement: &Stmt<'a>) -> Option<&'a str> {
    match statement {
        Stmt::Do(call) => name_of(&call.call),
        Stmt::EmitExpr(emit) if let Expr::Call(call) = &emit.expr => name_of(call),
        _ => None,
    }
}

/// What one expression sees.
#[derive(Debug)]
struct Context {
    variables: Variables,
    globals: Value,
}

impl Object for Context {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let own = self.variables.iter().rfind(|(name, _)| Some(name.as_str()) == key.as_str());
        own.map(|(_, value)| value.clone()).or_else(|| self.globals.as_object()?.get_value(key)).map(partial::read)
    }
}
