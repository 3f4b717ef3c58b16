//! Makes one-token mistakes in the built-in and example packs, and counts those that `lint` finds.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use minijinja::machinery::{Span, Token, tokenize};
use opless_data::diagnostic::{self, Diagnostics};
use opless_data::source::Sources;
use opless_engine::pack::{Pack, PackFolder};
use opless_kubernetes::schema::Registry;
use rayon::prelude::*;
use regex::Regex;

const PACKS: [&str; 7] = [
    "templates/kamaji",
    "templates/kong",
    "templates/kubeslice",
    "templates/powervs",
    "examples/database/templates/database",
    "examples/tenant/templates/tenant",
    "examples/webapp/templates/webapp",
];

/// How many mistakes of each sort are made.
const SORTS: [(&str, usize); 6] = [
    ("field", 140),
    ("variable", 100),
    ("filter", 50),
    ("argument", 70),
    ("manifest key", 100),
    ("guard", 40),
];

const KEYWORDS: &str = "if elif else endif for in endfor set endset do macro endmacro \
    break continue and or not is none true false";

#[derive(Clone)]
struct Folder(BTreeMap<String, String>);

impl PackFolder for Folder {
    fn name(&self) -> String {
        "pack".to_owned()
    }

    fn read(&self, file: &str) -> Result<Cow<'static, str>, String> {
        self.0
            .get(file)
            .map(|text| text.clone().into())
            .ok_or_else(|| "there is no such file".to_owned())
    }

    /// A built-in pack skips the check at loading, which `lint` would only repeat.
    fn is_builtin(&self) -> bool {
        true
    }

    fn list(&self) -> Result<Vec<String>, String> {
        Ok(self.0.keys().cloned().collect())
    }
}

impl Folder {
    fn open(path: &str) -> Folder {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path);
        let files = walkdir::WalkDir::new(&root)
            .into_iter()
            .map(Result::unwrap)
            .filter(|it| it.file_type().is_file());
        let read = |path: &Path| {
            (
                path.strip_prefix(&root).unwrap().display().to_string(),
                std::fs::read_to_string(path).unwrap(),
            )
        };
        Folder(files.map(|file| read(file.path())).collect())
    }

    fn lint(&self, sources: &Sources) -> Diagnostics {
        Pack::load(self, sources).unwrap().lint(sources, &Registry::default())
    }
}

