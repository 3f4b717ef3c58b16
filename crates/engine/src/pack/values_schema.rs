//! `valuesSchema`: a schema that says which values a pack has, in place of their defaults.

use opless_data::diagnostic::{Diagnostic, Diagnostics, FaultKind, Report};
use opless_data::node::{Node, Step};
use opless_data::source::{Role, Sources};
use opless_data::yaml;
use opless_kubernetes::schema::{self, KindSchema, Mode, Shape, Ty};

use super::Pack;
use super::files::PackFiles;

/// The file that a `pack.yaml` names, if it names one.
pub(super) fn file(manifest: &Node) -> Option<&str> {
    Some(manifest["valuesSchema"].as_str()?.trim_start_matches("./"))
}

/// The schema as written, and compiled.
fn read(
    file: &str,
    named: &Node,
    files: &PackFiles,
    sources: &Sources,
) -> Result<(Node, Ty), Diagnostics> {
    let label = files.label(file);
    let text = files.text(file);
    let text = text
        .map_err(|why| Diagnostic::error(format!("cannot read {label}: {why}")).at(named.origin))?;
    let source = sources.add(label, Role::Pack, text);
    let written = yaml::read_one(&source.text, source.start)?;
    match schema::compile(&written, &written, true)? {
        ty if matches!(ty.shape, Shape::Object | Shape::Any) => Ok((written, ty)),
        _ => Err(Diagnostic::error("the schema of a pack's values must have `type: object`")
            .at(written.origin)
            .into()),
    }
}

impl Pack {
    /// The pack with the schema that its `manifest` names, and with that schema's defaults.
    pub(super) fn with_values_schema(
        mut self,
        manifest: &Node,
        sources: &Sources,
    ) -> Result<Pack, Diagnostics> {
        if let Some(file) = file(manifest) {
            let (written, ty) = read(file, &manifest["valuesSchema"], &self.files, sources)?;
            self.defaults = schema::with_defaults(&self.defaults, &ty);
            self.values = self.defaults.clone();
            self.values_schema = Some(written);
            self.values_ty = ty;
        }
        Ok(self)
    }

    /// Judges the values by the schema, if there is one. It runs once all are set, since a rule may
    /// relate two.
    pub fn finish_values(&mut self, sources: &Sources) -> Result<(), Diagnostics> {
        let Some(written) = &self.values_schema else { return Ok(()) };
        self.values = schema::with_defaults(&self.values, &self.values_ty);
        let mut report = Report::new(&self.values);
        let outcome = schema::validate(&self.values, &self.values_ty, Mode::default(), &mut report);
        outcome.mark_secrets(sources);
        if !report.has(FaultKind::Error) {
            KindSchema::strict(written, written, false)?.check_rules(&self.values, &mut report);
        }
        let faults =
            report.into_faults().into_iter().filter(|fault| fault.kind != FaultKind::Warning);
        let errors = faults.map(|mut fault| {
            fault.path.0.insert(0, Step::Key(self.name.clone()));
            if fault.kind == FaultKind::UnknownField {
                fault.predicate = "is not a value of the pack".to_owned();
            } else if sources.role(fault.origin) == Some(Role::Pack) {
                fault.hint(format!("set it under `values.{}` in the project file", self.name));
            }
            Diagnostic::from(fault)
        });
        let errors: Diagnostics = errors.collect();
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }
}
