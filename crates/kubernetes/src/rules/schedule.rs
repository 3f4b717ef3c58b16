//! The syntax of a CronJob's schedule.

use opless_data::diagnostic::quote;

struct Field {
    name: &'static str,
    least: u32,
    most: u32,
    /// The words for `least` and the numbers after it.
    words: &'static [&'static str],
}

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const FIELDS: [Field; 5] = [
    Field { name: "minute", least: 0, most: 59, words: &[] },
    Field { name: "hour", least: 0, most: 23, words: &[] },
    Field { name: "day", least: 1, most: 31, words: &[] },
    Field { name: "month", least: 1, most: 12, words: &MONTHS },
    Field {
        name: "weekday",
        least: 0,
        most: 6,
        words: &["sun", "mon", "tue", "wed", "thu", "fri", "sat"],
    },
];
const SHORTHANDS: [&str; 7] =
    ["@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"];

/// An error says what is wrong with `text`.
pub fn check(text: &str) -> Result<(), String> {
    if text.contains("TZ") {
        return Err("the time zone belongs in `timeZone`".into());
    }
    if SHORTHANDS.contains(&text) || text.starts_with("@every ") {
        return Ok(());
    }
    if text.split_whitespace().count() != FIELDS.len() {
        return Err(format!("{} does not have five fields", quote(text)));
    }
    for (field, list) in FIELDS.iter().zip(text.split_whitespace()) {
        if let Some(part) = list.split(',').find(|part| !part.is_empty() && !field.accepts(part)) {
            return Err(format!(
                "{} is no {} or range from {} to {}",
                quote(part),
                field.name,
                field.least,
                field.most
            ));
        }
    }
    Ok(())
}

impl Field {
    fn accepts(&self, part: &str) -> bool {
        let (range, step) = part.split_once('/').unwrap_or((part, "1"));
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let ordered =
            self.number(first).zip(self.number(last)).is_some_and(|(first, last)| first <= last);
        (ordered || matches!(first, "*" | "?")) && step.parse::<u64>().is_ok_and(|step| step > 0)
    }

    fn number(&self, text: &str) -> Option<u32> {
        let word = (self.least..).zip(self.words).find(|(_, word)| word.eq_ignore_ascii_case(text));
        word.map(|(number, _)| number)
            .or(text.parse().ok())
            .filter(|number| (self.least..=self.most).contains(number))
    }
}
