//! The passwords that a command has met, so that each can be found wherever it flows.
//!
//! A string loses its origin in a template, and may end up inside a longer one. So a password is
//! known by its text, in each of its *forms*: as written, escaped, or as a filter changed it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Bound, Range};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use smol_str::SmolStr;

/// What stands for a secret value.
pub const HIDDEN: &str = "(hidden)";
/// A shorter text is inside many a word by chance. It counts only as a word of its own, and only if
/// it is a whole password.
const DISTINCT: usize = 6;
/// Ends a quotation that was cut short.
const CUT: char = '…';

/// Each form, with the passwords that it gives away.
type Forms = BTreeMap<SmolStr, BTreeSet<SmolStr>>;

#[derive(Debug, Default)]
pub struct Passwords {
    forms: RwLock<Forms>,
    /// Most projects have none, and then no thread takes the lock.
    has_any: AtomicBool,
}

impl Passwords {
    pub fn is_empty(&self) -> bool {
        !self.has_any.load(Ordering::Acquire)
    }

    pub fn add(&self, password: &str) {
        self.add_forms(password, &BTreeSet::from([password.into()]));
    }

    /// Notes that `outputs` were made from `input`. If that holds a password which they no longer
    /// show, they become forms of it.
    pub fn follow(&self, input: &str, outputs: impl FnOnce() -> Vec<SmolStr>) {
        let mut changed = self.found_in(input);
        if changed.is_empty() {
            return;
        }
        let outputs = outputs();
        for output in &outputs {
            changed = &changed - &self.found_in(output);
        }
        if !changed.is_empty() {
            let telling = outputs.iter().filter(|it| it.len() >= DISTINCT.min(input.len()));
            telling.for_each(|output| self.add_forms(output, &changed));
        }
    }

    fn add_forms(&self, text: &str, passwords: &BTreeSet<SmolStr>) {
        let json = serde_json::Value::from(text).to_string();
        let whole = [text, text.trim(), &json[1..json.len() - 1]];
        // Every key in PEM starts and ends with the same lines.
        let is_telling = |line: &&str| line.len() >= DISTINCT && !line.starts_with("-----");
        let lines = text.split(char::is_control).map(str::trim).filter(is_telling);
        let mut forms = self.forms.write().unwrap_or_else(PoisonError::into_inner);
        for form in whole.into_iter().chain(lines).filter(|form| !form.trim().is_empty()) {
            forms.entry(form.into()).or_default().extend(passwords.iter().cloned());
            self.has_any.store(true, Ordering::Release);
        }
    }

    /// The passwords that `text` gives away.
    pub fn found_in(&self, text: &str) -> BTreeSet<SmolStr> {
        if self.is_empty() {
            return BTreeSet::new();
        }
        let forms = self.forms();
        places(&forms, text).flat_map(|place| &forms[&text[place]]).cloned().collect()
    }

    pub fn is_in(&self, text: &str) -> bool {
        !self.is_empty() && places(&self.forms(), text).next().is_some()
    }

    /// Replaces each password in `message`, and the start of one that a quotation cut short.
    pub fn hide(&self, message: &mut String) {
        if self.is_empty() {
            return;
        }
        let forms = self.forms();
        let mut secret: Vec<_> = places(&forms, message).collect();
        secret.extend(message.match_indices(CUT).filter_map(|(at, _)| cut(&forms, &message[..at])));
        secret.sort_by_key(|place| place.start);
        let mut shown = String::new();
        let mut done = 0;
        for place in secret {
            if place.start >= done {
                shown += &message[done..place.start];
                shown += HIDDEN;
            }
            done = done.max(place.end);
        }
        *message = shown + &message[done..];
    }

    fn forms(&self) -> RwLockReadGuard<'_, Forms> {
        self.forms.read().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Where `text` has a form. The places may overlap.
fn places<'a>(forms: &'a Forms, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let all = text.char_indices().flat_map(move |(start, _)| {
        let longest = longest_start(forms, &text[start..]);
        let shorter = move |&form: &&'a str| {
            longest_start(forms, &form[..form.floor_char_boundary(form.len() - 1)])
        };
        std::iter::successors(longest, shorter).map(move |form| start..start + form.len())
    });
    all.filter(|place| {
        let is_in_word = text[..place.start].ends_with(char::is_alphanumeric)
            || text[place.end..].starts_with(char::is_alphanumeric);
        place.len() >= DISTINCT || !is_in_word
    })
}

/// The longest form that `text` starts with.
fn longest_start<'a>(forms: &Forms, mut text: &'a str) -> Option<&'a str> {
    loop {
        let (form, _) =
            forms.range::<str, _>((Bound::Unbounded, Bound::Included(text))).next_back()?;
        let shared = form.bytes().zip(text.bytes()).take_while(|(a, b)| a == b).count();
        text = &text[..text.floor_char_boundary(shared)];
        if shared == form.len() {
            return Some(text);
        }
    }
}

/// The longest end of `text` that a form starts with.
fn cut(forms: &Forms, text: &str) -> Option<Range<usize>> {
    let starts_a_form = |end: &str| {
        let next = forms.range::<str, _>((Bound::Included(end), Bound::Unbounded)).next();
        next.is_some_and(|(form, _)| form.starts_with(end))
    };
    let (start, _) = text.char_indices().find(|(start, _)| starts_a_form(&text[*start..]))?;
    Some(start..text.len())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words::quote;

    fn hidden(known: &[&str], message: &str) -> String {
        let passwords = Passwords::default();
        known.iter().for_each(|password| passwords.add(password));
        let mut message = message.to_owned();
        passwords.hide(&mut message);
        message
    }

    #[test]
    fn a_password_is_hidden_in_each_of_its_forms() {
        let long = format!("{}é-and-the-rest", "tulip".repeat(19));
        for (known, message, expected) in [
            (&["marigold"][..], "db://u:marigold@h", "db://u:(hidden)@h"),
            (
                &["marigold", "marigold-2", "gold-2x"],
                "<marigold-2x> marigold-",
                "<(hidden)> (hidden)-",
            ),
            (&["mari\"gold"], r#"{"a":"mari\"gold"}"#, r#"{"a":"(hidden)"}"#),
            (&["first line\nsecond line\n"], r"`first line\nsecond line`", r"`(hidden)\n(hidden)`"),
            (&["on", ""], "`on` is only one", "`(hidden)` is only one"),
            (&[&long], &quote(&format!("u:{long}")), "`u:(hidden)…`"),
        ] {
            assert_eq!(hidden(known, message), expected);
        }
    }

    #[test]
    fn only_what_no_longer_shows_the_password_becomes_a_form() {
        let passwords = Passwords::default();
        passwords.add("marigold");
        passwords.follow("marigold@db.example", || vec!["marigold".into(), "db.example".into()]);
        passwords.follow("u:marigold", || vec!["U:MARIGOLD".into()]);
        assert!(!passwords.is_in("db.example"));
        assert_eq!(passwords.found_in("a U:MARIGOLD"), BTreeSet::from(["marigold".into()]));
    }
}
