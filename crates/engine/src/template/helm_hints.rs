//! Helm's idioms, and other mistakes that a parser's own message would not explain, each with the
//! opless way.

use std::cell::RefCell;
use std::rc::Rc;

use opless_data::diagnostic::Diagnostic;
use opless_data::source::Origin;
use regex::Regex;
use rustc_hash::FxHashMap;

use super::TemplateFile;

const VALUES: &str =
    "write `spec.x` for a field of the resource, or `values.x` for a value of the pack";
const CHART: &str =
    "a pack has no such metadata: put it under `values` in pack.yaml, and write `values.x`";
const FILES: &str = "put the text in a `.j2` file, as a block scalar (`|`), and write `{{ \
     fragment(\"file.j2\") }}`";
const CAPABILITIES: &str =
    "make it a value of the pack, or look up an object that shows it with `observed.get(…)`";
const END: &str = "end a block with `{% endif %}` or `{% endfor %}`";

/// Go template syntax, as a pattern that follows `{{`, and what to write instead. The first that
/// matches is the answer.
const ACTIONS: [(&str, &str); 9] = [
    (
        r"(if|else if)\s",
        "write `{% if spec.enabled %}`, then `{% elif … %}`, `{% else %}` and `{% endif %}`",
    ),
    (
        r"range\s",
        "write `{% for item in spec.items %}` … `{% endfor %}`, or `{% for key, value in \
         spec.map | items %}`",
    ),
    (r"with\s", "write `{% if spec.part %}` … `{% endif %}`, or `key: {{ spec.part | optional }}`"),
    (
        r"(include|template|define|tpl)\s",
        "put the shared part in a file, and write `key: {{ fragment(\"labels.yaml.j2\", \
         name=x) }}`",
    ),
    (r"/\*", "write a comment as `{# … #}`"),
    (r"\$\w+\s*:?=", "write `{% set name = value %}`"),
    (
        r"(toYaml|toJson|quote|nindent|indent)\s",
        "write `key: {{ spec.part }}`: a value is inserted whole, and needs no quoting or \
         indenting",
    ),
    (r"required\s", "list the field under `required` in the schema, or call `fail(\"why\")`"),
    (
        r"lookup\s",
        "write `observed.get(apiVersion, kind, name)`, and list the kind under `observes` \
         in pack.yaml",
    ),
];

/// The same, anywhere in a tag of either sort.
const OPERANDS: [(&str, &str); 9] = [
    (r"[\s($]\.Values\b", VALUES),
    (
        r"[\s($]\.Release\b",
        "write `metadata.name` and `metadata.namespace`: the resource takes the release's place",
    ),
    (r"[\s($]\.Chart\b", CHART),
    (r"[\s($]\.Files\b", FILES),
    (r"[\s($]\.Capabilities\b", CAPABILITIES),
    (r"[\s({]\$?\.", "a name has no dot in front: write `spec.x`, `values.x` or `metadata.name`"),
    (r"[\s({]\$\w", "a variable has no `$`: write `{% set name = value %}`, then `{{ name }}`"),
    (
        r"(if|\{\{-?)\s+\(?(eq|ne|lt|le|gt|ge|and|or)\s",
        "an operator stands between its operands: `a == b`, `a and b`",
    ),
    (
        r#"\{\{-?\s*\w+\s+["\w]"#,
        "arguments go in parentheses, and most functions are filters: `{{ spec.x | default(1) }}`",
    ),
];

/// Mistakes that are not Helm's.
const OTHER_MISTAKES: [(&str, &str); 6] = [
    (
        r"^\{%[-+]?\s*params\b",
        "write `{% do params(a, b=1) %}` as the fragment's first tag; `b` has a default",
    ),
    (r"^\{%[-+]?\s*range\b", "write `{% for item in spec.items %}` … `{% endfor %}`"),
    (r"^\{%[-+]?\s*(else\s+if|elseif|elsif)\b", "write `{% elif … %}`"),
    (r"^\{%[-+]?\s*end\s*-?%", END),
    (r"&&|\|\||![^=]", "write `and`, `or` and `not`"),
    (r"^\{\{[^}]*$", "close it with `}}`; for literal braces, write `{{ \"{{\" }}`"),
];

