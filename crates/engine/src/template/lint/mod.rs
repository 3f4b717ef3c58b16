//! Checks every branch of a pack's templates against its schemas, with no resource.
//!
//! Each template is followed once for each kind and each caller, with types in place of values. A
//! name is wrong only if it is wrong every time, and where a type is not known, nothing is said.

mod arguments;
mod calls;
mod conditions;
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
use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::limits;
use opless_data::source::Origin;
use opless_kubernetes::schema::{Shape, Ty};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use self::keys::Keys;
use self::layout::Layout;
use self::statements::{Knowledge, Visit};
use self::types::{Id, Input, InputSource, TypeKind, ValueType, id};
use super::stop::UNSET_HINT;
use super::{Engine, Stop, compile};
use crate::snapshot::Mask;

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
    /// Why a lookup of a kind with no type is surely a slip.
    pub slip: &'a dyn Fn(&str, &str) -> Option<Diagnostic>,
}

pub struct KindTypes<'a> {
    pub kind: SmolStr,
    pub ty: Ty,
    /// The number of each template, and of its `each`.
    pub templates: &'a [(usize, Option<usize>)],
    /// Whether they give the resource in another version, and no manifests.
    pub converts: bool,
}

/// The fields that templates read, each as a kind or `values`, and then its keys with dots. `*` is
/// any key of a map.
#[derive(Default)]
pub struct Reads {
    pub parts: FxHashSet<SmolStr>,
    /// With all that is in them.
    pub wholes: FxHashSet<SmolStr>,
    /// The kinds that `declared` is asked for.
    pub kinds: FxHashSet<SmolStr>,
    /// Whether any part of any kind may be read, as when a lookup's kind is computed.
    pub has_any_kind: bool,
}

impl Reads {
    pub fn may_look_up(&self, kind: &str) -> bool {
        self.has_any_kind || self.kinds.contains(kind)
    }
}

/// What a pack's templates may read and give. Where that is in doubt, they may.
#[derive(Default)]
pub struct Survey {
    pub reads: Reads,
    /// By the number of a template, if all the kinds that it gives are known.
    gives: FxHashMap<usize, Option<FxHashSet<SmolStr>>>,
}

impl Survey {
    pub fn may_give(&self, template: usize, kind: &str) -> bool {
        self.gives.get(&template).and_then(Option::as_ref).is_none_or(|kinds| kinds.contains(kind))
    }
}

/// A name or a value that was wrong on one path. It is reported unless it is right on another.
#[derive(Clone)]
struct Miss {
    error: Diagnostic,
    /// Whether a run that gets there must end with the error.
    stops_run: bool,
}

/// A use of a value that may be unset.
#[derive(Clone)]
struct Unguarded {
    /// The optional values that a guard would have to test.
    needs: Vec<Id>,
    origin: Origin,
    what: String,
}

/// An expression that reads a field, as offsets in the text of `file`.
struct Reading {
    file: usize,
    start: usize,
    last_token: Range<usize>,
}

/// What following a template gave.
#[derive(Default)]
struct Followed {
    document: ValueType,
    /// The same, as if each combination of branches had been followed.
    likely: ValueType,
    result: ValueType,
    unguarded: Vec<Unguarded>,
    /// What is set once it has run, since it would have ended the run otherwise.
    set: Vec<Id>,
}

