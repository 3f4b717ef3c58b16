//! The project's `sync` settings.

use opless_data::node::Node;
use opless_kubernetes::sync::Tool;

#[derive(Clone, Debug, Default)]
pub struct SyncSettings {
    /// `None` if the project does not say.
    pub tool: Option<Tool>,
}

impl SyncSettings {
    /// `sync` has passed the schema.
    pub fn new(sync: &Node) -> SyncSettings {
        SyncSettings { tool: Tool::parse(sync["tool"].text()) }
    }

    /// The tools that may sync the project. What is safe must be safe under each of them.
    pub fn tools(&self) -> &[Tool] {
        if self.tool.is_some() { self.tool.as_slice() } else { &Tool::ALL }
    }
}
