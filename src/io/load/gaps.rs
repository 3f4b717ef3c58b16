//! Finds the inputs that are broken and not empty: those that give no object, though they may have been meant to.

use std::path::Path;

use crate::data::source::Source;
use crate::engine::gap::Gap;
use crate::io::files::Files;
use crate::io::walk::{is_data_file, walk};

const RESTORE: &str = "restore it; a file that is meant to hold nothing says so with a comment, or with `[]`";
const CHECK_OUT: &str = "for a submodule, run `git submodule update --init`; a folder that is meant to hold nothing needs a YAML file with a comment or `[]`";
const SOPS: &str = "encrypt only its values, with SOPS; that takes a file as YAML if its name ends in `.yaml`, or with `--input-type yaml`";

/// Whether `text` starts with `key`, and SOPS has encrypted that key's value.
fn hides(text: &str, key: &str) -> bool {
    let is_syntax = |c: char| c.is_whitespace() || "-{\":".contains(c);
    let value = text.trim_start_matches(is_syntax).strip_prefix(key);
    value.is_some_and(|value| value.trim_start_matches(is_syntax).starts_with("ENC["))
}

/// Whether `text` is a whole file as SOPS, age, PGP or Ansible encrypts it.
fn is_ciphertext(text: &str) -> bool {
    const HEADERS: [&str; 3] = ["-----BEGIN AGE ENCRYPTED FILE", "-----BEGIN PGP MESSAGE", "$ANSIBLE_VAULT;"];
    hides(text, "data") || HEADERS.iter().any(|header| text.starts_with(header))
}

/// Whether `text` says "nothing" on purpose.
pub fn says_nothing(text: &str) -> bool {
    let is_meant = |line: &str| line.starts_with('#') || line == "[]" || line == "items: []";
    text.lines().map(str::trim).any(is_meant)
}

/// For a file that gave no object: whether it is blank, ciphertext, the first line of an object, or what a failed download left.
pub fn in_file(source: &Source) -> Option<Gap> {
    if is_ciphertext(&source.text) {
        return Some(Gap {
            origin: source.start,
            ..Gap::new(format!("{} is encrypted as a whole", source.name), SOPS)
        });
    }
    let lines = || source.text.lines().map(str::trim).filter(|line| !line.is_empty() && *line != "---");
    let what = match lines().filter(|line| !line.starts_with('#')).take(2).collect::<Vec<_>>()[..] {
        [] if lines().next().is_none() => "is empty",
        [first, ..] if first.starts_with('<') && !first.starts_with("<<") => "holds a web page",
        [only] => match only.trim_start_matches(['-', ' ', '{', '[', '"']).split_once(':') {
            _ if ["[]", "{}", "null"].contains(&only) => return None,
            Some((key, _)) if ["apiVersion", "kind", "metadata", "items"].contains(&key.trim_end_matches('"')) => {
                Some("is cut short").filter(|_| !only.ends_with(['}', ']']))?
            }
            Some((key, _)) if key.parse::<u16>().is_err() && !only.contains("Not Found") => return None,
            _ => "holds no object, but one line of something else",
        },
        _ => return None,
    };
    Some(Gap { origin: source.start, ..Gap::new(format!("{} {what}", source.name), RESTORE) })
}

pub fn empty_folder(folder: &Path, files: &Files) -> Gap {
    Gap::new(format!("{} holds no object", files.name(folder)), CHECK_OUT)
}

/// Whether `folder` is a submodule that is not checked out.
pub fn is_missing_submodule(folder: &Path, files: &Files) -> bool {
    let Some(real) =
        folder.read_dir().is_ok_and(|mut all| all.next().is_none()).then(|| files.real(folder).ok()).flatten()
    else {
        return false;
    };
    real.ancestors().skip(1).any(|top| {
        let modules = files.text(&top.join(".gitmodules")).unwrap_or_default();
        let mut paths = modules.lines().filter_map(|line| line.split_once('=')).filter(|(key, _)| key.trim() == "path");
        paths.any(|(_, path)| top.join(path.trim().trim_matches('"')) == real)
    })
}

/// For a file or folder that looks as if it holds objects, and that is not read.
pub fn skipped(path: &Path, files: &Files) -> Gap {
    let below = path.is_dir().then(|| walk(files, path, &[], &mut |_| true, &is_data_file).unwrap_or_default());
    let paths = below.map_or_else(|| vec![path.to_owned()], |found| found.into_iter().map(|file| file.path).collect());
    let texts = paths.iter().filter_map(|path| files.text(path).ok());
    let gap = Gap::new(format!("{} is not read", files.name(path)), "name it under `resources` in opless.yaml");
    Gap { text: Some(texts.collect::<Vec<_>>().join("\n")), ..gap }
}

/// For an encrypted file whose name keeps it from being read.
pub fn encrypted(path: &Path, files: &Files) -> Gap {
    let is_opaque = |text: &str| is_ciphertext(text) || text.lines().any(|line| hides(line, "kind"));
    let (gap, hides_secrets) = (skipped(path, files), !files.text(path).is_ok_and(|text| !is_opaque(&text)));
    Gap { hides_secrets, hint: if hides_secrets { SOPS } else { "end its name in `.yaml`" }, ..gap }
}

/// For a file that looks like objects, and that another one uses as a patch or as text.
pub fn used(path: &Path, files: &Files) -> Gap {
    let what =
        format!("{} is not read as objects, since `!file` or a kustomization's patch names it", files.name(path));
    Gap { what, hint: "if it is to be applied too, make a copy of it", ..skipped(path, files) }
}
