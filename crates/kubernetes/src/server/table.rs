//! What a real API server does to each built-in type, as `scripts/generate-server-table` saw it.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use opless_data::node::Node;
use opless_data::source::Origin;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::schema::Schema;

const TABLE: &str = include_str!("table.tsv");

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Behaviour {
    /// What the server puts in a field that is not set. `{}` is a part that always exists, and
    /// which gets the defaults of its own type.
    defaults: BTreeMap<String, serde_json::Value>,
    /// The fields whose default depends on other fields, or on the kind. `defaults.rs` has those.
    varying: Vec<String>,
    /// The fields in which `false`, `0` or `""` is the same as no value.
    zeros: Vec<String>,
    /// The fields that the server shows as `null` when they are not set.
    pub nulls: Vec<String>,
    /// Whether an apply replaces a value of this type whole.
    pub atomic: bool,
    /// The maps in it that an apply replaces whole.
    atomic_fields: Vec<String>,
    /// Of a kind, the paths of the fields that no update may change.
    pub immutable: Vec<String>,
    /// The same, but an update may set one that has no value yet.
    pub set_once: Vec<String>,
}

impl Behaviour {
    /// A type that is not built in has none of these.
    pub fn of(schema: &Schema) -> &'static Behaviour {
        static NONE: LazyLock<Behaviour> = LazyLock::new(Behaviour::default);
        // A run needs few of the rows, so each is parsed on first use.
        static ROWS: LazyLock<FxHashMap<&str, (&str, OnceLock<Behaviour>)>> =
            LazyLock::new(|| rows().map(|(name, json)| (name, (json, OnceLock::new()))).collect());
        match ROWS.get(schema.name) {
            Some((json, parsed)) => {
                parsed.get_or_init(|| serde_json::from_str(json).unwrap_or_default())
            }
            None => &NONE,
        }
    }

    pub fn defaults(&self) -> impl Iterator<Item = (&str, &serde_json::Value)> {
        self.defaults.iter().map(|(key, value)| (key.as_str(), value))
    }

    pub fn drops_zero(&self, key: &str) -> bool {
        self.zeros.iter().any(|known| known == key)
    }
}

/// Whether an apply replaces the map in the field `key` of `parent` whole.
pub fn is_atomic_field(parent: &Schema, key: &str) -> bool {
    Behaviour::of(parent).atomic_fields.iter().any(|known| known == key)
        || parent.field(key).is_some_and(|ty| Behaviour::of(ty).atomic)
}

/// A default as a value that was written nowhere.
pub fn node(json: &serde_json::Value) -> Node {
    Node::from_json(json, Origin::NONE)
}

fn rows() -> impl Iterator<Item = (&'static str, &'static str)> {
    TABLE.lines().filter_map(|line| line.split_once('\t'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::table;
    use crate::server::defaults::has_rules;

    #[test]
    fn the_table_is_of_the_default_release_and_each_row_loads() {
        assert!(TABLE.starts_with(&format!("# Kubernetes {},", table::version())));
        for (name, json) in rows() {
            let behaviour: Behaviour = serde_json::from_str(json).unwrap();
            let ty = table::named(name).unwrap();
            assert!(behaviour.defaults().all(|(key, _)| ty.property(key).is_some()), "{name}");
        }
    }

    #[test]
    fn each_type_whose_defaults_vary_has_rules() {
        // These get their defaults elsewhere, most of them from the object that holds them.
        let held = [
            "HPAScalingRules",
            "JobSpec",
            "PersistentVolumeClaim",
            "PersistentVolumeSpec",
            "Secret",
            "StatefulSetUpdateStrategy",
        ];
        let varying = rows().filter_map(|(name, _)| table::named(name));
        let without_rules: Vec<_> = varying
            .filter(|ty| !Behaviour::of(ty).varying.is_empty() && !has_rules(ty))
            .map(|ty| ty.short_name())
            .filter(|name| !held.contains(name))
            .collect();
        assert_eq!(without_rules, [""; 0]);
    }
}