/// A pack with many mistakes is tried against every pattern for each of them, so each is compiled
/// once.
fn regex(pattern: &str) -> Result<Rc<Regex>, regex::Error> {
    thread_local! {
        static COMPILED: RefCell<FxHashMap<String, Rc<Regex>>> = RefCell::default();
    }
    COMPILED.with_borrow_mut(|compiled| match compiled.get(pattern) {
        Some(known) => Ok(known.clone()),
        None => {
            Ok(compiled.entry(pattern.to_owned()).or_insert(Regex::new(pattern)?.into()).clone())
        }
    })
}

fn matches(pattern: &str, text: &str) -> bool {
    regex(pattern).is_ok_and(|regex| regex.is_match(text))
}

/// `text` with blanks for what `pattern` matches, so that positions stay.
fn blanked(text: &str, pattern: &str) -> String {
    let blanks = |found: &regex::Captures| "_".repeat(found[0].len());
    regex(pattern)
        .map_or_else(|_| text.to_owned(), |regex| regex.replace_all(text, blanks).into_owned())
}

const RAW: &str = r"(?s)\{%[-+]?\s*raw\s*[-+]?%\}.*?\{%[-+]?\s*endraw\s*[-+]?%\}";

fn helm(origin: Origin, advice: &str) -> Diagnostic {
    Diagnostic::error("this is Helm's template syntax, and opless uses Jinja's")
        .at(origin)
        .hint(advice)
}

/// A better account of a syntax error. There is no tree then, so this goes by the text.
pub fn explain_error(file: &TemplateFile, error: &minijinja::Error) -> Diagnostic {
    if error.detail().is_some_and(|detail| detail.contains("end of input, expected end of block")) {
        let text = code(file);
        let end = regex(r"\{\{-?\s*end\s*-?\}\}").ok().and_then(|regex| regex.find(&text));
        if let Some(error) =
            end.map(|end| helm(file.at(end.start()), END)).or_else(|| unclosed(file, &text))
        {
            return error;
        }
    }
    explain(file, super::engine::offset_of(file, error), super::stop::describe(error))
}

/// A better account of the tag at `offset` than `plain`.
pub fn explain(file: &TemplateFile, offset: usize, plain: Diagnostic) -> Diagnostic {
    let helm = |at, advice| helm(file.at(at), advice);
    let (start, tag) = tag_at(&code(file), offset);
    let tag = tag.as_str();

    let action =
        ACTIONS.iter().find(|(pattern, _)| matches(&format!(r"^\{{\{{-?\s*{pattern}"), tag));
    let (named, generic) = OPERANDS.split_at(OPERANDS.len() - 1);
    let is_in_tag = |(pattern, _): &&(&str, &str)| matches(pattern, tag);
    if let Some((_, advice)) = action.or_else(|| named.iter().find(is_in_tag)) {
        return helm(start, advice);
    }
    // A filter with arguments but no parentheses, such as `| nindent 4`.
    if let Some(piped) = regex(r#"\|\s*(\w+) +["\d]"#).ok().and_then(|regex| regex.captures(tag)) {
        return helm(
            start,
            instead_of(&piped[1])
                .unwrap_or("a filter's arguments go in parentheses: `| default(1)`"),
        );
    }
    let advice = OTHER_MISTAKES
        .iter()
        .chain(generic)
        .find(is_in_tag)
        .map(|(_, advice)| (*advice).to_owned());
    plain.at(file.at(offset)).maybe_hint(advice)
}

