//! A pack as `opless adopt` runs it. Its `hazards` take the place of its templates, so no render
//! can ever meet them.

use super::{Pack, PackKind, Written};

impl Pack {
    pub fn for_hazards(&self) -> Pack {
        let kind = |kind: &PackKind| PackKind {
            templates: kind.hazards.clone(),
            ignored: vec![Written { text: super::unread::ALL.into(), origin: kind.origin }],
            ..kind.clone()
        };
        Pack {
            kinds: self.kinds.iter().map(kind).collect(),
            observes: self.hazards_observe.clone(),
            compiled: Default::default(),
            ..self.clone()
        }
    }
}
