//! The functions that templates call: `fragment`, `wait`, `fail`, `warn`, `report`, and the lookups.

use std::sync::Arc;

use minijinja::value::{Kwargs, Object, ObjectRepr, from_args};
use minijinja::{Error, ErrorKind, State, Value};
use opless_data::diagnostic::{Diagnostic, Severity, quote, suggest};
use opless_data::node::FieldPath;
use opless_kubernetes::object::{ObjectId, group_of};

use super::scope::Frame;
use super::stop::{UNSET_HINT, refuse, refuse_with};
use super::{Engine, StatusLine, Stop, lookups, record, value};
use crate::key::ObjectKey;

#[derive(Clone, Copy, Debug)]
pub enum GlobalFunction {
    Fragment,
    Wait,
    Fail,
    Warn,
    Report,
    Observed,
    Declared,
}

/// A function with the frame that it was looked up in.
#[derive(Debug)]
pub(super) struct Bound {
    pub function: GlobalFunction,
    pub frame: Arc<Frame>,
}

impl Object for Bound {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn call(self: &Arc<Self>, state: &mut State, args: &[Value]) -> Result<Value, Error> {
        if let GlobalFunction::Report = self.function {
            return self.report(state, args);
        }
        let (first, kwargs): (&Value, Kwargs) = from_args(args)?;
        let text = text_argument(first, "the first argument")?;
        match self.function {
            GlobalFunction::Fragment => self.fragment(state, &text, &kwargs),
            GlobalFunction::Wait => {
                kwargs.assert_all_used()?;
                Err(Stop::wait(super::WaitCause::Gate, text).into())
            }
            GlobalFunction::Fail => {
                Err(Stop::Fail(self.remark(Severity::Error, &text, &kwargs)?).into())
            }
            GlobalFunction::Warn => {
                let warning = self.remark(Severity::Warning, &text, &kwargs)?;
                state.consume_fuel(1000 + text.len() as u64)?;
                self.frame.scope.shared().report.warnings.push(warning);
                Ok(Value::from_object(record::Silence))
            }
            _ => Err(refuse("call its `get` or `list`")),
        }
    }

    fn call_method(
        self: &Arc<Self>,
        state: &mut State,
        method: &str,
        args: &[Value],
    ) -> Result<Value, Error> {
        match (self.function, method) {
            (GlobalFunction::Observed, "get" | "list" | "covers") => {
                lookups::observed(&self.frame.scope, state, method, args)
            }
            (GlobalFunction::Declared, "get" | "list") => {
                lookups::declared(&self.frame.scope, state, method, args)
            }
            (GlobalFunction::Observed, _) => {
                Err(refuse(format!("`observed` has `get`, `list` and `covers`, not `{method}`")))
            }
            (GlobalFunction::Declared, _) => {
                Err(refuse(format!("`declared` has `get` and `list`, not `{method}`")))
            }
            _ => Err(ErrorKind::UnknownMethod.into()),
        }
    }
}

/// An argument that must be a string, a number or a boolean.
pub(super) fn text_argument(
    argument: &Value,
    name: impl std::fmt::Display,
) -> Result<smol_str::SmolStr, Error> {
    value::scalar_text(argument).ok_or_else(|| {
        if value::is_unset(argument) {
            refuse_with(format!("{name} is not set"), UNSET_HINT)
        } else {
            refuse(format!("{name} must be a string, and is {}", value::describe(argument)))
        }
    })
}

pub fn no_template(engine: &Engine, name: &str) -> Diagnostic {
    let files = engine.files.iter().filter(|file| file.is_whole_file());
    let advice = if name.contains(':') {
        "write `PACK:FILE` as one string, for a file of a pack that `uses` lists"
    } else {
        "the name is a path from the pack's folder"
    };
    let hint =
        suggest(name, files.map(|file| file.name.as_str())).unwrap_or_else(|| advice.to_owned());
    Diagnostic::error(format!("the pack has no template {}", quote(name))).hint(hint)
}

