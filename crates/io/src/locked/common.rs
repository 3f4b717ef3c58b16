//! The published packs that a unit takes from the project's lock, and not from its own.

use opless_data::diagnostic::Diagnostics;
use opless_engine::pack::{Pack, Remote};
use opless_engine::project::{Settings, UnitId};

use super::{Lock, Store};
use crate::files::Files;

pub struct CommonPacks<'a> {
    settings: &'a Settings,
    store: Store<'a>,
    lock: Lock,
}

impl<'a> CommonPacks<'a> {
    /// `None` unless `settings` have the packs of a unit.
    pub fn of(settings: &'a Settings, files: &'a Files) -> Result<Option<Self>, Diagnostics> {
        if settings.unit_of_packs == UnitId::ROOT {
            return Ok(None);
        }
        let store = Store::of_unit(settings, UnitId::ROOT, files);
        Ok(Some(CommonPacks { settings, lock: store.lock()?, store }))
    }

    /// Whether the project lists `remote`; or, if a pack uses it, has locked it.
    pub fn has(&self, remote: &Remote) -> bool {
        if remote.user.is_some() {
            return self.lock.find(remote).is_some();
        }
        self.settings.lister_of(remote.origin, self.settings.unit_of_packs) == UnitId::ROOT
    }

    pub fn open(&self, remote: &Remote) -> Result<Pack, Diagnostics> {
        self.store.open(&self.lock, remote)
    }
}
