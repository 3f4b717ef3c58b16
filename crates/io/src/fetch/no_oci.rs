//! Stands in for `oci` in a build without the feature `registry`. No client can be made.

use opless_data::diagnostic::Diagnostic;

use super::transfer::Network;
use crate::locked::Content;

pub enum Client {}

impl Client {
    pub fn new(host: &str, _: &str, _: &Network) -> Result<Client, Diagnostic> {
        Err(Diagnostic::error(format!(
            "cannot reach {host}: this build of opless has no access to registries"
        ))
        .hint("build it with the feature `registry`, which is a default one"))
    }

    pub fn tags(&self) -> Result<Vec<String>, Diagnostic> {
        match *self {}
    }

    pub fn pull(&self, _: &str) -> Result<Option<Content>, Diagnostic> {
        match *self {}
    }

    pub fn upload(&self, _: &str, _: &str, _: Vec<u8>) -> Result<String, Diagnostic> {
        match *self {}
    }

    pub fn publish(&self, _: &str, _: String) -> Result<(), Diagnostic> {
        match *self {}
    }

    pub fn digest(&self, _: &str) -> Result<String, Diagnostic> {
        match *self {}
    }
}
