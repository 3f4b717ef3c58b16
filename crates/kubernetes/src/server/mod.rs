//! What an API server does with an object: the one model that `diff`, `drift`, `adopt`, policies
//! and `check --base` share.
//!
//! | Module | Says |
//! |---|---|
//! | `table` | What a real server was seen to do to each built-in type |
//! | `defaults` | The defaults that depend on other fields, which a table cannot hold |
//! | `stored`, `admitted` | An object as the server keeps it, and as it shows it to a policy |
//! | `assigned` | What the server adds by itself, and keeps through an update |
//! | `managers` | Who set which field of a live object |
//! | `apply` | What a server-side apply makes of a live object and a manifest |
//! | `exclusive`, `immutable` | Which results of an apply the server refuses |
//! | `compare` | The fields in which two stored objects differ |
//! | `update` | All of these, for one change to one object |
//! | `first_apply` | The updates that a sync may make to an object that something else made |

pub mod admitted;
mod apply;
mod assigned;
mod compare;
mod defaults;
pub mod exclusive;
mod first_apply;
mod immutable;
pub mod lists;
pub mod managers;
mod stored;
mod table;
mod update;

pub use compare::FieldChange;
pub use first_apply::{FirstApply, is_cleared_by};
pub use immutable::{Objection, UpdateRefusal};
pub use stored::{stored, with_encoded_data};
pub use update::Update;
