//! A project as plain data: all that rendering depends on. `io::load` reads one from files.

mod removal;
pub mod settings;
mod target;

use std::sync::Arc;

pub use removal::{Gap, Guards};
pub use settings::Settings;
pub use target::{PartlyKnown, Target};

use crate::data::diagnostic::Diagnostics;
use crate::data::node::Node;
use crate::data::source::Sources;
use crate::engine::pack::Pack;
use crate::engine::snapshot::Observed;
use crate::kubernetes::policy::Policies;
use crate::kubernetes::schema::Registry;

#[derive(Clone)]
pub struct Project {
    pub settings: Settings,
    pub sources: Arc<Sources>,
    /// Sorted by name.
    pub packs: Vec<Arc<Pack>>,
    pub registry: Arc<Registry>,
    pub policies: Arc<Policies>,
    /// As written, in no meaningful order.
    pub objects: Vec<Node>,
    pub observed: Arc<Observed>,
    /// Notes and warnings about its files.
    pub remarks: Diagnostics,
    /// The files and folders of resources that may be hiding some.
    pub gaps: Vec<Gap>,
}
