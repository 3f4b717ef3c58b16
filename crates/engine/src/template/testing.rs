//! Runs one template by itself, for tests and fuzzing.

use std::sync::Arc;

use opless_data::diagnostic;
use opless_data::node::Node;
use opless_data::source::{Role, Sources};
use opless_kubernetes::schema::{Schema, Ty, table};

use super::{Declaration, Engine, Globals, Host, Scope, Stop, TemplateFile};
use crate::snapshot::{Found, Kept, Mask, Query};

/// Knows Kubernetes' types, and nothing else.
struct Bare;

impl Host for Bare {
    fn type_of(&self, api_version: &str, kind: &str) -> Option<Ty> {
        table::kind(api_version, kind)?.ty()
    }

    fn is_namespaced(&self, _: &str, _: &str) -> Option<bool> {
        None
    }

    fn readable(&self, _: &str, _: &str) -> Option<Arc<Mask>> {
        None
    }

    fn observed(&self, _: &str, _: &Query) -> Option<Found<Kept>> {
        None
    }

    fn declared(&self, _: &str, _: &Query) -> Result<Found<Declaration>, Stop> {
        Ok(Found::from_iter([]))
    }
}

/// The documents that `template` gives for `resource`, or the text of its errors. After each line
/// `=== NAME`, the rest is another file of the pack.
pub fn run(template: &str, resource: &Node) -> Result<Vec<Node>, String> {
    let sources = Sources::default();
    let files = template.split("=== ").enumerate().map(|(index, part)| {
        let (name, text) = if index == 0 {
            ("main.j2", part)
        } else {
            part.split_once('\n').unwrap_or((part, ""))
        };
        let mut file =
            TemplateFile::new(name, text, sources.add(name, Role::Template, text.to_owned()).start);
        file.is_entry = index == 0;
        file
    });
    let show = |errors: &[diagnostic::Diagnostic]| diagnostic::text(errors, &sources, false);
    let engine = Engine::new(files.collect()).map_err(|errors| show(&errors))?;
    let any = Ty::from(Schema::default());
    let globals = Globals {
        resource: resource.clone(),
        written: resource.clone(),
        clusters: Default::default(),
        images: Node::default(),
        is_confined: false,
        ty: any.clone(),
        values: Node::default(),
        values_ty: any,
        cluster: "local".into(),
        namespace: "default".into(),
    };
    let scope = Scope::new(Arc::new(engine), Arc::new(Bare), globals, false);
    let result = scope.run(0, None);
    scope.finish();
    result.map_err(|stop| match stop {
        Stop::Wait { reason, .. } => format!("waits: {reason}"),
        Stop::Fail(error) => show(&[error]),
        Stop::Broken(errors) => show(&errors),
        Stop::Quiet => String::new(),
    })
}
