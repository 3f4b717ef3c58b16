//! A pack's values. The defaults say which exist and what type each has.

use opless_data::diagnostic::{Diagnostic, Diagnostics, FaultKind, Report, quote};
use opless_data::node::{Entry, Node, Step, Value};
use opless_kubernetes::schema::{self, Mode, Schema, Shape, Ty};

use super::Pack;

/// A default of `{}` takes any keys, and one of null any value.
pub fn type_of(default: &Node) -> Ty {
    let shape = match default.value {
        Value::Null => Shape::Any,
        Value::Bool(_) => Shape::Boolean,
        Value::Int(_) | Value::Float(_) => Shape::Number,
        Value::String(_) => Shape::String,
        Value::List(_) => Shape::Array,
        Value::Map(_) => Shape::Object,
    };
    let properties =
        default.entries().iter().map(|entry| (entry.key.clone(), type_of(&entry.node))).collect();
    Schema {
        shape,
        properties,
        open: default.is_empty(),
        nullable: default.is_null(),
        ..Schema::default()
    }
    .into()
}

impl Pack {
    /// Whether the value at `path` is a string, so that `--set` must not read `1.10` as a number.
    pub fn is_string_value(&self, path: &[&str]) -> bool {
        let stated = path.iter().try_fold(&self.values_ty, |ty, key| ty.field(key));
        path.iter().fold(&self.values, |node, key| &node[*key]).as_str().is_some()
            || stated.is_some_and(|ty| ty.shape == Shape::String)
    }

    /// Whether it takes a value at `path`, of whatever type.
    pub fn has_value(&self, path: &[&str]) -> bool {
        let mut ty = &self.values_ty;
        for key in path {
            match ty.field(key) {
                Some(field) => ty = field,
                None => return ty.allows(key) && !self.takes_no_values(),
            }
        }
        true
    }

    fn takes_no_values(&self) -> bool {
        self.values_schema.is_none() && self.defaults.is_empty()
    }

    /// Lays `values` over the present ones: maps merge, and null removes a value.
    pub fn set_values(&mut self, values: &Node) -> Result<(), Diagnostics> {
        require_switches(values, &self.defaults, &self.name)?;
        if self.values_schema.is_some() {
            // `finish_values` judges them.
            self.values = laid_over(&self.values, values, &self.values_ty);
            return Ok(());
        }
        let mut report = Report::new(values);
        let ty = if self.takes_no_values() {
            &Schema { shape: Shape::Object, ..Schema::default() }
        } else {
            &*self.values_ty
        };
        schema::validate(values, ty, Mode::default(), &mut report);
        let errors = report.into_faults().into_iter().map(|mut fault| {
            fault.path.0.insert(0, Step::Key(self.name.clone()));
            if fault.kind == FaultKind::UnknownField {
                fault.predicate = "is not a value of the pack".to_owned();
            }
            Diagnostic::from(fault)
        });
        match errors.collect::<Diagnostics>() {
            errors if errors.is_empty() => {
                self.values = laid_over(&self.values, values, &self.values_ty)
            }
            errors => return Err(errors),
        }
        Ok(())
    }
}

/// An error if a null in `values` would remove a switch. A template would take it to be off,
/// whatever its default. `path` names the map.
fn require_switches(values: &Node, defaults: &Node, path: &str) -> Result<(), Diagnostic> {
    for entry in values.entries() {
        let default = &defaults[entry.key.as_str()];
        let path = || format!("{path}.{}", entry.key);
        if let (Some(default), true) = (default.as_bool(), entry.node.is_null()) {
            let message = format!("{} is a switch, so null cannot remove it", quote(&path()));
            let hint = format!("write `true` or `false`; the pack's default is `{default}`");
            return Err(Diagnostic::error(message).at(entry.origin).hint(hint));
        } else if default.is_map() {
            require_switches(&entry.node, default, &path())?;
        }
    }
    Ok(())
}

/// Within a value that the pack does not describe, a null stays: it may be part of an overlay.
fn laid_over(base: &Node, values: &Node, ty: &Schema) -> Node {
    let is_described = base.is_map() || (ty.shape == Shape::Object && !ty.partial);
    if !values.is_map() || !is_described {
        return values.clone();
    }
    let any = Schema::default();
    let lay = |entry: &Entry| {
        let ty = ty.field(&entry.key).map_or(&any, |ty| ty);
        entry.with(laid_over(&base[entry.key.as_str()], &entry.node, ty))
    };
    let is_removed = |entry: &Entry| {
        values.entry(&entry.key).is_some_and(|stated| stated.node.is_null()) && !ty.partial
    };
    let all = base.entries().iter().cloned().chain(values.entries().iter().map(lay));
    Node::map(all.filter(|entry| !is_removed(entry)), values.origin)
}
