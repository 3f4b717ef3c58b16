//! What `merge` and `omit` give for an observed map. It reads a key only when the template does, so
//! the snapshot keeps no other.

use std::sync::Arc;

use minijinja::value::{Enumerator, Object};
use minijinja::{Error, State, Value};
use smol_str::SmolStr;

use crate::template::value;

/// The later layer wins. None is a `LazyMap` itself, so a loop cannot nest them without limit.
#[derive(Debug)]
pub struct LazyMap(Vec<Layer>);

#[derive(Clone, Debug)]
struct Layer {
    map: Value,
    omitted: Vec<SmolStr>,
}

/// Whether to read a key of `map` makes a snapshot keep it.
pub fn is_lazy(map: &Value) -> bool {
    value::is_read_by_key(map) || map.downcast_object_ref::<LazyMap>().is_some()
}

impl LazyMap {
    /// `maps` merged, less the `omitted` keys.
    pub fn over(state: &State, maps: &[Value], omitted: Vec<SmolStr>) -> Result<Value, Error> {
        let mut layers = Vec::new();
        for map in maps {
            match map.downcast_object_ref::<LazyMap>() {
                Some(lazy) => layers.extend(lazy.0.iter().cloned()),
                None => layers.push(Layer { map: map.clone(), omitted: Vec::new() }),
            }
        }
        for layer in &mut layers {
            layer.omitted.extend(omitted.iter().cloned());
            state.consume_fuel(2 + layer.omitted.len() as u64)?;
        }
        Ok(Value::from_object(LazyMap(layers)))
    }
}

impl Layer {
    fn shows(&self, key: &Value) -> bool {
        value::scalar_text(key).is_none_or(|key| !self.omitted.contains(&key))
    }
}

/// An observed map notes by itself that the snapshot lacks a key, so its errors need no passing on.
impl Object for LazyMap {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let layers = self.0.iter().rev().filter(|layer| layer.shows(key));
        layers.filter_map(|layer| layer.map.get_item(key).ok()).find(|item| !item.is_undefined())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let mut keys = Vec::new();
        for layer in &self.0 {
            keys.extend(layer.map.try_iter().into_iter().flatten().filter(|key| layer.shows(key)));
        }
        keys.sort();
        keys.dedup();
        Enumerator::Values(keys)
    }
}
