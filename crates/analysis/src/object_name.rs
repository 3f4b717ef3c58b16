//! An object as a person names it on the command line.

use opless_data::diagnostic::{Diagnostic, quote};
use opless_kubernetes::object::ObjectId;
use opless_kubernetes::schema::table;

/// `KIND[.GROUP]/[NAMESPACE/]NAME`, with the kind in any letter case or as its plural.
pub struct ObjectName<'a> {
    kind: &'a str,
    group: Option<&'a str>,
    namespace: Option<&'a str>,
    pub name: &'a str,
}

impl<'a> ObjectName<'a> {
    pub fn parse(text: &'a str) -> Result<ObjectName<'a>, Diagnostic> {
        let (kind, namespace, name) = match text.split('/').collect::<Vec<_>>()[..] {
            [kind, name] => (kind, None, name),
            [kind, namespace, name] => (kind, Some(namespace), name),
            _ => {
                return Err(Diagnostic::error(format!(
                    "{} is not KIND/NAME or KIND/NAMESPACE/NAME",
                    quote(text)
                )));
            }
        };
        let (kind, group) =
            kind.split_once('.').map_or((kind, None), |(kind, group)| (kind, Some(group)));
        Ok(ObjectName { kind, group, namespace, name })
    }

    /// The text that names `id`.
    pub fn of(id: &ObjectId) -> String {
        // A custom kind may have the name of another group's.
        let is_custom = !id.group.is_empty() && table::kind_in_group(&id.group, &id.kind).is_none();
        let kind =
            if is_custom { format!("{}.{}", id.kind, id.group) } else { id.kind.to_string() };
        let mut parts = vec![kind.as_str(), &id.namespace, &id.name];
        parts.retain(|part| !part.is_empty());
        parts.join("/")
    }

    /// As [`ObjectName::matches`], but with no group, the name of a built-in kind means only that.
    pub fn means(&self, id: &ObjectId) -> bool {
        let is_shadowed = || {
            table::kind_in_group(&id.group, &id.kind).is_none()
                && table::kinds().iter().any(|known| known.kind == id.kind)
        };
        self.matches(id) && (self.group.is_some() || !is_shadowed())
    }

    pub fn matches(&self, id: &ObjectId) -> bool {
        let is_plural = || {
            table::kind_in_group(&id.group, &id.kind).is_some_and(|known| known.plural == self.kind)
        };
        id.name == self.name
            && self.namespace.is_none_or(|namespace| id.namespace == namespace)
            && self.group.is_none_or(|group| id.group == group)
            && (id.kind.eq_ignore_ascii_case(self.kind) || is_plural())
    }
}