impl Bound {
    fn fragment(&self, state: &State, name: &str, kwargs: &Kwargs) -> Result<Value, Error> {
        let engine = &self.frame.scope.engine;
        let file = engine.number(name).ok_or_else(|| Stop::from(no_template(engine, name)))?;
        if let Some(error) =
            engine.files[file].signature.refuses(name, &kwargs.args().collect::<Vec<_>>())
        {
            return Err(Stop::from(error).into());
        }
        let arguments = kwargs
            .args()
            .map(|key| Ok((key.into(), kwargs.peek::<Value>(key)?)))
            .collect::<Result<_, Error>>()?;
        let (value, steps) = self.frame.fragment(
            file,
            arguments,
            state.fuel_levels().map_or(0, |(used, _)| used),
        )?;
        // A fragment has a budget of its own, so its caller pays too, or nesting would multiply the
        // limit.
        state.consume_fuel(steps)?;
        Ok(value)
    }

    /// Notes a line for the status of an object.
    fn report(&self, state: &State, args: &[Value]) -> Result<Value, Error> {
        let (object, text, kwargs): (&Value, &Value, Kwargs) = from_args(args)?;
        let text = text_argument(text, "the text")?;
        let cluster: Option<&str> = kwargs.get("cluster")?;
        kwargs.assert_all_used()?;
        state.consume_fuel(50 + text.len() as u64)?;
        let globals = &self.frame.scope.globals;
        let part = |path: &[&str]| {
            let part = path.iter().try_fold(object.clone(), |whole, key| whole.get_attr(key).ok());
            part.as_ref().and_then(value::scalar_text)
        };
        let (Some(version), Some(kind), Some(name)) =
            (part(&["apiVersion"]), part(&["kind"]), part(&["metadata", "name"]))
        else {
            let hint = "pass `resource`, or an object that a lookup gave";
            return Err(refuse_with("the first argument of `report` is not an object", hint));
        };
        let namespace = part(&["metadata", "namespace"]).unwrap_or_default();
        let mut id = ObjectId { group: group_of(&version).into(), kind, namespace, name };
        // As it is written, the resource may lack its namespace.
        if id == ObjectId::of(&globals.written) {
            id = ObjectId::of(&globals.resource);
        }
        let about = ObjectKey { cluster: cluster.map_or(globals.cluster.clone(), Into::into), id };
        self.frame.scope.shared().report.status_lines.push(StatusLine { about, text: text.into() });
        Ok(Value::from_object(record::Silence))
    }

    /// An error or a warning at the deepest part of `at` or `field` that the user wrote.
    fn remark(
        &self,
        severity: Severity,
        message: &str,
        kwargs: &Kwargs,
    ) -> Result<Diagnostic, Error> {
        let field: Option<String> = kwargs.get("field")?;
        let hint: Option<String> = kwargs.get("hint")?;
        // An `at` whose value is unset still points at the field that is missing.
        let at = if kwargs.args().any(|key| key == "at") {
            Some(kwargs.get::<Value>("at")?)
        } else {
            None
        };
        kwargs.assert_all_used()?;
        let mut remark = Diagnostic::new(severity, message).maybe_hint(hint);
        let written = &self.frame.scope.globals.written;
        // This stands unless `at` turns out to be a field of the resource itself.
        let origin = at.as_ref().and_then(value::origin_in_input);
        let origin = origin.unwrap_or(written["metadata"]["name"].origin);
        if let Some(at) = at {
            if field.is_some() {
                return Err(refuse("give `at` or `field`, not both"));
            }
            self.frame.scope.point_at(message, &at);
            remark.field = Some(Box::default());
        }
        let Some(field) = field else { return Ok(remark.at(origin)) };
        let path = FieldPath::parse(&field).ok_or_else(|| {
            refuse(format!("{} is not a field path, such as `spec.ports[0].port`", quote(&field)))
        })?;
        remark = remark.at(path.origin_in(written));
        remark.field = Some(Box::new(path));
        Ok(remark)
    }
}
