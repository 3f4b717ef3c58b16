//! Checks every branch of a pack's templates against its schemas, with no resource.
//!
//! Each template is followed once for each kind and each caller, with types in place of values. A name is wrong only if
//! it is wrong every time, and where a type is not known, nothing is said.

mod arguments;
mod calls;
mod expressions;
mod fields;
mod filters;
mod keys;
mod layout;
mod lists;
mod manifests;
mod statements;
mod types;

use std::collections::hash_map::Entry;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use minijinja::machinery::ast::Stmt;
use minijinja::machinery::parse;
use minijinja::{Error, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use self::keys::Keys;
use self::layout::Layout;
use self::statements::{Frame, State};
use self::types::{Id, Input, Kind, Source, Type, id};
use super::stop::UNSET_HINT;
use super::{Engine, Stop, compile};
use crate::data::diagnostic::{Diagnostic, Diagnostics};
use crate::data::limits;
use crate::data::source::Origin;
use crate::engine::snapshot::Mask;
use crate::kubernetes::schema::{Shape, Ty};

/// The filter that ends a run which reads a misspelt field.
const MISSPELT: &str = "_misspelt";

/// All that a pack says of the values in its templates.
pub struct PackTypes<'a> {
    /// One for each version that has a schema of its own.
    pub kinds: Vec<KindTypes<'a>>,
    pub values: Ty,
    /// Each with its `apiVersion` and `kind`.
    pub observes: Vec<(SmolStr, SmolStr, Arc<Mask>)>,
    /// The same for the files that no template reaches, such as `hazards`.
    pub others_observe: Vec<(SmolStr, SmolStr, Arc<Mask>)>,
    pub renders: Vec<(SmolStr, SmolStr, Ty)>,
    /// The type of an object that is looked up.
    pub type_of: &'a dyn Fn(&str, &str) -> Option<Ty>,
}

pub struct KindTypes<'a> {
    pub kind: SmolStr,
    pub ty: Ty,
    /// The number of each template, and of its `each`.
    pub templates: &'a [(usize, Option<usize>)],
    /// Whether they give the resource in another version, and no manifests.
    pub converts: bool,
}

/// The fields that templates read, each as a kind or `values`, and then its keys with dots. `*` is any key of a map.
#[derive(Default)]
pub struct Reads {
    pub parts: FxHashSet<SmolStr>,
    /// With all that is in them.
    pub wholes: FxHashSet<SmolStr>,
}

#[derive(Clone)]
struct Miss {
    error: Diagnostic,
    /// Whether a run that gets there must end with the error.
    stops_run: bool,
}

#[derive(Clone)]
struct Unguarded {
    needs: Vec<Id>,
    origin: Origin,
    what: String,
}

/// What following a template gave.
#[derive(Default)]
struct Outcome {
    document: Type,
    result: Type,
    unguarded: Vec<Unguarded>,
    /// What is set once it has run, since it would have ended the run otherwise.
    set: Vec<Id>,
}

struct Checker<'a> {
    engine: &'a Engine,
    pack: &'a PackTypes<'a>,
    /// If not, only misspelt fields are of interest, and a type is kept only if it is certain.
    is_thorough: bool,
    trees: FxHashMap<usize, (Rc<Stmt<'a>>, Rc<Layout>)>,
    /// The globals, for the template in hand.
    resource: Type,
    written: Type,
    values: Type,
    item: Type,
    /// Of the templates that were followed without arguments, and whether they could have had any.
    memo: FxHashMap<(usize, bool), Rc<Outcome>>,
    callers: Vec<usize>,
    /// Whether the name of some fragment is computed, so that it may be any.
    calls_any: bool,
    observes: &'a [(SmolStr, SmolStr, Arc<Mask>)],
    /// By place and subject: the error, or `None` once it has been right.
    verdicts: FxHashMap<(Origin, SmolStr), Option<Miss>>,
    /// For a field that was missed: its file, the start of the expression that reads it, and the end of that.
    readings: FxHashMap<Origin, (usize, usize, Range<usize>)>,
    /// The values that come from a fragment which always gives a list, each with that file.
    list_results: FxHashMap<Id, usize>,
    misused_lists: FxHashMap<Origin, Diagnostic>,
    reads: Reads,
    keys: Keys,
    steps: usize,
    depth: usize,
}

