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
        match written.as_bool() {
            Some(false) => WaitNotice::Off,
            None if written.is_null() => WaitNotice::OnlyInPlugin,
            _ => WaitNotice::On(written.as_str().map(SmolStr::from)),
        }
    }

    pub fn is_in_folder(&self) -> bool {
        matches!(self, WaitNotice::On(_))
    }

    pub fn name(&self) -> Option<&str> {
        if let WaitNotice::On(name) = self { name.as_deref() } else { None }
    }
}
