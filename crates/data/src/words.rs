//! Small parts of messages: quoted text, counts, and "did you mean".

/// `text` in backticks, on one line, and cut if it is long.
#[cold]
pub fn quote(text: &str) -> String {
    let shown = &text[..text.floor_char_boundary(100)];
    let visible = |c: char| {
        if c.is_control() || (c.is_whitespace() && c != ' ') {
            c.escape_default().collect()
        } else {
            c.to_string()
        }
    };
    format!(
        "`{}{}`",
        shown.chars().map(visible).collect::<String>(),
        if shown.len() < text.len() { "…" } else { "" }
    )
}

/// The candidate that `name` is most likely a typo of.
#[cold]
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let fold = |text: &str| {
        text.chars().take(300).filter(|c| !"_-".contains(*c)).collect::<String>().to_lowercase()
    };
    let name = fold(name);
    let distances = candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&name, &fold(candidate)), candidate));
    distances
        .filter(|(distance, _)| *distance <= name.len().div_ceil(4).clamp(1, 3))
        .min()
        .map(|(_, candidate)| candidate)
}

/// Whether `written` is most likely `known` with one letter wrong, missing, added or out of place.
/// It is stricter than [`nearest`]: names such as `zone-a` and `zone-b`, `db1` and `db2`, or `api`
/// and `app` are no slips for each other.
pub fn is_slip(written: &str, known: &str) -> bool {
    fn long_words(name: &str) -> impl Iterator<Item = &str> {
        name.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 3)
    }
    let start = written.bytes().zip(known.bytes()).take_while(|(a, b)| a == b).count();
    let [ours, theirs] = [written, known].map(|name| &name.as_bytes()[start..]);
    let end = ours.iter().rev().zip(theirs.iter().rev()).take_while(|(a, b)| a == b).count();
    match (&ours[..ours.len() - end], &theirs[..theirs.len() - end]) {
        ([a, b], [c, d]) => a == d && b == c && a.is_ascii_alphabetic(),
        ([_], [] | [_]) | ([], [_]) => !long_words(written).eq(long_words(known)),
        _ => false,
    }
}

/// A hint: the nearest candidate, or else all of them if they are few.
#[cold]
pub fn suggest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let mut seen = std::collections::HashSet::new();
    let candidates: Vec<&str> = candidates.into_iter().filter(|it| seen.insert(*it)).collect();
    match nearest(name, candidates.iter().copied()) {
        Some(candidate) => Some(format!("did you mean `{candidate}`?")),
        None => (1..=16)
            .contains(&candidates.len())
            .then(|| format!("the choices are {}", candidates.join(", "))),
    }
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Lines with their columns aligned.
pub fn table<const N: usize>(rows: Vec<[String; N]>) -> String {
    let widths: [usize; N] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells: String =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}

/// Two lower-case digits for each byte.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// `text` as one word of a shell command.
pub fn shell_word(text: &str) -> std::borrow::Cow<'_, str> {
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@=,".contains(c))
    {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''")).into()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_slip_is_no_name_of_a_series() {
        for (written, known) in
            [("shpo", "shop"), ("prd", "prod"), ("dve", "dev"), ("é/cort", "é/cart")]
        {
            assert!(super::is_slip(written, known), "{written}");
        }
        for (written, known) in [
            ("shop", "shop"),
            ("zone-a", "zone-b"),
            ("prod2", "prod"),
            ("eu12", "eu21"),
            ("api", "app"),
        ] {
            assert!(!super::is_slip(written, known), "{written}");
        }
    }
}
