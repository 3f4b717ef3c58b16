//! The pack that makes `ChartRelease` a resource like any other. A cluster has it if it has
//! `charts`, and each pack that gives a ChartRelease uses it.

use std::borrow::Cow;

use opless_data::diagnostic::Diagnostics;
use opless_data::source::Sources;
use opless_kubernetes::object::{ObjectId, group_of};

use super::{MANIFEST, Pack, PackFolder, Renders};

/// No other pack can have an upper-case letter in its name.
const NAME: &str = "Helm";
const GROUP: &str = "opless.dev";
const KIND: &str = "ChartRelease";
const FILES: [(&str, &str); 3] = [
    ("chart", ""),
    (MANIFEST, include_str!("pack.yaml")),
    ("schema.yaml", include_str!("schema.yaml")),
];

pub fn is_chart_release(api_version: &str, kind: &str) -> bool {
    kind == KIND && group_of(api_version) == GROUP
}

pub fn names_chart_release(id: &ObjectId) -> bool {
    id.kind == KIND && id.group == GROUP
}

impl Renders {
    pub fn is_chart_release(&self) -> bool {
        is_chart_release(&self.api_version.text, &self.kind.text)
    }
}

impl Pack {
    pub fn for_charts(sources: &Sources) -> Result<Pack, Diagnostics> {
        Ok(Pack { name: NAME.into(), ..Pack::load(&Embedded, sources)? })
    }

    pub fn is_for_charts(&self) -> bool {
        self.name == NAME
    }

    pub fn gives_chart_releases(&self) -> bool {
        self.renders.iter().any(Renders::is_chart_release)
    }
}

struct Embedded;

impl PackFolder for Embedded {
    fn name(&self) -> String {
        "builtin:ChartRelease".to_owned()
    }

    fn read(&self, file: &str) -> Result<Cow<'static, str>, String> {
        let found = FILES.iter().find(|(name, _)| *name == file);
        found
            .map(|(_, text)| Cow::Borrowed(*text))
            .ok_or_else(|| "there is no such file".to_owned())
    }

    fn list(&self) -> Result<Vec<String>, String> {
        Ok(FILES.iter().map(|(name, _)| (*name).to_owned()).collect())
    }

    fn is_builtin(&self) -> bool {
        true
    }
}
