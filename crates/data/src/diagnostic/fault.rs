//! Faults in one object. A check points at a node; its path is worked out only then, so a valid
//! object costs nothing.

use super::{Diagnostic, Severity};
use crate::limits;
use crate::node::{FieldPath, Node, Step};
use crate::source::Origin;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    Error,
    /// A field that the schema lacks: an error, unless the project says `validate: warn`.
    UnknownField,
    Warning,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub path: FieldPath,
    /// Completes a sentence that starts with the field: "must be at most 65535, not `70000`".
    pub predicate: String,
    pub origin: Origin,
    /// Where the other half of a conflict was written.
    pub other: Origin,
    pub hint: Option<String>,
}

impl Fault {
    pub fn hint(&mut self, hint: impl Into<String>) -> &mut Fault {
        self.hint = Some(hint.into());
        self
    }

    /// Points at `other` as well: the value that this one conflicts with.
    pub fn against(&mut self, other: &Node) -> &mut Fault {
        self.other = other.origin;
        self
    }

    /// Keeps a key of `secret` out of the message if it may be a value that a mistake made a key,
    /// as in `{password:x}`.
    pub fn hide_stray_key(&mut self, secret: &Node) {
        let is_usual = |key: &str| {
            key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte))
        };
        let is_stray = |(step, node): (&Step, &&Node)| match step {
            Step::Key(key) => node.is_null() || !is_usual(key),
            _ => false,
        };
        if let Some(depth) =
            self.path.0.iter().zip(&self.path.trail(secret)[1..]).position(is_stray)
        {
            self.path.0.truncate(depth);
            self.predicate = "has a key that is not valid, or that has no value".to_owned();
            self.hint(
                "put a space after each key's `:`, and quotes around a value that holds `,` or `:`",
            );
        }
    }

    pub fn message(&self) -> String {
        if self.path.0.is_empty() {
            format!("the object {}", self.predicate)
        } else {
            format!("`{}` {}", self.path, self.predicate)
        }
    }

    /// The fault as a diagnostic that has no place yet.
    pub fn unplaced(&self) -> Diagnostic {
        let severity =
            if self.kind == FaultKind::Warning { Severity::Warning } else { Severity::Error };
        let mut diagnostic =
            Diagnostic::new(severity, self.message()).maybe_hint(self.hint.clone());
        diagnostic.field = Some(Box::new(self.path.clone()));
        diagnostic
    }
}

impl From<Fault> for Diagnostic {
    fn from(fault: Fault) -> Diagnostic {
        fault.unplaced().at(fault.origin).labelled(fault.other, "conflicts with this")
    }
}

/// Collects the faults of the tree `root`, up to a limit.
pub struct Report<'a> {
    root: &'a Node,
    faults: Vec<Fault>,
    /// Takes the hints of a fault that came past the limit.
    overflow: Option<Fault>,
}

impl<'a> Report<'a> {
    pub fn new(root: &'a Node) -> Report<'a> {
        Report { root, faults: Vec::new(), overflow: None }
    }

    pub fn root(&self) -> &'a Node {
        self.root
    }

    /// `node` must be a reference into the root. For a field that is missing, pass the map that
    /// lacks it.
    #[cold]
    pub fn error(&mut self, node: &Node, predicate: impl Into<String>) -> &mut Fault {
        self.add(FaultKind::Error, node, predicate)
    }

    #[cold]
    pub fn warning(&mut self, node: &Node, predicate: impl Into<String>) -> &mut Fault {
        self.add(FaultKind::Warning, node, predicate)
    }

    #[cold]
    pub fn add(
        &mut self,
        kind: FaultKind,
        node: &Node,
        predicate: impl Into<String>,
    ) -> &mut Fault {
        let mut fault = Fault {
            kind,
            path: FieldPath::default(),
            predicate: predicate.into(),
            origin: node.origin,
            other: Origin::NONE,
            hint: None,
        };
        // Each kind has its own allowance, so that warnings never crowd out an error.
        if self.faults.iter().filter(|earlier| earlier.kind == kind).count()
            >= limits::FAULTS_PER_OBJECT
        {
            return self.overflow.insert(fault);
        }
        if let Some(path) = FieldPath::find(self.root, node) {
            fault.origin = path.origin_in(self.root);
            fault.path = path;
        }
        self.faults.push_mut(fault)
    }

    /// Takes over the faults found in a variant of the same tree.
    pub fn adopt(&mut self, other: Report) {
        self.faults.extend(other.faults);
    }

    pub fn is_empty(&self) -> bool {
        self.faults.is_empty()
    }

    /// Whether anything of `kind` was found.
    pub fn has(&self, kind: FaultKind) -> bool {
        self.faults.iter().any(|fault| fault.kind == kind)
    }

    pub fn into_faults(self) -> Vec<Fault> {
        self.faults
    }
}
