//! The name of a field, in both of its readings.

use smol_str::SmolStr;

#[derive(Debug)]
pub struct Field {
    /// As a key of a map.
    pub written: SmolStr,
    /// As a property of a schema, which writes `-` as `__dash__` and so on.
    pub property: SmolStr,
}

impl Field {
    pub fn new(written: &str) -> Field {
        const RESERVED: &str = "true false null in as break const continue else for function if \
             import let loop package namespace return var void while";
        let word = written.strip_prefix("__").and_then(|rest| rest.strip_suffix("__"));
        let property =
            match word.filter(|word| RESERVED.split(' ').any(|reserved| reserved == *word)) {
                Some(word) => word.into(),
                None if !written.contains("__") => written.into(),
                None => {
                    let mut property = String::new();
                    let mut rest = written;
                    while let Some(c) = rest.chars().next() {
                        let escapes = [
                            ("__underscores__", "__"),
                            ("__dot__", "."),
                            ("__dash__", "-"),
                            ("__slash__", "/"),
                        ];
                        let plain = &rest[..c.len_utf8()];
                        let (from, to) = escapes
                            .into_iter()
                            .find(|(from, _)| rest.starts_with(from))
                            .unwrap_or((plain, plain));
                        property.push_str(to);
                        rest = &rest[from.len()..];
                    }
                    property.into()
                }
            };
        Field { written: written.into(), property }
    }
}