/// Its sort, its range, and what to write there.
type Mistake = (&'static str, Range<usize>, String);

/// Each mistake that can be made in `text`.
fn mistakes(text: &str) -> Vec<Mistake> {
    let tokens: Vec<_> = tokenize(text, false, Default::default()).map(Result::unwrap).collect();
    let range =
        |index: usize| tokens[index].1.start_offset as usize..tokens[index].1.end_offset as usize;
    let misspelt = |sort, range: Range<usize>| {
        (
            sort,
            range.clone(),
            format!("{}{}", &text[range.clone()], &text[range.end - 1..range.end]),
        )
    };
    static KEY: std::sync::LazyLock<Regex> = std::sync::LazyLock::new(|| {
        Regex::new(r"(?m)(?:^ *(?:- )?|[{,] ?)([a-zA-Z]+):\s").unwrap()
    });
    let mut found = Vec::new();
    let mut depth = 0;
    for (index, (token, _)) in tokens.iter().enumerate() {
        let before = index.checked_sub(1).map(|index| &tokens[index].0);
        let after = tokens.get(index + 1).map(|it| &it.0);
        match (before, token, after) {
            (_, Token::ParenOpen, _) => depth += 1,
            (_, Token::ParenClose, _) => depth -= 1,
            (_, Token::TemplateData(data), _) => found.extend(KEY.captures_iter(data).map(|key| {
                let key = key.get(1).unwrap();
                let start = data.as_ptr().addr() - text.as_ptr().addr();
                misspelt("manifest key", start + key.start()..start + key.end())
            })),
            (Some(Token::Dot), Token::Ident(_), _) => found.push(misspelt("field", range(index))),
            (Some(Token::Pipe), Token::Ident(name), _) => {
                found.push(misspelt("filter", range(index)));
                if matches!(*name, "optional" | "default" | "or_wait") {
                    found.push((
                        "guard",
                        range(index - 1).start..range(end_of_filter(&tokens, index)).end,
                        String::new(),
                    ));
                }
            }
            (_, Token::Ident(_), Some(Token::Assign)) if depth > 0 => {
                found.push(misspelt("argument", range(index)))
            }
            (Some(Token::Ident("is")), Token::Ident(_), _) => {}
            (_, Token::Ident(name), _) if !KEYWORDS.split(' ').any(|keyword| keyword == *name) => {
                found.push(misspelt("variable", range(index)))
            }
            _ => {}
        }
    }
    found.extend(guarding_conditions(text));
    found
}

/// The index of the last token of the filter whose name is at `index`.
fn end_of_filter(tokens: &[(Token, Span)], index: usize) -> usize {
    let mut open = 0;
    let last = (index..tokens.len()).find(|next| {
        open += i32::from(matches!(tokens[next + 1].0, Token::ParenOpen));
        open -= i32::from(matches!(tokens[*next].0, Token::ParenClose));
        open <= 0
    });
    last.unwrap()
}

/// Takes away each condition that is one field, which the lines below it insert.
fn guarding_conditions(text: &str) -> Vec<Mistake> {
    let mut found = Vec::new();
    for guard in Regex::new(r"\{% if ([\w.]+)(?: is defined)? %\}").unwrap().captures_iter(text) {
        let whole = guard.get_match();
        let field = &guard[1];
        if text[whole.end()..].split("{% e").next().unwrap().contains(&format!("{{{{ {field} }}}}"))
        {
            found.push(("guard", whole.range(), "{% if true %}".to_owned()));
        }
    }
    found
}

/// With `--nocapture`, it prints the figures of the manual, and each mistake that was missed.
#[test]
fn the_packs_are_clean_and_nine_in_ten_mistakes_in_them_are_found() {
    let packs = PACKS.map(Folder::open);
    let mut random = fastrand::Rng::with_seed(13);
    let sources = Sources::default();
    let found: Diagnostics = packs.iter().flat_map(|pack| pack.lint(&sources)).collect();
    assert!(found.is_empty(), "{}", diagnostic::text(&found, &sources, false));

    let templates = packs.iter().flat_map(|pack| {
        pack.0.iter().filter(|(name, _)| name.ends_with(".j2")).map(move |it| (pack, it))
    });
    let mut all: Vec<_> = templates
        .flat_map(|(pack, (name, text))| mistakes(text).into_iter().map(move |it| (pack, name, it)))
        .collect();
    random.shuffle(&mut all);
    let mut made = 0;
    let mut found = 0;
    for (sort, count) in SORTS {
        let chosen: Vec<_> =
            all.iter().filter(|(.., (known, ..))| *known == sort).take(count).collect();
        let is_found = |(pack, name, (_, range, new)): &&&(&Folder, &String, Mistake)| {
            let mut pack = Folder::clone(pack);
            let sources = Sources::default();
            let text = pack.0.get_mut(*name).unwrap();
            let line = text[..range.start].matches('\n').count();
            text.replace_range(range.clone(), new);
            let shown = format!("{name}:{}: {}", line + 1, text.lines().nth(line).unwrap().trim());
            let is_found = !pack.lint(&sources).is_empty();
            if !is_found {
                println!("missed ({sort}) {shown}");
            }
            is_found
        };
        let of_sort = chosen.par_iter().filter(is_found).count();
        println!("{sort}: {of_sort} of {}", chosen.len());
        made += chosen.len();
        found += of_sort;
    }
    assert!(made >= 500 && found * 10 >= made * 9, "{found} of {made}");
}
