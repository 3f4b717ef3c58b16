//! The names that every template sees, each with what it is. Running, checking and `opless lint`
//! all go by this list.

use super::functions::GlobalFunction;

#[derive(Clone, Copy)]
pub enum Meaning {
    /// The field of this name in the resource, with its defaults.
    Field,
    /// The resource as it was written.
    Resource,
    Values,
    /// The name of the resource's cluster.
    Cluster,
    /// Each cluster's `labels` and `kubernetes`, by its name.
    Clusters,
    /// Set only under `each`.
    Item,
    Function(GlobalFunction),
}

pub struct Global {
    pub name: &'static str,
    pub meaning: Meaning,
}

const fn global(name: &'static str, meaning: Meaning) -> Global {
    Global { name, meaning }
}

pub const GLOBALS: &[Global] = &[
    global("metadata", Meaning::Field),
    global("spec", Meaning::Field),
    global("resource", Meaning::Resource),
    global("values", Meaning::Values),
    global("cluster", Meaning::Cluster),
    global("clusters", Meaning::Clusters),
    global("item", Meaning::Item),
    global("observed", Meaning::Function(GlobalFunction::Observed)),
    global("declared", Meaning::Function(GlobalFunction::Declared)),
    global("fragment", Meaning::Function(GlobalFunction::Fragment)),
    global("wait", Meaning::Function(GlobalFunction::Wait)),
    global("fail", Meaning::Function(GlobalFunction::Fail)),
    global("warn", Meaning::Function(GlobalFunction::Warn)),
    global("report", Meaning::Function(GlobalFunction::Report)),
];

/// Names that minijinja itself provides. The first three are functions.
pub const PROVIDED: [&str; 9] =
    ["range", "dict", "namespace", "loop", "self", "super", "caller", "varargs", "kwargs"];

pub fn meaning(name: &str) -> Option<Meaning> {
    GLOBALS.iter().find(|global| global.name == name).map(|global| global.meaning)
}

pub fn is_known(name: &str) -> bool {
    meaning(name).is_some() || PROVIDED.contains(&name)
}

pub fn is_function(name: &str) -> bool {
    matches!(meaning(name), Some(Meaning::Function(_))) || PROVIDED[..2].contains(&name)
}