/// Where the tag around `offset` starts, and its first line. Its strings are emptied, since what
/// they hold is not syntax.
fn tag_at(text: &str, offset: usize) -> (usize, String) {
    let before = &text[..text.ceil_char_boundary(offset.saturating_add(1))];
    let start = before.rfind("{{").max(before.rfind("{%")).unwrap_or(0);
    let line = text[start..].split_inclusive('\n').next().unwrap_or("");
    let closing = [line.find("}}"), line.find("%}")].into_iter().flatten().min();
    let tag = &line[..closing.map_or(line.len(), |at| at + 2)];
    let emptied =
        regex(r#""[^"]*"|'[^']*'"#).map_or(tag.into(), |strings| strings.replace_all(tag, "\"\""));
    (start, emptied.into_owned())
}

/// Helm's `{{ range .Values.x }}` is valid Jinja, which reads it as `range.Values.x`.
pub fn is_disguised(expression: &str) -> bool {
    expression.trim_start_matches(|c: char| c.is_ascii_alphanumeric()).starts_with(" .")
}

/// The file's text, without what its comments and raw blocks hold.
fn code(file: &TemplateFile) -> String {
    blanked(&file.text, &format!(r"{RAW}|\{{#.*?#\}}"))
}

/// The innermost block that is still open at the end of `text`.
fn unclosed(file: &TemplateFile, text: &str) -> Option<Diagnostic> {
    let mut open = Vec::new();
    for tag in
        regex(r"\{%[-+]?\s*(end)?(if|for|macro|filter|with|call)\b").ok()?.captures_iter(text)
    {
        match tag.get(1) {
            Some(_) => _ = open.pop(),
            None => open.push((tag.get_match().start(), tag.get(2)?.as_str())),
        }
    }
    let (at, name) = open.pop()?;
    Some(
        Diagnostic::error(format!("this `{name}` never ends"))
            .at(file.at(at))
            .hint(format!("add `{{% end{name} %}}`")),
    )
}

/// What to write for a Helm function or name, or for a Jinja filter that opless leaves out.
pub fn instead_of(name: &str) -> Option<&'static str> {
    Some(match name {
        "quote" | "squote" => {
            "leave it out: a string stays a string; write `\"{{ x }}\"` to make a number one"
        }
        "toYaml" | "nindent" | "toyaml" | "to_yaml" => {
            "leave it out: `key: {{ x }}` inserts a map or list whole; `| yaml_text` gives \
             YAML inside a string"
        }
        "toJson" | "tojson" | "to_json" => {
            "`key: {{ x }}` inserts a map or list whole; `| json_text` gives JSON inside a string"
        }
        "safe" | "escape" | "e" => "leave it out: values are never text, so nothing is escaped",
        "fromYaml" | "fromJson" => "use `| parse_yaml`",
        "b64enc" => "use `| b64encode`",
        "b64dec" => "use `| b64decode`",
        "sha256sum" => "use `| sha256`",
        "trunc" | "truncate" => "use `| shorten(63)`, which ends a cut name with a stable hash",
        "trimSuffix" | "trimPrefix" => {
            "use `| regex_replace(\"-$\", \"\")`, or `\"^-\"` for a prefix"
        }
        "required" => "list the field under `required` in the schema, or call `fail(\"why\")`",
        "toString" => "use `| string`",
        "semverCompare" => "use `| version_at_least(\"1.2.0\")`",
        "lookup" => "use `observed.get(apiVersion, kind, name)`",
        "tpl" | "include" => "use `fragment(\"file.yaml.j2\", name=value)`",
        "end" => END,
        "nil" | "null" => "write `none`; to ask whether a field is set, write `x is defined`",
        "hasKey" => "write `\"key\" in map`",
        "ternary" => "write `a if condition else b`",
        "printf" => "use `| format(…)`, or write the text around the values: `{{ a }}-{{ b }}`",
        "else" => "write `{% else %}`",
        "Values" => VALUES,
        "Release" => "write `metadata.name` and `metadata.namespace`",
        "Chart" => CHART,
        "Files" => FILES,
        "Capabilities" => CAPABILITIES,
        "len" => "use `| length`",
        "now" | "randAlphaNum" | "uuidv4" | "random" => {
            "nothing is random or timed: the same inputs always give the same manifests"
        }
        _ => return None,
    })
}
