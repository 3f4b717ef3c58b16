//! One pack's templates, compiled.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use minijinja::{Environment, Error, Template};
use opless_data::passwords::Passwords;
use opless_data::source::Origin;
use rustc_hash::FxHashMap;

use super::Stop;
use super::edits::{Hole, Shift};
use super::provenance::Tracer;
use super::record::SourcePiece;
use super::signature::Signature;
use super::skeleton::Skeleton;

/// Pieces in the keys of one thread's cached skeletons; past that the cache starts afresh.
const CACHED_PIECES: usize = 200_000;

#[derive(Clone, Default)]
pub struct TemplateFile {
    /// The path within the pack.
    pub name: String,
    /// Once the pack has loaded, this is the text that minijinja runs, and `at` leads back to what
    /// was written.
    pub text: String,
    /// Where its first byte is.
    pub origin: Origin,
    /// Whether `pack.yaml` names it, so that it runs without arguments.
    pub is_entry: bool,
    /// Whether it stands for an expression in `pack.yaml`, so that every position in it is
    /// `origin`.
    pub(super) is_expression: bool,
    /// For each change of `text`, oldest first, where its stretches came from.
    pub(super) shifts: Vec<Vec<Shift>>,
    pub(super) holes: Vec<Hole>,
    pub(super) signature: Signature,
}

impl TemplateFile {
    pub fn new(name: &str, text: &str, origin: Origin) -> TemplateFile {
        TemplateFile {
            name: name.to_owned(),
            text: text.to_owned(),
            origin,
            ..TemplateFile::default()
        }
    }

    /// A template that gives the value of `expression`. `number` makes its name unique.
    pub fn expression(expression: &str, origin: Origin, number: usize) -> TemplateFile {
        let name = format!("pack.yaml#{number}");
        let file = TemplateFile::new(&name, &format!("{{{{ {expression} }}}}"), origin);
        TemplateFile { is_entry: true, is_expression: true, ..file }
    }

    /// False for an expression of `pack.yaml` and for a `data` block, whose names hold a `#`.
    pub(super) fn is_whole_file(&self) -> bool {
        !self.name.contains('#')
    }

    /// Where the author wrote what is at `offset` of `text`.
    pub(super) fn at(&self, offset: usize) -> Origin {
        self.written_at(self.written_offset(offset))
    }

    pub(super) fn written_at(&self, offset: usize) -> Origin {
        if self.is_expression { self.origin } else { self.origin.at(offset) }
    }
}

#[derive(Default)]
struct Cache {
    skeletons: FxHashMap<Box<[SourcePiece]>, Arc<Skeleton>>,
    pieces: usize,
}

pub struct Engine {
    pub(super) env: Environment<'static>,
    pub(super) files: Vec<TemplateFile>,
    numbers: FxHashMap<String, usize>,
    /// Where the environment keeps each file's text.
    addresses: Vec<Range<usize>>,
    /// One for each thread, so that threads neither wait for each other nor share reference counts.
    caches: Vec<Mutex<Cache>>,
    pub(super) tracer: OnceLock<Tracer>,
    /// Whether these are the templates of a [`Tracer`].
    pub(super) is_traced: bool,
    /// Whether each run is repeated in the traced form, to count branches.
    pub(super) is_measured: AtomicBool,
    /// Learns what filters make of a password.
    pub(crate) passwords: Arc<Passwords>,
}

impl Engine {
    /// `env` holds each of `files`.
    pub(super) fn of(env: Environment<'static>, files: Vec<TemplateFile>) -> Engine {
        let address = |file: &TemplateFile| {
            let start = env
                .get_template(&file.name)
                .map_or(0, |template| template.source().as_ptr().addr());
            start..start + file.text.len()
        };
        Engine {
            addresses: files.iter().map(address).collect(),
            numbers: files
                .iter()
                .enumerate()
                .map(|(number, file)| (file.name.clone(), number))
                .collect(),
            caches: (0..64).map(|_| Mutex::default()).collect(),
            tracer: OnceLock::new(),
            is_traced: false,
            is_measured: AtomicBool::new(false),
            passwords: Arc::default(),
            env,
            files,
        }
    }

    /// The number of the template called `name`.
    pub fn number(&self, name: &str) -> Option<usize> {
        self.numbers.get(name.trim_start_matches("./")).copied()
    }

    pub fn name(&self, file: usize) -> &str {
        &self.files[file].name
    }

    pub(super) fn template(&self, file: usize) -> Result<Template<'_, '_>, Error> {
        self.env.get_template(&self.files[file].name)
    }

    pub(super) fn origin_of(&self, error: &Error) -> Origin {
        let Some(number) = error.name().and_then(|name| self.number(name)) else {
            return Origin::NONE;
        };
        let file = &self.files[number];
        file.at(offset_of(file, error))
    }

    /// The piece of a template's source that `bytes` is, if it is one. It is nearly always in
    /// `likely`.
    pub(super) fn locate(&self, bytes: &[u8], likely: usize) -> Option<SourcePiece> {
        let address = bytes.as_ptr().addr();
        let file = std::iter::once(likely)
            .chain(0..self.files.len())
            .find(|file| self.addresses[*file].contains(&address))?;
        Some(SourcePiece {
            file: file as u32,
            start: (address - self.addresses[file].start) as u32,
            length: bytes.len() as u32,
        })
    }

    /// The parsed form of `pieces`, which a run of `file` gave.
    pub(super) fn skeleton(
        &self,
        file: usize,
        pieces: &mut Vec<SourcePiece>,
    ) -> Result<Arc<Skeleton>, Stop> {
        // The pieces are the cache's key. A run that prints only a value has no piece that names
        // its file, so one is added.
        pieces.push(SourcePiece { file: file as u32, start: 0, length: 0 });
        let slot = rayon::current_thread_index().unwrap_or(0) % self.caches.len();
        let mut cache = self.caches[slot].lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = cache.skeletons.get(pieces.as_slice()) {
            return Ok(known.clone());
        }
        let parsed = Arc::new(Skeleton::parse(&pieces[..pieces.len() - 1], &self.files, file)?);
        if cache.pieces > CACHED_PIECES {
            *cache = Cache::default();
        }
        cache.pieces += pieces.len();
        cache.skeletons.insert(pieces.as_slice().into(), parsed.clone());
        Ok(parsed)
    }
}

pub(super) fn offset_of(file: &TemplateFile, error: &Error) -> usize {
    let line_start = || {
        file.text
            .split_inclusive('\n')
            .take(error.line().unwrap_or(1).saturating_sub(1))
            .map(str::len)
            .sum()
    };
    error.range().map_or_else(line_start, |range| range.start)
}
