//! Decides which keys of an observed map go into a snapshot.

use std::collections::BTreeMap;

use opless_engine::key::ObjectKey;
use opless_engine::snapshot::Mask;
use opless_engine::snapshot::kept_keys::KeysRead;
use opless_kubernetes::object::ObjectId;
use smol_str::SmolStr;

use super::facts::Question;
use super::observer::Observer;
use super::reader::Kind;

pub struct WantedKeys<'a> {
    cluster: &'a SmolStr,
    read: &'a KeysRead,
    /// What every object of a kind keeps.
    of_kinds: BTreeMap<Kind, Mask>,
}

impl<'a> WantedKeys<'a> {
    pub fn new(observer: &Observer<'a>, questions: &[Question], read: &'a KeysRead) -> Self {
        let cluster = observer.cluster();
        let mut of_kinds = BTreeMap::<Kind, Mask>::new();
        for observes in observer.reach.packs.iter().flat_map(|pack| &pack.observes) {
            let mask =
                of_kinds.entry(Kind::new(&observes.api_version, &observes.kind)).or_default();
            mask.extend_keys(&observes.readable);
            mask.extend(&observes.last_known);
        }
        for (_, query) in questions {
            let mask = of_kinds.entry(Kind::new(&query.api_version, &query.kind)).or_default();
            query.fields.iter().for_each(|(path, _)| _ = mask.add(path));
        }
        // A resource that is added later is likely to read what the others do.
        if observer.options.all {
            for (object, keys) in read.0.iter().filter(|(object, _)| object.cluster == *cluster) {
                of_kinds.entry(Kind::of_id(&object.id)).or_default().extend_keys(keys);
            }
        }
        WantedKeys { cluster, read, of_kinds }
    }

    pub fn of(&self, id: &ObjectId) -> Mask {
        let mut wanted = Mask::identity();
        let own = self.read.0.get(&ObjectKey::new(self.cluster, id));
        for mask in own.into_iter().chain(self.of_kinds.get(&Kind::of_id(id))) {
            wanted.extend(mask);
        }
        wanted
    }
}
