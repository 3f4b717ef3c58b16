//! CEL's values. Those that come from an object borrow it, and take their type from its schema.

use std::net::IpAddr;
use std::ops::Deref;
use std::rc::Rc;

use chrono::{DateTime, Utc};
use opless_data::node::{Node, Value};
use smol_str::SmolStr;

use super::field::Field;
use super::{Budget, Halt, Sort, Type, compare};
use crate::formats::{self, Url};
use crate::quantity::Quantity;

#[derive(Clone, Debug)]
pub enum Val<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Str(Text<'a>),
    Bytes(Rc<[u8]>),
    List(List<'a>),
    Map(CelMap<'a>),
    Optional(Option<Rc<Val<'a>>>),
    Type(&'static str),
    /// In nanoseconds.
    Duration(i64),
    Timestamp(DateTime<Utc>),
    Ip(IpAddr),
    Cidr(ipnet::IpNet),
    Url(Rc<Url>),
    /// With whether it was written with no fraction: to a server, `2000m` is no integer.
    Quantity(Rc<Quantity>, bool),
    Version(Rc<semver::Version>),
    Format(&'static str),
}

#[derive(Clone, Debug)]
pub enum Text<'a> {
    Read(&'a str),
    Made(Rc<str>),
}

#[derive(Clone, Debug)]
pub enum List<'a> {
    Read(&'a Node, Typing<'a>),
    Made(Rc<[Val<'a>]>),
}

#[derive(Clone, Debug)]
pub enum CelMap<'a> {
    Read(&'a Node, Typing<'a>),
    Made(Rc<[(Val<'a>, Val<'a>)]>),
}

/// How the parts of a tree become values.
#[derive(Clone, Copy, Debug)]
pub enum Typing<'a> {
    /// As they are.
    Free,
    By(&'a dyn Type),
    /// As they are, but a null field stands for something that opless does not know, which is
    /// called this.
    Partly(&'static &'static str),
    /// As they are, but a null field with a name that this picks is one that a server assigns.
    Assigned(fn(&str) -> bool),
}

impl<'a> Typing<'a> {
    fn sort(self) -> Sort {
        if let Typing::By(ty) = self { ty.sort() } else { Sort::Any }
    }

    fn part(self, part: impl FnOnce(&'a dyn Type) -> Option<&'a dyn Type>) -> Typing<'a> {
        if let Typing::By(ty) = self { part(ty).map_or(Typing::Free, Typing::By) } else { self }
    }

    fn is_object(self) -> bool {
        self.sort() == Sort::Object
    }
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Text::Read(text) => text,
            Text::Made(text) => text,
        }
    }
}

impl<'a> Val<'a> {
    pub fn of(node: &'a Node, typing: Typing<'a>) -> Val<'a> {
        match &node.value {
            Value::Null => Val::Null,
            Value::Bool(value) => Val::Bool(*value),
            Value::Int(value) if typing.sort() == Sort::Double => Val::Double(*value as f64),
            Value::Int(value) => Val::Int(*value),
            Value::Float(value) => Val::Double(*value),
            Value::String(text) => {
                let typed = match typing.sort() {
                    Sort::Bytes => formats::base64(text).map(|bytes| Val::Bytes(bytes.into())),
                    Sort::Duration => formats::duration(text).map(Val::Duration),
                    Sort::Date => formats::date(text).map(Val::Timestamp),
                    Sort::Timestamp => formats::timestamp(text).map(Val::Timestamp),
                    _ => None,
                };
                typed.unwrap_or(Val::Str(Text::Read(text)))
            }
            Value::List(_) => Val::List(List::Read(node, typing)),
            Value::Map(_) => Val::Map(CelMap::Read(node, typing)),
        }
    }

    /// The same, paying for a string that its format makes us parse.
    fn read(node: &'a Node, typing: Typing<'a>, budget: &mut Budget) -> Result<Val<'a>, Halt> {
        if matches!(typing.sort(), Sort::Bytes | Sort::Duration | Sort::Date | Sort::Timestamp) {
            budget.build_text(node.text().len())?;
        }
        Ok(Val::of(node, typing))
    }

    pub(super) fn text(text: &str) -> Val<'a> {
        Val::Str(Text::Made(text.into()))
    }

    pub(super) fn list(items: impl IntoIterator<Item = Val<'a>>) -> Val<'a> {
        Val::List(List::Made(items.into_iter().collect()))
    }

    pub fn optional(value: Option<Val<'a>>) -> Val<'a> {
        Val::Optional(value.map(Rc::new))
    }

    pub(super) fn type_name(&self) -> &'static str {
        match self {
            Val::Null => "null_type",
            Val::Bool(_) => "bool",
            Val::Int(_) => "int",
            Val::Uint(_) => "uint",
            Val::Double(_) => "double",
            Val::Str(_) => "string",
            Val::Bytes(_) => "bytes",
            Val::List(_) => "list",
            Val::Map(_) => "map",
            Val::Optional(_) => "optional_type",
            Val::Type(_) => "type",
            Val::Duration(_) => "google.protobuf.Duration",
            Val::Timestamp(_) => "google.protobuf.Timestamp",
            Val::Ip(_) => "net.IP",
            Val::Cidr(_) => "net.CIDR",
            Val::Url(_) => "kubernetes.URL",
            Val::Quantity(..) => "kubernetes.Quantity",
            Val::Version(_) => "kubernetes.Semver",
            Val::Format(_) => "kubernetes.NamedFormat",
        }
    }
}

impl<'a> List<'a> {
    pub(super) fn len(&self) -> usize {
        match self {
            List::Read(node, _) => node.items().len(),
            List::Made(items) => items.len(),
        }
    }

    /// `index` must be below the length.
    pub(super) fn at(&self, index: usize, budget: &mut Budget) -> Result<Val<'a>, Halt> {
        match self {
            List::Read(node, typing) => {
                Val::read(&node.items()[index], typing.part(Type::item), budget)
            }
            List::Made(items) => Ok(items[index].clone()),
        }
    }

    pub(super) fn items(&self, budget: &mut Budget) -> Result<Vec<Val<'a>>, Halt> {
        budget.build_items(self.len())?;
        (0..self.len()).map(|index| self.at(index, budget)).collect()
    }

    pub(super) fn position(
        &self,
        wanted: &Val<'a>,
        budget: &mut Budget,
    ) -> Result<Option<usize>, Halt> {
        for index in 0..self.len() {
            if compare::equal(wanted, &self.at(index, budget)?, budget)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    pub(super) fn identity(&self) -> Option<&'a [SmolStr]> {
        match self {
            List::Read(_, Typing::By(ty)) => ty.identity(),
            _ => None,
        }
    }
}

