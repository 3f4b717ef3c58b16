//! The filter that shows a template the project's `images`.

use minijinja::{State, Value};
use opless_kubernetes::image;

use crate::template::value;

/// The name under which a template's context has the pins. No template can write it.
pub const PINS: &str = "the pins";

/// The image that a container gets if it states `stated`.
pub fn pinned(state: &State, stated: &str) -> Value {
    let pins = state.lookup(PINS).and_then(|pins| value::to_node(&pins, Default::default()).ok());
    let pins = pins.unwrap_or_default();
    let (name, _) = image::split(stated);
    match image::entry(&pins, name).and_then(|pin| pin.node.as_str()) {
        Some(version) => image::with_version(name, version).into(),
        None => stated.into(),
    }
}
