//! One value for each cluster.

use std::collections::BTreeMap;

use smol_str::SmolStr;

/// A pack may render into a cluster that the project does not describe, so every name has a value.
#[derive(Clone)]
pub enum ByCluster<T> {
    /// A project without `clusters` is a fleet of one. That one's value serves for any name.
    One(T),
    Listed {
        listed: BTreeMap<SmolStr, T>,
        others: T,
    },
}

impl<T> ByCluster<T> {
    pub fn get(&self, cluster: &str) -> &T {
        match self {
            ByCluster::One(one) => one,
            ByCluster::Listed { listed, others } => listed.get(cluster).unwrap_or(others),
        }
    }

    /// The values of the clusters that the project describes.
    pub fn described(&self) -> Vec<&T> {
        match self {
            ByCluster::One(one) => vec![one],
            ByCluster::Listed { listed, .. } => listed.values().collect(),
        }
    }

    /// The same, and the value of the other clusters.
    pub fn all(&self) -> Vec<&T> {
        match self {
            ByCluster::One(one) => vec![one],
            ByCluster::Listed { listed, others } => listed.values().chain([others]).collect(),
        }
    }

    /// The names that have a value of their own.
    pub fn listed(&self) -> Vec<&SmolStr> {
        match self {
            ByCluster::One(_) => Vec::new(),
            ByCluster::Listed { listed, .. } => listed.keys().collect(),
        }
    }

    pub fn map<'a, U>(&'a self, change: impl Fn(&'a T) -> U) -> ByCluster<U> {
        match self {
            ByCluster::One(one) => ByCluster::One(change(one)),
            ByCluster::Listed { listed, others } => ByCluster::Listed {
                listed: listed.iter().map(|(name, value)| (name.clone(), change(value))).collect(),
                others: change(others),
            },
        }
    }
}