impl<'a> CelMap<'a> {
    pub(super) fn field(
        &self,
        field: &Field,
        budget: &mut Budget,
    ) -> Result<Option<Val<'a>>, Halt> {
        match self {
            CelMap::Read(_, typing) if typing.is_object() => self.named(&field.property, budget),
            _ => self.named(&field.written, budget),
        }
    }

    pub(super) fn named(&self, key: &str, budget: &mut Budget) -> Result<Option<Val<'a>>, Halt> {
        match self {
            CelMap::Read(node, typing) => match (node.get(key), typing) {
                (Some(found), Typing::Partly(what)) if found.is_null() => Err(Halt::Unknown(what)),
                (Some(found), Typing::Assigned(picks)) if found.is_null() && picks(key) => {
                    Err(Halt::Unknown("a value that the server assigns"))
                }
                (Some(found), _) if !(found.is_null() && typing.is_object()) => {
                    Val::read(found, typing.part(|schema| schema.field(key)), budget).map(Some)
                }
                _ => Ok(None),
            },
            CelMap::Made(entries) => {
                budget.spend(entries.len().saturating_mul(1 + key.len() / 64))?;
                let is_it =
                    |entry: &&(Val, Val)| matches!(&entry.0, Val::Str(own) if **own == *key);
                Ok(entries.iter().find(is_it).map(|(_, value)| value.clone()))
            }
        }
    }

    pub(super) fn get(&self, key: &Val<'a>, budget: &mut Budget) -> Result<Option<Val<'a>>, Halt> {
        match (self, key) {
            (_, Val::Str(key)) => self.named(key, budget),
            (CelMap::Made(entries), _) => {
                for (own, value) in entries.iter() {
                    if compare::equal(own, key, budget)? {
                        return Ok(Some(value.clone()));
                    }
                }
                Ok(None)
            }
            _ => Ok(None),
        }
    }

    pub(super) fn len(&self) -> usize {
        match self {
            CelMap::Read(node, typing) if typing.is_object() => {
                node.entries().iter().filter(|entry| !entry.node.is_null()).count()
            }
            CelMap::Read(node, _) => node.entries().len(),
            CelMap::Made(entries) => entries.len(),
        }
    }

    pub(super) fn entries(&self, budget: &mut Budget) -> Result<Vec<(Val<'a>, Val<'a>)>, Halt> {
        budget.build_items(self.len())?;
        match self {
            CelMap::Made(entries) => Ok(entries.to_vec()),
            CelMap::Read(node, _) => {
                let pair = |key: &'a str| {
                    Ok(self.named(key, budget)?.map(|value| (Val::Str(Text::Read(key)), value)))
                };
                node.entries()
                    .iter()
                    .map(|entry| entry.key.as_str())
                    .map(pair)
                    .filter_map(Result::transpose)
                    .collect()
            }
        }
    }

    /// Known even where a value is not.
    pub(super) fn keys(&self, budget: &mut Budget) -> Result<Vec<Val<'a>>, Halt> {
        budget.build_items(self.len())?;
        Ok(match self {
            CelMap::Made(entries) => entries.iter().map(|(key, _)| key.clone()).collect(),
            CelMap::Read(node, typing) => {
                let present = node
                    .entries()
                    .iter()
                    .filter(|entry| !(entry.node.is_null() && typing.is_object()));
                present.map(|entry| Val::Str(Text::Read(&entry.key))).collect()
            }
        })
    }

    /// A map of `entries`, which may not repeat a key.
    pub(super) fn made(
        entries: Vec<(Val<'a>, Val<'a>)>,
        budget: &mut Budget,
    ) -> Result<Val<'a>, Halt> {
        budget.build_items(2 * entries.len())?;
        for (index, (key, _)) in entries.iter().enumerate() {
            for (earlier, _) in &entries[..index] {
                if compare::equal(earlier, key, budget)? {
                    return Err(super::error("a map has the same key twice"));
                }
            }
        }
        Ok(Val::Map(CelMap::Made(entries.into())))
    }
}
