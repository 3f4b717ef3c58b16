//! What a template may read of a part of an observed object, and which keys it did read.

use std::sync::{Arc, Mutex, PoisonError};

use opless_data::node::Node;
use smol_str::SmolStr;

use super::stop::{Stop, WaitCause};
use super::value::unobserved_field;
use crate::key::ObjectKey;
use crate::snapshot::kept_keys::KeysRead;
use crate::snapshot::{Kept, Mask};

pub type KeyLog = Arc<Mutex<KeysRead>>;

#[derive(Clone)]
pub struct ObservedPart {
    /// What the pack's `observes` allows.
    readable: Arc<Mask>,
    kept: Kept,
    /// `None` unless reads are recorded.
    place: Option<Arc<PartPlace>>,
}

struct PartPlace {
    log: KeyLog,
    object: ObjectKey,
    path: Vec<SmolStr>,
}

impl PartPlace {
    fn note(&self, change: impl FnOnce(&mut Mask)) {
        let mut log = self.log.lock().unwrap_or_else(PoisonError::into_inner);
        change(log.0.entry(self.object.clone()).or_default().reach(&self.path));
    }

    /// Notes that `key` is read, and gives its place.
    fn enter(&self, key: &str) -> Arc<PartPlace> {
        let path = [&self.path[..], &[key.into()]].concat();
        let below = PartPlace { log: self.log.clone(), object: self.object.clone(), path };
        below.note(|_| ());
        Arc::new(below)
    }
}

fn not_kept() -> Stop {
    Stop::wait(
        WaitCause::NotObserved,
        "the snapshot did not keep a field that the template reads; run `opless observe`",
    )
}

impl ObservedPart {
    /// A whole object.
    pub fn new(readable: Arc<Mask>, kept: Kept) -> ObservedPart {
        ObservedPart { readable, kept, place: None }
    }

    pub fn recorded(self, log: KeyLog, object: ObjectKey) -> ObservedPart {
        ObservedPart { place: Some(Arc::new(PartPlace { log, object, path: Vec::new() })), ..self }
    }

    /// The part under `key`, whose value is `found`. `None` if all of it is free to read.
    pub fn below(&self, key: &str, found: Option<&Node>) -> Result<Option<ObservedPart>, Stop> {
        let readable = match self.readable.child(key) {
            _ if self.readable.is_whole() => self.readable.clone(),
            Some(readable) => readable.clone(),
            None => return Err(unobserved_field(key).into()),
        };
        let kept = match self.kept.as_ref().filter(|kept| !kept.is_whole()) {
            Some(kept) => Some(kept.child(key).ok_or_else(not_kept)?.clone()),
            None => None,
        };
        let place = self.place.as_ref().map(|place| place.enter(key));
        let part = ObservedPart { readable, kept, place };
        let is_map = found.is_some_and(Node::is_map);
        let is_one_value = part.readable.is_whole() && !is_map;
        // A field may be unset only because the snapshot did not keep the part that the template
        // goes on to read.
        if is_one_value || found.is_none() {
            part.require_kept()?;
            return Ok(None);
        }
        let is_free = part.readable.is_whole() && part.place.is_none() && !part.is_partly_kept();
        Ok(if is_free { None } else { Some(part) })
    }

    /// Notes that all of the part is read. It waits if the snapshot has only some.
    pub fn read_whole(&self) -> Result<(), Stop> {
        if let Some(place) = &self.place {
            place.note(|read| read.extend(&self.readable));
        }
        self.require_kept()
    }

    /// Notes that the names of a map's keys are read. Gives them if the map itself lacks some.
    pub fn read_names(&self) -> Result<Option<&[SmolStr]>, Stop> {
        if !self.takes_any_key() {
            return self.read_whole().map(|()| None);
        }
        if let Some(place) = &self.place {
            place.note(Mask::add_names);
        }
        let narrowed = self.kept.as_ref().filter(|kept| !kept.is_whole());
        narrowed.map(|kept| kept.names().ok_or_else(not_kept)).transpose()
    }

    pub fn takes_any_key(&self) -> bool {
        self.readable.is_whole()
    }

    /// Whether it is a map that has more keys in the cluster than in the snapshot.
    pub fn is_narrowed(&self) -> bool {
        self.readable.is_whole() && self.is_partly_kept()
    }

    fn require_kept(&self) -> Result<(), Stop> {
        if self.is_partly_kept() { Err(not_kept()) } else { Ok(()) }
    }

    fn is_partly_kept(&self) -> bool {
        self.kept.as_ref().is_some_and(|kept| !kept.includes(&self.readable))
    }
}
