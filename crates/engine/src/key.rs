//! What tells an object from every other in a fleet.

use opless_kubernetes::object::ObjectId;
use smol_str::SmolStr;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectKey {
    pub cluster: SmolStr,
    pub id: ObjectId,
}

impl ObjectKey {
    pub fn new(cluster: &SmolStr, id: &ObjectId) -> ObjectKey {
        ObjectKey { cluster: cluster.clone(), id: id.clone() }
    }
}
