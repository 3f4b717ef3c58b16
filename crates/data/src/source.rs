//! The text of every input, and positions in it.
//!
//! A position is two numbers, so that every value can carry one. Sources are numbered in the order
//! in which threads add them: sort by name, never by number.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use encoding_rs::Encoding;

use crate::passwords::Passwords;

/// Where a value was written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    source: u32,
    offset: u32,
}

impl Origin {
    /// The origin of what opless itself makes.
    pub const NONE: Origin = Origin { source: 0, offset: 0 };

    pub fn is_known(self) -> bool {
        self.source != 0
    }

    pub fn offset(self) -> usize {
        self.offset as usize
    }

    /// Another position in the same source.
    pub fn at(self, offset: usize) -> Origin {
        Origin { source: self.source, offset: offset as u32 }
    }

    /// The position that many bytes further on.
    pub fn after(self, bytes: usize) -> Origin {
        self.at(self.offset() + bytes)
    }

    pub fn same_source(self, other: Origin) -> bool {
        self.source == other.source
    }
}

/// What a source is to the project.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Resource,
    /// The project file, or a flag that stands in for part of it.
    Project,
    Snapshot,
    /// A `pack.yaml` or a schema.
    Pack,
    Template,
    /// What one template of a Helm chart gave.
    Chart,
    /// A file that opless wrote earlier.
    Output,
}

/// One input, as UTF-8 with LF line ends.
#[derive(Debug)]
pub struct Source {
    /// The name that messages use.
    pub name: String,
    pub role: Role,
    pub text: Cow<'static, str>,
    /// The position of its first byte.
    pub start: Origin,
    /// The files that it includes and that git ignores, each by its name and the place of its tag.
    pub ignored_includes: OnceLock<Vec<(String, Origin)>>,
    line_starts: OnceLock<Vec<u32>>,
    secrets: Mutex<BTreeSet<usize>>,
}

impl Source {
    /// The line of `offset`, from 1, and where it starts.
    fn line(&self, offset: usize) -> (usize, usize) {
        let starts = self.line_starts.get_or_init(|| {
            let breaks = memchr::memchr_iter(b'\n', self.text.as_bytes());
            std::iter::once(0).chain(breaks.map(|at| at as u32 + 1)).collect()
        });
        let line = starts.partition_point(|start| *start as usize <= offset);
        (line, starts[line - 1] as usize)
    }

    /// The line and column of `offset`, both from 1.
    pub fn line_and_column(&self, offset: usize) -> (usize, usize) {
        let offset = self.text.floor_char_boundary(offset);
        let (line, start) = self.line(offset);
        (line, self.text[start..offset].chars().count() + 1)
    }

    /// The bytes of the line that holds `offset`, without its line end.
    pub fn line_range(&self, offset: usize) -> std::ops::Range<usize> {
        let bytes = self.text.as_bytes();
        let offset = offset.min(self.text.len());
        let start = memchr::memrchr(b'\n', &bytes[..offset]).map_or(0, |at| at + 1);
        start..memchr::memchr(b'\n', &bytes[offset..]).map_or(bytes.len(), |at| offset + at)
    }

    /// Whether a value that [`Sources::mark_secret`] marked starts in `range`.
    pub fn has_secret_in(&self, range: &std::ops::Range<usize>) -> bool {
        self.secrets
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .range(range.start..)
            .next()
            .is_some_and(|at| range.contains(at))
    }
}

/// All the sources of one command.
#[derive(Debug, Default)]
pub struct Sources {
    all: RwLock<Vec<Arc<Source>>>,
    pub passwords: Arc<Passwords>,
}

impl Sources {
    /// Sources of their own, whose passwords count here too.
    pub fn sharing_passwords(&self) -> Sources {
        Sources { passwords: self.passwords.clone(), ..Sources::default() }
    }

    pub fn add(
        &self,
        name: impl Into<String>,
        role: Role,
        text: impl Into<Cow<'static, str>>,
    ) -> Arc<Source> {
        let mut all = self.all.write().unwrap_or_else(PoisonError::into_inner);
        let source = Arc::new(Source {
            name: name.into(),
            role,
            text: text.into(),
            start: Origin { source: all.len() as u32 + 1, offset: 0 },
            ignored_includes: OnceLock::new(),
            line_starts: OnceLock::new(),
            secrets: Mutex::default(),
        });
        all.push(source.clone());
        source
    }

    pub fn get(&self, origin: Origin) -> Option<Arc<Source>> {
        let index = (origin.source as usize).checked_sub(1)?;
        self.all.read().unwrap_or_else(PoisonError::into_inner).get(index).cloned()
    }

    pub fn role(&self, origin: Origin) -> Option<Role> {
        self.get(origin).map(|source| source.role)
    }

    /// `FILE:LINE`.
    pub fn describe(&self, origin: Origin) -> Option<String> {
        self.get(origin).map(|source| format!("{}:{}", source.name, source.line(origin.offset()).0))
    }

    /// Whether [`Sources::mark_secret`] marked the value at `origin`.
    pub fn is_secret(&self, origin: Origin) -> bool {
        self.get(origin)
            .is_some_and(|source| source.has_secret_in(&(origin.offset()..origin.offset() + 1)))
    }

    /// Keeps the line at `origin` out of every excerpt.
    pub fn mark_secret(&self, origin: Origin) {
        if let Some(source) = self.get(origin) {
            source.secrets.lock().unwrap_or_else(PoisonError::into_inner).insert(origin.offset());
        }
    }
}

/// Turns a file's bytes into text with LF line ends. They are UTF-8, unless a byte-order mark says
/// otherwise. The error says what is wrong with them.
pub fn decode(bytes: Vec<u8>) -> Result<String, String> {
    let text = match Encoding::for_bom(&bytes) {
        Some((encoding, mark_length)) => encoding
            .decode_without_bom_handling_and_without_replacement(&bytes[mark_length..])
            .ok_or_else(|| format!("it starts as {0} but is not valid {0}", encoding.name()))?
            .into_owned(),
        None => String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            format!("line {} is not valid UTF-8", memchr::memchr_iter(b'\n', valid).count() + 1)
        })?,
    };
    if memchr::memchr(b'\r', text.as_bytes()).is_none() {
        return Ok(text);
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}
