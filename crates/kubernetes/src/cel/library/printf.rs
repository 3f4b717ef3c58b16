//! `format`, which fills in `%s`, `%d` and the like.

use super::super::{Budget, Halt, Val, error};
use super::{convert, mismatch};

pub fn format(text: &str, values: &[Val], budget: &mut Budget) -> Result<String, Halt> {
    let mut out = String::new();
    let mut rest = text;
    let mut values = values.iter();
    while let Some((plain, clause)) = rest.split_once('%') {
        out.push_str(plain);
        let end = clause.find(|c: char| c != '.' && !c.is_ascii_digit()).unwrap_or(clause.len());
        let digits = usize::from(clause[..end].trim_start_matches('.').parse::<u8>().unwrap_or(6));
        let verb = clause[end..].chars().next().ok_or_else(|| error("a format ends with `%`"))?;
        rest = &clause[end + verb.len_utf8()..];
        if verb == '%' {
            out.push('%');
            continue;
        }
        let value = values.next().ok_or_else(|| error("a format has too few values"))?;
        let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        let whole = |number: i128| match (verb, if number < 0 { "-" } else { "" }, number.abs()) {
            ('d', ..) => number.to_string(),
            ('b', sign, number) => format!("{sign}{number:b}"),
            ('o', sign, number) => format!("{sign}{number:o}"),
            (_, sign, number) => format!("{sign}{number:x}"),
        };
        let piece = match (verb, value) {
            ('s', _) => shown(value, false, budget)?,
            ('d' | 'b' | 'o' | 'x' | 'X', Val::Int(number)) => whole((*number).into()),
            ('d' | 'b' | 'o' | 'x' | 'X', Val::Uint(number)) => whole((*number).into()),
            ('b', Val::Bool(value)) => whole((*value).into()),
            ('x' | 'X', Val::Str(text)) => hex(text.as_bytes()),
            ('x' | 'X', Val::Bytes(bytes)) => hex(bytes),
            ('f', Val::Double(number)) => format!("{number:.digits$}"),
            ('e', Val::Double(number)) => format!("{number:.digits$e}"),
            _ => return Err(mismatch(&format!("%{verb}"), std::slice::from_ref(value))),
        };
        budget.build_text(piece.len())?;
        out.push_str(&if verb == 'X' { piece.to_uppercase() } else { piece });
    }
    Ok(out + rest)
}

fn shown(value: &Val, is_inner: bool, budget: &mut Budget) -> Result<String, Halt> {
    let text = match value {
        Val::Null => "null".to_owned(),
        Val::Type(name) => (*name).to_owned(),
        Val::Str(text) if is_inner => quoted(text),
        Val::List(list) => {
            let items = list
                .items(budget)?
                .iter()
                .map(|item| shown(item, true, budget))
                .collect::<Result<Vec<_>, _>>()?;
            format!("[{}]", items.join(", "))
        }
        Val::Map(map) => {
            let mut entries = Vec::new();
            for (key, value) in map.entries(budget)? {
                entries.push(format!(
                    "{}:{}",
                    shown(&key, true, budget)?,
                    shown(&value, true, budget)?
                ));
            }
            entries.sort();
            format!("{{{}}}", entries.join(", "))
        }
        _ => convert::string(value)?,
    };
    budget.build_text(text.len()).map(|()| text)
}

pub fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match "\x07\x08\x0c\n\r\t\x0b\\\"".find(c) {
            Some(at) => out.extend(['\\', char::from(b"abfnrtv\\\""[at])]),
            None => out.push(c),
        }
    }
    out + "\""
}
