//! Records one run of a template as pieces of its own source and the values between them.
//!
//! minijinja hands its writer slices of the template's source, so a piece is a position, and no
//! text is copied. The formatter cannot reach the writer, so the two meet in a thread-local.
//!
//! A value becomes a hole only when it is written to the final output. Inside a macro or a `{% set
//! %}` block it is written as text, so that a capture is an ordinary string. The formatter tells
//! the two apart by writing an empty string and seeing whether the writer was called. Neither
//! behaviour of minijinja is documented; tests pin both.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::io;
use std::sync::Arc;

use minijinja::{Error, Output, State, Value};
use opless_data::limits;
use opless_data::passwords::Passwords;

use super::stop::{Stop, UNSET_HINT, refuse_with};
use super::{Engine, value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourcePiece {
    pub file: u32,
    pub start: u32,
    pub length: u32,
}

impl Hash for SourcePiece {
    /// One number in place of three, since every run hashes all its pieces.
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.start ^ self.file.rotate_right(8));
    }
}

/// The piece that stands for the next value.
pub const HOLE: SourcePiece = SourcePiece { file: u32::MAX, start: 0, length: 0 };

#[derive(Default)]
pub struct Recording {
    pub pieces: Vec<SourcePiece>,
    pub holes: Vec<Value>,
    reached_writer: bool,
    /// Set when the template reads a field that it must not. minijinja raises that error in most
    /// places, but swallows it in `in` and in filters, so it is noted here too.
    stop: Option<Box<Stop>>,
    /// `None` while there are none.
    passwords: Option<Arc<Passwords>>,
}

thread_local! {
    static CURRENT: RefCell<Recording> = RefCell::default();
}

/// Makes the run end with `stop` even if its error is swallowed.
pub fn note_stop(stop: Stop) -> Stop {
    CURRENT
        .with_borrow_mut(|recording| _ = recording.stop.get_or_insert_with(|| stop.clone().into()));
    stop
}

/// Says that a filter made `output` of `input`, which may hold a password.
pub fn note_conversion(input: &str, output: &Value) {
    if let Some(passwords) = CURRENT.with_borrow(|recording| recording.passwords.clone()) {
        passwords.follow(input, || value::strings_in(output));
    }
}

/// Says that the next value is that of the hole numbered `hole` in `file`, by a piece with no
/// length.
pub fn site(file: u32, hole: u32) {
    CURRENT.with_borrow_mut(|recording| {
        recording.pieces.push(SourcePiece { file, start: hole, length: 0 })
    });
}

/// Prints as nothing at all, so that `{{ warn("…") }}` can stand on a line of its own.
#[derive(Debug)]
pub struct Silence;

impl minijinja::value::Object for Silence {}

pub fn format(out: &mut Output, _: &mut State, value: &Value) -> Result<(), Error> {
    if value.downcast_object_ref::<Silence>().is_some() {
        return Ok(());
    }
    CURRENT.with_borrow_mut(|recording| recording.reached_writer = false);
    out.write_str("")?;
    let is_hole = CURRENT.with_borrow_mut(|recording| {
        if recording.reached_writer {
            recording.pieces.push(HOLE);
            recording.holes.push(value.clone());
        }
        recording.reached_writer
    });
    if is_hole {
        return Ok(());
    }
    match value::scalar_text(value) {
        Some(text) => Ok(out.write_str(&text)?),
        None if value::is_unset(value) => {
            Err(refuse_with("this prints a value that is not set", UNSET_HINT))
        }
        None => Err(refuse_with(
            format!(
                "this prints {} into a macro or a captured block, which gives a string",
                value::describe(value)
            ),
            "use `fragment(\"file.yaml.j2\", name=value)` to build a map or a list",
        )),
    }
}

struct Writer<'a> {
    engine: &'a Engine,
    file: usize,
    budget: usize,
}

impl io::Write for Writer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        // A byte of the skeleton takes several bytes of memory once it is parsed.
        self.budget =
            self.budget.checked_sub(4 * bytes.len() + 64).ok_or(io::ErrorKind::FileTooLarge)?;
        CURRENT.with_borrow_mut(|recording| {
            if bytes.is_empty() {
                recording.reached_writer = true;
            } else if let Some(piece) = self.engine.locate(bytes, self.file) {
                recording.pieces.push(piece);
            } else {
                // Whatever is not the template's own text is a value.
                recording.pieces.push(HOLE);
                recording.holes.push(String::from_utf8_lossy(bytes).into());
            }
        });
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Runs the template numbered `file`. Also gives the steps that it took.
pub fn record(engine: &Engine, file: usize, context: Value) -> Result<(Recording, u64), Stop> {
    let fresh = Recording {
        pieces: Vec::with_capacity(48),
        holes: Vec::with_capacity(24),
        passwords: (!engine.passwords.is_empty()).then(|| engine.passwords.clone()),
        ..Recording::default()
    };
    let caller = CURRENT.replace(fresh);
    let writer = Writer { engine, file, budget: limits::RUN_WEIGHT };
    let result =
        engine.template(file).and_then(|template| template.render_captured_to(context, writer));
    let mut recording = CURRENT.replace(caller);
    match (result, recording.stop.take().map(|stop| *stop)) {
        (Ok(captured), None) => {
            Ok((recording, captured.state().fuel_levels().map_or(0, |(used, _)| used)))
        }
        (Ok(_), Some(stop)) => Err(stop.passing(engine.files[file].origin)),
        (Err(error), noted) => Err(match (Stop::of(&error, engine), noted) {
            // The run went on from a swallowed error, so what it ended with may be only a
            // consequence.
            (Stop::Broken(_), Some(stop @ Stop::Wait { .. }))
            | (Stop::Wait { .. } | Stop::Fail(_), Some(stop)) => {
                stop.passing(engine.origin_of(&error))
            }
            (stop, _) => stop,
        }),
    }
}
