//! Stands in for access to clusters, in a build without the feature `cluster`.

use opless_data::diagnostic::Diagnostic;

pub struct Session;

impl Session {
    pub fn new() -> Result<Session, Diagnostic> {
        Ok(Session)
    }

    pub fn forget(&self) {}
}

pub fn no_access() -> Diagnostic {
    Diagnostic::error("this opless was built without the feature `cluster`, so it cannot reach one")
        .hint("read a `kubectl get` dump with `--from FILE`")
}
