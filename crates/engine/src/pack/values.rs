//! A pack's values. The defaults say which exist and what type each has.

use opless_data::diagnostic::{Diagnostic, Diagnostics, FaultKind, Report};
use opless_data::node::{Node, Step, Value};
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

    /// `values`, less those that only its other versions among `packs` have. A fleet runs two
    /// versions during a rollout.
    pub fn own_values(&self, values: &Node, packs: &[&Pack]) -> Node {
        without_foreign(values, &self.values_ty, &self.values_of_other_versions(packs))
    }

    fn values_of_other_versions<'p>(&self, packs: &[&'p Pack]) -> Vec<&'p Ty> {
        let versions = packs.iter().filter(|other| {
            other.name == self.name && other.release.version != self.release.version
        });
        versions.map(|other| &other.values_ty).collect()
    }

    /// Lays `values` over the present ones: maps merge, and null leaves a value as it is.
    pub fn set_values(&mut self, values: &Node) -> Result<(), Diagnostics> {
        if self.values_schema.is_some() {
            // `finish_values` judges them.
            self.values = laid_over(&self.values, values);
            return Ok(());
        }
        let mut report = Report::new(values);
        let takes_none = self.values.is_empty();
        let ty = if takes_none {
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
            errors if errors.is_empty() => self.values = laid_over(&self.values, values),
            errors => return Err(errors),
        }
        Ok(())
    }
}

fn without_foreign(values: &Node, own: &Ty, others: &[&Ty]) -> Node {
    if others.is_empty() || !values.is_map() {
        return values.clone();
    }
    let kept = values.entries().iter().filter_map(|entry| {
        let theirs: Vec<&Ty> = others.iter().filter_map(|other| other.field(&entry.key)).collect();
        match own.field(&entry.key) {
            Some(ty) => Some(entry.with(without_foreign(&entry.node, ty, &theirs))),
            None => (own.open || theirs.is_empty()).then(|| entry.clone()),
        }
    });
    Node::map(kept, values.origin)
}

fn laid_over(base: &Node, values: &Node) -> Node {
    if base.is_map() && values.is_map() {
        let set = values
            .entries()
            .iter()
            .map(|entry| entry.with(laid_over(&base[entry.key.as_str()], &entry.node)));
        Node::map(base.entries().iter().cloned().chain(set), values.origin)
    } else if values.is_null() {
        base.clone()
    } else {
        values.clone()
    }
}