impl Engine {
    /// What is wrong in the templates, and what they read. There are no reads if they are too large to follow.
    pub fn lint(&self, pack: &PackTypes) -> (Diagnostics, Option<Reads>) {
        let checker = Checker::run(self, pack, true);
        if checker.steps > limits::LINT_STEPS {
            let warning = Diagnostic::warning("the templates are too large, or nested too deeply, to be checked");
            return (vec![warning.at(self.files[0].origin)], None);
        }
        let misses = checker.verdicts.into_iter().filter_map(|((at, _), miss)| Some(miss?.error.at(at)));
        let layouts = checker.trees.values().flat_map(|(_, layout)| layout.errors.clone());
        let errors: Diagnostics = misses.chain(layouts).chain(checker.misused_lists.into_values()).collect();
        (if errors.is_empty() { checker.keys.strays() } else { errors }, Some(checker.reads))
    }

    /// Makes each field that nothing could supply an error for the run that reads it. A run alone cannot tell, where the
    /// field is below an unset one, or in a map that a template made.
    pub fn refusing_misspelt(self, pack: &PackTypes) -> Result<Engine, Diagnostics> {
        let checker = Checker::run(&self, pack, false);
        if !checker.misused_lists.is_empty() {
            return Err(checker.misused_lists.into_values().collect());
        }
        let (mut errors, mut edits) = (Vec::new(), FxHashMap::<usize, Vec<_>>::default());
        for ((at, _), miss) in checker.verdicts.iter().filter(|_| checker.steps <= limits::LINT_STEPS) {
            if let (Some(Miss { error, stops_run: true }), Some((file, start, end))) = (miss, checker.readings.get(at))
            {
                let ending = format!("{}|{MISSPELT}({}))", &self.files[*file].text[end.clone()], errors.len());
                edits.entry(*file).or_default().extend([(*start..*start, "(".to_owned()), (end.clone(), ending)]);
                errors.push(error.clone());
            }
        }
        drop(checker);
        if edits.is_empty() {
            return Ok(self);
        }
        let Engine { mut env, mut files, .. } = self;
        env.add_filter(MISSPELT, move |value: &Value, number: usize| match errors.get(number) {
            Some(error) if value.is_undefined() => Err(Error::from(Stop::from(error.clone()))),
            _ => Ok(value.clone()),
        });
        for (file, edits) in edits {
            files[file].edit(edits);
            compile::add(&mut env, &files[file])?;
        }
        Ok(Engine::of(env, files))
    }
}

fn input(ty: &Ty, source: Source, path: &str) -> Type {
    let input = Input { ty: Some(ty.clone()), readable: None, source, path: path.into() };
    Type { id: id(path), ..Kind::Input(Rc::new(input)).into() }
}

