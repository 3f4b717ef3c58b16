//! The way from a document's root to the part being filled. Its type and path are worked out only
//! when they are needed.

use opless_data::node::{FieldPath, Step};
use opless_kubernetes::schema::Ty;

use super::Host;

#[derive(Clone, Copy, Default)]
pub struct Trail<'a> {
    parent: Option<&'a Trail<'a>>,
    step: TrailStep<'a>,
    pub depth: usize,
}

#[derive(Clone, Copy, Default)]
pub enum TrailStep<'a> {
    #[default]
    Root,
    Key(&'a str),
    Item(usize),
    /// No step down: the map here has this `apiVersion` and `kind`.
    Object(&'a str, &'a str),
}

impl<'a> Trail<'a> {
    pub fn then(&'a self, step: TrailStep<'a>) -> Trail<'a> {
        Trail { parent: Some(self), step, depth: self.depth + 1 }
    }

    fn steps(&self) -> impl Iterator<Item = TrailStep<'a>> {
        std::iter::successors(Some(self), |trail| trail.parent).map(|trail| trail.step)
    }

    /// The kind of the nearest manifest around this place.
    pub fn kind(&self) -> Option<&'a str> {
        self.steps()
            .find_map(|step| if let TrailStep::Object(_, kind) = step { Some(kind) } else { None })
    }

    pub fn type_and_path(&self, host: &dyn Host) -> (Option<Ty>, FieldPath) {
        let mut ty = None::<Ty>;
        let mut path = FieldPath::default();
        for step in self.steps().collect::<Vec<_>>().into_iter().rev() {
            match step {
                TrailStep::Root => {}
                TrailStep::Object(api_version, kind) => {
                    ty = ty.filter(|ty| !ty.open).or_else(|| host.type_of(api_version, kind))
                }
                TrailStep::Key(key) => {
                    ty = ty.and_then(|ty| ty.field(key).cloned());
                    path.0.push(Step::Key(key.into()));
                }
                TrailStep::Item(index) => {
                    ty = ty.and_then(|ty| ty.items.clone());
                    path.0.push(Step::Index(index));
                }
            }
        }
        (ty, path)
    }
}
