//! The setting `waitNotice`.

use opless_data::node::Node;
use smol_str::SmolStr;

/// Which ways out have the notice of waits.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum WaitNotice {
    #[default]
    OnlyInPlugin,
    Off,
    /// With the end of its name in the output folder, if the project states one.
    On(Option<SmolStr>),
}

impl WaitNotice {
    /// `written` has passed the schema.
    pub fn new(written: &Node) -> WaitNotice {
        // With quotes or without, these two are no names.
        match written.scalar_text().as_deref() {
            _ if written.is_null() => WaitNotice::OnlyInPlugin,
            Some("false") => WaitNotice::Off,
            Some("true") => WaitNotice::On(None),
            name => WaitNotice::On(name.map(SmolStr::from)),
        }
    }

    pub fn is_in_folder(&self) -> bool {
        matches!(self, WaitNotice::On(_))
    }

    pub fn name(&self) -> Option<&str> {
        if let WaitNotice::On(name) = self { name.as_deref() } else { None }
    }
}