struct Checker<'a> {
    engine: &'a Engine,
    pack: &'a PackTypes<'a>,
    /// True for `opless lint`. When a pack only loads, a type is kept only if it is certain.
    is_thorough: bool,
    trees: FxHashMap<usize, (Rc<Stmt<'a>>, Rc<Layout>)>,
    /// The globals, for the template in hand.
    resource: ValueType,
    written: ValueType,
    values: ValueType,
    item: ValueType,
    /// The templates that were followed without arguments, by their number and by `is_open`.
    memo: FxHashMap<(usize, bool), Rc<Followed>>,
    callers: Vec<usize>,
    /// Whether the name of some fragment is computed, so that it may be any.
    calls_any: bool,
    observes: &'a [(SmolStr, SmolStr, Arc<Mask>)],
    /// For each name or value at a place: its error, or `None` once it has been right on some path.
    verdicts: FxHashMap<(Origin, SmolStr), Option<Miss>>,
    /// Where each field that was missed is read.
    readings: FxHashMap<Origin, Reading>,
    /// The values that come from a fragment which always gives a list, each with that file.
    list_results: FxHashMap<Id, usize>,
    misused_lists: FxHashMap<Origin, Diagnostic>,
    reads: Reads,
    /// As in [`Survey`].
    gives: FxHashMap<usize, Option<FxHashSet<SmolStr>>>,
    keys: Keys,
    steps: usize,
    depth: usize,
}

impl Engine {
    /// What is wrong in the templates, and what they read. There are no reads if they are too large
    /// to follow.
    pub fn lint(&self, pack: &PackTypes) -> (Diagnostics, Option<Reads>) {
        let checker = Checker::run(self, pack, true);
        if checker.steps > limits::LINT_STEPS {
            let warning = Diagnostic::warning(
                "the templates are too large, or nested too deeply, to be checked",
            );
            return (vec![warning.at(self.files[0].origin)], None);
        }
        let misses =
            checker.verdicts.into_iter().filter_map(|((at, _), miss)| Some(miss?.error.at(at)));
        let layouts = checker.trees.values().flat_map(|(_, layout)| layout.errors.clone());
        let errors: Diagnostics =
            misses.chain(layouts).chain(checker.misused_lists.into_values()).collect();
        (if errors.is_empty() { checker.keys.likely_typos() } else { errors }, Some(checker.reads))
    }

    pub fn survey(&self, pack: &PackTypes) -> Survey {
        Checker::run(self, pack, false).into_survey()
    }

