//! Takes a key out of the text of a project file, or adds one, and leaves every other byte. An edit
//! counts only if the text then reads as it should.

use opless_data::node::Node;
use opless_data::source::{Role, Sources};
use opless_data::yaml;

fn read(text: &str) -> Option<Node> {
    let source = Sources::default().add("", Role::Project, text.to_owned());
    yaml::read_one(&source.text, source.start).ok()
}

/// `text` without the key at `path`, and without the map above it if that has nothing else.
pub fn without(text: &str, path: &[String]) -> Option<String> {
    let mut wanted = read(text)?;
    let (key, above) = path.split_last()?;
    let map = above.iter().fold(&wanted, |node, key| &node[key.as_str()]);
    if map.entries().len() == 1 && above.last().is_some_and(|key| key == "removal") {
        return without(text, above);
    }
    let start = map.entry(key)?.origin.offset();
    let is_last = map.entries().len() == 1;
    above.iter().try_fold(&mut wanted, |node, key| node.get_mut(key))?.remove(key);
    let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
    let after_comma = text[..start].trim_end().strip_suffix(',').map(str::len);
    let marks = text[start..].match_indices(['\n', ',', '}']).map(|(at, _)| start + at);
    let ends = marks.flat_map(|at| [at + 1, at]);
    for end in ends.chain([text.len()]) {
        let after_spaces = text.len() - text[end..].trim_start_matches(' ').len();
        let whole_lines =
            (text[..end].ends_with('\n') || end == text.len()).then_some((line_start, end));
        let with_comma = after_comma.map(|from| (from, end));
        let in_line = (!text[line_start..start].trim().is_empty() || is_last)
            .then_some((start, after_spaces));
        for (from, to) in [whole_lines, with_comma, in_line].into_iter().flatten() {
            // In block style, a map with no keys is written as `{}`.
            for filling in ["", "{}"].into_iter().take(if is_last { 2 } else { 1 }) {
                let edited = [&text[..from], filling, &text[to..]].concat();
                if read(&edited).as_ref() == Some(&wanted) {
                    return Some(edited);
                }
            }
        }
    }
    None
}

/// `text` with the key `requires`, after `kind` where that has a line of its own.
pub fn with_requires(text: &str, range: &str) -> Option<String> {
    let mut wanted = read(text)?;
    let kind = wanted.entry("kind")?.origin.offset();
    wanted.set_at(&["requires", "opless"], range.into());
    let line_end = text[kind..].find('\n').map_or(text.len(), |at| kind + at);
    let edits = [
        (line_end, format!("\nrequires: {{opless: \"{range}\"}}")),
        (kind, format!("\"requires\": {{\"opless\": \"{range}\"}}, ")),
    ];
    let mut edited =
        edits.into_iter().map(|(at, added)| [&text[..at], &added, &text[at..]].concat());
    edited.find(|edited| read(edited).as_ref() == Some(&wanted))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_goes_and_the_layout_stays() {
        let path = ["removal", "allow"].map(str::to_owned);
        for (old, new) in [
            ("a: 1 # one\nremoval: {allow: [{kind: A}, {kind: B}]}\nb: 2\n", "a: 1 # one\nb: 2\n"),
            ("removal:\n  allow:\n    - {kind: A}\n  limit: 3\n", "removal:\n  limit: 3\n"),
            (
                "removal:\n  limit: 3\n  allow:\n  - kind: A\n# b\nb: 2",
                "removal:\n  limit: 3\n# b\nb: 2",
            ),
            ("removal:\n  allow: []\n  # few\n  limit: 3\n", "removal:\n  # few\n  limit: 3\n"),
            ("removal: {allow: [], limit: 3}\n", "removal: {limit: 3}\n"),
            (
                r#"{"a": 1, "removal": {"limit": 3, "allow": []}}"#,
                r#"{"a": 1, "removal": {"limit": 3}}"#,
            ),
            ("{\n  \"a\": 1,\n  \"removal\": {\"allow\": []}\n}\n", "{\n  \"a\": 1\n}\n"),
        ] {
            let edited = without(old, &path).unwrap();
            assert_eq!(edited, new);
        }
    }
}