impl<'a> Checker<'a> {
    fn run(engine: &'a Engine, pack: &'a PackTypes<'a>, is_thorough: bool) -> Checker<'a> {
        let mut checker = Checker {
            engine,
            pack,
            is_thorough,
            trees: FxHashMap::default(),
            resource: Type::any(),
            written: Type::any(),
            values: input(&pack.values, Source::Values, "values"),
            item: Type::any(),
            memo: FxHashMap::default(),
            callers: Vec::new(),
            calls_any: false,
            observes: &pack.observes,
            verdicts: FxHashMap::default(),
            readings: FxHashMap::default(),
            list_results: FxHashMap::default(),
            misused_lists: FxHashMap::default(),
            reads: Reads::default(),
            keys: Keys::default(),
            steps: 0,
            depth: 0,
        };
        for kind in &pack.kinds {
            checker.enter(kind);
            kind.templates.iter().for_each(|(file, each)| checker.entry(*file, *each, kind.converts));
        }
        checker.observes = &pack.others_observe;
        // What no template names may be called by a computed name, or by another pack.
        let is_left = |file: &usize| {
            (checker.calls_any || !checker.trees.contains_key(file)) && !engine.name(*file).contains('#')
        };
        let left: Vec<usize> = (0..engine.files.len()).filter(is_left).collect();
        for kind in
            pack.kinds.iter().map(Some).chain(pack.kinds.is_empty().then_some(None)).filter(|_| !left.is_empty())
        {
            kind.inspect(|kind| checker.enter(kind));
            checker.item = Type::any();
            for file in &left {
                let outcome = checker.template(*file, Vec::new(), true);
                checker.use_whole(&outcome.document);
            }
        }
        checker
    }

    fn enter(&mut self, kind: &KindTypes) {
        self.resource = input(&kind.ty, Source::Defaulted, &kind.kind);
        self.written = input(&kind.ty, Source::Written, &kind.kind);
        self.item = Kind::Unset.into();
        self.memo.clear();
    }

    fn entry(&mut self, file: usize, each: Option<usize>, converts: bool) {
        let list = each.map(|each| self.template(each, Vec::new(), false));
        if let Some(list) = &list {
            self.item = self.item(&list.result, None);
            self.memo.clear();
        }
        let outcome = self.template(file, Vec::new(), false);
        match converts {
            true => self.use_whole(&outcome.document),
            false => self.documents(&outcome.document),
        }
        // With an item, the list is set.
        let is_set = |id: &Id| list.iter().any(|list| list.result.if_true.contains(id) || list.set.contains(id));
        let own = outcome.unguarded.iter().filter(|it| !it.needs.iter().all(is_set));
        for Unguarded { origin, what, .. } in own.chain(list.iter().flat_map(|it| &it.unguarded)) {
            let error = Diagnostic::error(format!("{what} may be unset here"));
            self.judge(*origin, "unset", Some(error.hint(format!("drop the key with `| optional`, {UNSET_HINT}"))));
        }
        if list.is_some() {
            self.item = Kind::Unset.into();
            self.memo.clear();
        }
    }

    /// Follows the template numbered `file`. With `is_open`, it may have other variables too.
    fn template(&mut self, file: usize, mut variables: Vec<(SmolStr, Type)>, mut is_open: bool) -> Rc<Outcome> {
        let unknown = || Rc::new(Outcome { document: Type::any(), result: Type::any(), ..Outcome::default() });
        if self.callers.contains(&file) {
            // It calls itself, so it is followed once more, for any arguments.
            variables.iter().for_each(|(_, value)| self.use_whole(value));
            (variables, is_open) = (Vec::new(), true);
        }
        let key = variables.is_empty().then_some((file, is_open));
        if let Some(known) = key.and_then(|key| self.memo.get(&key)) {
            return known.clone();
        }
        self.memo.extend(key.map(|key| (key, unknown())));
        let (engine, template) = (self.engine, &self.engine.files[file]);
        if let Entry::Vacant(slot) = self.trees.entry(file) {
            let Ok(tree) = parse(&template.text, "", engine.env.syntax().clone()) else { return unknown() };
            let Stmt::Template(root) = &tree else { return unknown() };
            let layout = Rc::new(Layout::new(&engine.files, file, &root.children));
            slot.insert((Rc::new(tree), layout));
        }
        let (tree, layout) = self.trees[&file].clone();
        let Stmt::Template(root) = &*tree else { return unknown() };

        let signature = &template.signature;
        let absent = signature.parameters.iter().map(|parameter| {
            let value = if is_open { Type::any() } else { Type::unset(&parameter.name) };
            (parameter.name.clone(), value)
        });
        let state = State { variables: absent.chain(variables).collect(), ..State::default() };
        let mut frame = Frame {
            file,
            layout,
            state,
            is_open,
            holes: Default::default(),
            prints_text: false,
            unguarded: Vec::new(),
        };
        self.callers.push(file);
        self.body(&mut frame, &root.children);
        self.callers.pop();

        self.check_texts(&frame);
        let mut document = frame.layout.document(&frame.holes);
        document.kinds.extend((!frame.layout.is_exact && !self.is_thorough).then_some(Kind::Any));
        if self.is_thorough {
            self.note_keys(&document);
        }
        let result = frame.layout.result(document.clone(), signature.gives);
        let outcome = Rc::new(Outcome { document, result, unguarded: frame.unguarded, set: frame.state.set });
        self.memo.extend(key.map(|key| (key, outcome.clone())));
        outcome
    }

    fn check_texts(&mut self, frame: &Frame) {
        for at in if self.is_thorough { frame.layout.texts() } else { Vec::new() } {
            let Some(first) = frame.holes.get(&at).and_then(|value| value.kinds.first()) else { continue };
            let is_data =
                frame.holes[&at].kinds.iter().all(|kind| matches!(kind.shape(), Shape::Object | Shape::Array));
            let error = Diagnostic::error(format!("this is {}, and cannot be part of a string", first.name()));
            self.judge(at, "text", is_data.then_some(error));
        }
    }

    fn spend(&mut self) -> bool {
        self.steps += 1;
        self.steps <= limits::LINT_STEPS
    }

    /// Goes one level down, which the caller undoes. False if there is no going on.
    fn descend(&mut self) -> bool {
        self.depth += 1;
        self.steps += if self.depth > limits::LINT_DEPTH { limits::LINT_STEPS } else { 0 };
        self.spend()
    }

    fn hit(&mut self, at: Origin, subject: &str) {
        self.verdicts.insert((at, subject.into()), None);
    }

    fn miss(&mut self, at: Origin, subject: &str, miss: Miss) {
        self.verdicts.entry((at, subject.into())).or_insert(Some(miss));
    }

    fn is_missed(&self, at: Origin, subject: &str) -> bool {
        self.verdicts.get(&(at, subject.into())).is_some_and(Option::is_some)
    }

    fn judge(&mut self, at: Origin, subject: &str, error: Option<Diagnostic>) {
        match error {
            Some(error) => self.miss(at, subject, Miss { error, stops_run: false }),
            None => self.hit(at, subject),
        }
    }
}