    /// Rewrites the templates so that a run which reads a misspelt field fails. A run cannot tell
    /// by itself if the field is below an unset one, or in a map that a template made: there it is
    /// merely unset.
    pub fn refusing_misspelt(self, pack: &PackTypes) -> Result<(Engine, Survey), Diagnostics> {
        let checker = Checker::run(&self, pack, false);
        if !checker.misused_lists.is_empty() {
            return Err(checker.misused_lists.into_values().collect());
        }
        let mut errors = Vec::new();
        let mut edits = FxHashMap::<usize, Vec<_>>::default();
        for (error, Reading { file, start, last_token }) in checker.misspelt_fields() {
            let ending = format!(
                "{}|{MISSPELT}({}))",
                &self.files[*file].text[last_token.clone()],
                errors.len()
            );
            edits
                .entry(*file)
                .or_default()
                .extend([(*start..*start, "(".to_owned()), (last_token.clone(), ending)]);
            errors.push(error.clone());
        }
        let survey = checker.into_survey();
        if edits.is_empty() {
            return Ok((self, survey));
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
        Ok((Engine::of(env, files), survey))
    }
}

fn input(ty: &Ty, source: InputSource, path: &str) -> ValueType {
    let input = Input { ty: Some(ty.clone()), readable: None, source, path: path.into() };
    ValueType { id: id(path), ..TypeKind::Input(Rc::new(input)).into() }
}

impl<'a> Checker<'a> {
    fn run(engine: &'a Engine, pack: &'a PackTypes<'a>, is_thorough: bool) -> Checker<'a> {
        let mut checker = Checker {
            engine,
            pack,
            is_thorough,
            trees: FxHashMap::default(),
            resource: ValueType::any(),
            written: ValueType::any(),
            values: input(&pack.values, InputSource::Values, "values"),
            item: ValueType::any(),
            memo: FxHashMap::default(),
            callers: Vec::new(),
            calls_any: false,
            observes: &pack.observes,
            verdicts: FxHashMap::default(),
            readings: FxHashMap::default(),
            list_results: FxHashMap::default(),
            misused_lists: FxHashMap::default(),
            reads: Reads::default(),
            gives: FxHashMap::default(),
            keys: Keys::default(),
            steps: 0,
            depth: 0,
        };
        for kind in &pack.kinds {
            checker.enter(kind);
            for (file, each) in kind.templates {
                checker.entry(*file, *each, kind.converts);
            }
        }
        checker.follow_the_rest();
        checker
    }

    fn into_survey(self) -> Survey {
        if self.steps > limits::LINT_STEPS {
            let reads = Reads { has_any_kind: true, ..Reads::default() };
            return Survey { reads, ..Survey::default() };
        }
        Survey { reads: self.reads, gives: self.gives }
    }

    /// Follows the files that no template names. They may be called by a computed name, or by
    /// another pack.
    fn follow_the_rest(&mut self) {
        let is_left = |file: &usize| {
            (self.calls_any || !self.trees.contains_key(file))
                && self.engine.files[*file].is_whole_file()
        };
        let left: Vec<usize> = (0..self.engine.files.len()).filter(is_left).collect();
        let pack = self.pack;
        self.observes = &pack.others_observe;
        // A library has no kinds.
        if pack.kinds.is_empty() {
            self.follow_for_any_caller(&left);
        }
        for kind in &pack.kinds {
            self.enter(kind);
            self.follow_for_any_caller(&left);
        }
    }

    fn follow_for_any_caller(&mut self, files: &[usize]) {
        self.item = ValueType::any();
        for file in files {
            let followed = self.template(*file, Vec::new(), true);
            self.use_whole(&followed.document);
        }
    }

    /// Each field that nothing could supply. If the check was cut short, none is certain.
    fn misspelt_fields(&self) -> Vec<(&Diagnostic, &Reading)> {
        if self.steps > limits::LINT_STEPS {
            return Vec::new();
        }
        let mut fields = Vec::new();
        for ((at, _), verdict) in &self.verdicts {
            if let Some(Miss { error, stops_run: true }) = verdict
                && let Some(reading) = self.readings.get(at)
            {
                fields.push((error, reading));
            }
        }
        fields
    }

    fn enter(&mut self, kind: &KindTypes) {
        self.resource = input(&kind.ty, InputSource::Defaulted, &kind.kind);
        self.written = input(&kind.ty, InputSource::Written, &kind.kind);
        self.item = TypeKind::Unset.into();
        self.memo.clear();
    }

    fn entry(&mut self, file: usize, each: Option<usize>, converts: bool) {
        let list = each.map(|each| self.template(each, Vec::new(), false));
        if let Some(list) = &list {
            self.item = self.item(&list.result, None);
            self.memo.clear();
        }
        let followed = self.template(file, Vec::new(), false);
        if converts {
            self.use_whole(&followed.document)
        } else {
            self.note_kinds(file, &followed.likely);
            self.documents(&followed.document)
        }
        // The template runs only if its `each` has an item, so whatever that needs is set.
        let is_set = |id: &Id| {
            list.iter().any(|list| list.result.if_true.contains(id) || list.set.contains(id))
        };
        let own = followed.unguarded.iter().filter(|it| !it.needs.iter().all(is_set));
        for Unguarded { origin, what, .. } in own.chain(list.iter().flat_map(|it| &it.unguarded)) {
            let error = Diagnostic::error(format!("{what} may be unset here"));
            self.judge(
                *origin,
                "unset",
                Some(error.hint(format!("drop the key with `| optional`, {UNSET_HINT}"))),
            );
        }
        if list.is_some() {
            self.item = TypeKind::Unset.into();
            self.memo.clear();
        }
    }

    /// Follows the template numbered `file`. With `is_open`, it may have other variables too.
    fn template(
        &mut self,
        file: usize,
        mut variables: Vec<(SmolStr, ValueType)>,
        mut is_open: bool,
    ) -> Rc<Followed> {
        let unknown = || {
            Rc::new(Followed {
                document: ValueType::any(),
                likely: ValueType::any(),
                result: ValueType::any(),
                ..Followed::default()
            })
        };
        if self.callers.contains(&file) {
            // It calls itself, so it is followed once more, for any arguments.
            for (_, value) in &variables {
                self.use_whole(value);
            }
            variables.clear();
            is_open = true;
        }
        let key = variables.is_empty().then_some((file, is_open));
        if let Some(known) = key.and_then(|key| self.memo.get(&key)) {
            return known.clone();
        }
        if let Some(key) = key {
            // This is what the template gets if it calls itself.
            self.memo.insert(key, unknown());
        }
        let Some(followed) = self.follow(file, variables, is_open) else { return unknown() };
        let followed = Rc::new(followed);
        if let Some(key) = key {
            self.memo.insert(key, followed.clone());
        }
        followed
    }

    /// The syntax tree and the layout of a template, which are made once.
    fn parsed(&mut self, file: usize) -> Option<(Rc<Stmt<'a>>, Rc<Layout>)> {
        let engine = self.engine;
        if let Entry::Vacant(slot) = self.trees.entry(file) {
            let tree = parse(&engine.files[file].text, "", engine.env.syntax().clone()).ok()?;
            let Stmt::Template(root) = &tree else { return None };
            let layout = Rc::new(Layout::new(&engine.files, file, &root.children));
            slot.insert((Rc::new(tree), layout));
        }
        self.trees.get(&file).cloned()
    }

    fn follow(
        &mut self,
        file: usize,
        variables: Vec<(SmolStr, ValueType)>,
        is_open: bool,
    ) -> Option<Followed> {
        let (tree, layout) = self.parsed(file)?;
        let Stmt::Template(root) = &*tree else { return None };
        let signature = &self.engine.files[file].signature;
        let absent = signature.parameters.iter().map(|parameter| {
            let value = if is_open { ValueType::any() } else { ValueType::unset(&parameter.name) };
            (parameter.name.clone(), value)
        });
        let state =
            Knowledge { variables: absent.chain(variables).collect(), ..Knowledge::default() };
        let mut visit = Visit {
            file,
            layout,
            state,
            is_open,
            holes: Default::default(),
            prints_text: false,
            unguarded: Vec::new(),
        };
        self.callers.push(file);
        self.body(&mut visit, &root.children);
        self.callers.pop();

        let mut document = visit.layout.document(&visit.holes);
        let likely = document.clone();
        // Some of its values may be on no path that was followed.
        if visit.layout.is_open {
            visit.holes.values().for_each(|value| self.use_whole(value));
        }
        if self.is_thorough {
            self.check_texts(&visit);
            self.note_keys(&document);
        } else if !visit.layout.is_exact {
            document.kinds.push(TypeKind::Any);
        }
        let result = visit.layout.result(document.clone(), signature.gives);
        Some(Followed {
            document,
            likely,
            result,
            unguarded: visit.unguarded,
            set: visit.state.set,
        })
    }

    /// A map or a list cannot be part of a string.
    fn check_texts(&mut self, visit: &Visit) {
        for at in visit.layout.texts() {
            let Some(value) = visit.holes.get(&at) else { continue };
            let Some(first) = value.kinds.first() else { continue };
            let is_data =
                value.kinds.iter().all(|kind| matches!(kind.shape(), Shape::Object | Shape::Array));
            let error = Diagnostic::error(format!(
                "this is {}, and cannot be part of a string",
                first.name()
            ));
            self.judge(at, "text", is_data.then_some(error));
        }
    }

    /// Takes a step. False once there have been too many, so that a huge pack cannot hang the
    /// check.
    fn spend(&mut self) -> bool {
        self.steps += 1;
        self.steps <= limits::LINT_STEPS
    }

    /// Goes one level down, which the caller undoes. False if the check is too deep or too long to
    /// go on.
    fn descend(&mut self) -> bool {
        self.depth += 1;
        if self.depth > limits::LINT_DEPTH {
            self.steps += limits::LINT_STEPS;
        }
        self.spend()
    }

    /// Notes that `subject` at `at` is right on this path, and so is never reported.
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
