//! Finds, when a pack loads, the mistakes that a run would pass over in silence or meet only on a rare branch.

use minijinja::Environment;
use minijinja::machinery::{Instruction, Instructions, get_compiled_template};
use rustc_hash::FxHashSet;

use super::scope::GLOBALS;
use super::{TemplateFile, filters, helm_hints};
use crate::data::diagnostic::{Diagnostic, Diagnostics, nearest, quote};

/// Names that minijinja itself provides.
const PROVIDED: [&str; 9] = ["range", "dict", "namespace", "loop", "self", "super", "caller", "varargs", "kwargs"];

fn each<'a, 's>(instructions: &'a Instructions<'s>) -> impl Iterator<Item = (u32, &'a Instruction<'s>)> {
    (0..).map_while(|index| Some((index, instructions.get(index)?)))
}

pub fn check(env: &Environment, files: &[TemplateFile]) -> Diagnostics {
    let templates: Vec<_> = files.iter().filter_map(|file| Some((file, env.get_template(&file.name).ok()?))).collect();
    let compiled: Vec<_> =
        templates.iter().map(|(file, template)| (*file, &get_compiled_template(template).instructions)).collect();

    // A fragment's arguments, and its own name, are among the string constants of the templates that call it.
    let (mut constants, mut stored_anywhere, mut has_include) = (FxHashSet::default(), FxHashSet::default(), false);
    for (_, instruction) in compiled.iter().flat_map(|(_, instructions)| each(instructions)) {
        match instruction {
            Instruction::LoadConst(value) if value.kind() == minijinja::value::ValueKind::Map => {
                constants
                    .extend(value.try_iter().into_iter().flatten().filter_map(|key| key.as_str().map(str::to_owned)));
            }
            Instruction::LoadConst(value) => constants.extend(value.as_str().map(str::to_owned)),
            Instruction::StoreLocal(name) => _ = stored_anywhere.insert(*name),
            Instruction::Include(_) => has_include = true,
            _ => {}
        }
    }

    let mut errors = Vec::new();
    for (file, instructions) in compiled {
        if let Some(error) = helm_hints::disguised(file) {
            errors.push(error);
            continue;
        }
        let stored: Vec<&str> = each(instructions)
            .filter_map(|(_, op)| if let Instruction::StoreLocal(name) = op { Some(*name) } else { None })
            .collect();
        let is_known = |name: &str| {
            let is_passed = || {
                constants.contains(name)
                    || (has_include && constants.contains(&file.name) && stored_anywhere.contains(name))
            };
            GLOBALS.contains(&name)
                || PROVIDED.contains(&name)
                || stored.contains(&name)
                || (constants.contains(&file.name) && is_passed())
        };
        for (index, instruction) in each(instructions) {
            let offset = instructions.get_span(index).map_or(0, |span| span.start_offset as usize);
            let error = match instruction {
                Instruction::Lookup(name) | Instruction::CallFunction(name, _)
                    if !is_known(name) && is_reached(file, &constants) =>
                {
                    unknown("variable or function", name, GLOBALS.iter().chain(&PROVIDED[..3]).chain(&stored).copied())
                }
                Instruction::ApplyFilter(name, ..) if !filters::NAMES.contains(name) => {
                    unknown("filter", name, filters::NAMES.iter().copied())
                }
                Instruction::PerformTest(name, ..) if !minijinja::tests::is_test(&env.empty_state(), name) => {
                    unknown("test", name, [])
                }
                Instruction::StringConcat => {
                    Diagnostic::error("`~` is not allowed, since it turns an unset value into an empty string")
                        .hint("join strings with `+`, and turn a number into one with `| string`")
                }
                _ => continue,
            };
            errors.push(error.at(file.at(offset)));
        }
        errors.extend(misplaced_include(file));
        errors.extend(super::excess::doubling(file, instructions));
        errors.extend(helm_hints::harmful_trim(file));
    }
    errors
}

/// Whether the pack names `file`. One that it does not may be called by a computed name, with any arguments.
fn is_reached(file: &TemplateFile, constants: &FxHashSet<String>) -> bool {
    file.is_entry || constants.contains(&file.name)
}

fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Diagnostic {
    let hint = helm_hints::instead_of(name)
        .map(str::to_owned)
        .or_else(|| nearest(name, known).map(|near| format!("did you mean `{near}`?")));
    Diagnostic::error(format!("there is no {what} {}", quote(name))).maybe_hint(hint)
}

/// An included file lands at column 0 whatever the tag's indentation, which would silently change the structure.
fn misplaced_include(file: &TemplateFile) -> Option<Diagnostic> {
    let is_include = |at: &usize| file.text[at + 2..].trim_start_matches(['-', '+', ' ']).starts_with("include ");
    let offset = file
        .text
        .match_indices("{%")
        .map(|(at, _)| at)
        .filter(is_include)
        .find(|at| *at > 0 && !file.text[..*at].ends_with('\n'))?;
    let error = Diagnostic::error("`include` is for whole documents, and must start its line");
    Some(error.at(file.at(offset)).hint("for part of a manifest, write `key: {{ fragment(\"file.yaml.j2\") }}`"))
}
