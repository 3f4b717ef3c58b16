//! Reads a page of the manual, and does what it says.
//!
//! | Block | Means |
//! |---|---|
//! | `console` | Each `$ ` line is run. The lines below it, if any, are its stdout and stderr; `...` is any lines |
//! | `sh` | Each line is run |
//! | `diff`, with `# PATH` first | That change to that file |
//! | Any other with `# PATH` or `{# PATH #}` first | That file |

use std::fs;
use std::path::PathBuf;

use crate::support::{self, Run, Scratch};

pub struct Block {
    pub language: String,
    pub lines: Vec<String>,
}

impl Block {
    pub fn text(&self) -> String {
        self.lines.iter().map(|line| format!("{line}\n")).collect()
    }

    /// The file that its first line names.
    pub fn file(&self) -> Option<&str> {
        let comment =
            self.lines.first()?.trim_start_matches('{').strip_prefix("# ")?.trim_end_matches(" #}");
        (comment.contains('.') && !comment.contains(' ')).then_some(comment)
    }

    /// Each command, with the output that is shown for it.
    pub fn commands(&self) -> Vec<(String, Vec<String>)> {
        let mut commands = Vec::new();
        for line in self.text().replace("\\\n", " ").lines() {
            match (self.language.as_str(), line.strip_prefix("$ "), commands.last_mut()) {
                ("console", Some(command), _) => commands.push((command.to_owned(), Vec::new())),
                ("console", None, Some((_, shown))) => shown.push(line.to_owned()),
                ("sh", ..) if !line.is_empty() && !line.starts_with('#') => {
                    commands.push((line.to_owned(), Vec::new()))
                }
                _ => {}
            }
        }
        commands
    }
}

pub fn page(path: &str) -> String {
    let text = fs::read_to_string(support::repo().join(path));
    text.unwrap_or_else(|error| panic!("cannot read {path}: {error}")).replace("\r\n", "\n")
}

pub fn blocks(text: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut lines = text.lines();
    while let Some(language) = lines.find_map(|line| line.strip_prefix("```")) {
        let body = lines.by_ref().take_while(|line| *line != "```");
        blocks.push(Block {
            language: language.to_owned(),
            lines: body.map(str::to_owned).collect(),
        });
    }
    blocks
}

/// Someone at a shell in an empty folder.
#[derive(Default)]
pub struct Reader {
    pub scratch: Scratch,
    folder: PathBuf,
    pub commands_run: usize,
}

impl Reader {
    pub fn follow(&mut self, text: &str) {
        for block in blocks(text) {
            block.commands().iter().for_each(|(command, shown)| self.run(command, shown));
            let Some(path) = block.file().map(|file| self.folder.join(file)) else { continue };
            if block.language == "diff" {
                let side = |other: char| -> String {
                    let lines = block.lines[1..].iter().filter(|line| !line.starts_with(other));
                    lines.map(|line| format!("\n{}", &line[1..])).collect::<String>() + "\n"
                };
                super::edit(&self.scratch, path.to_str().unwrap(), &side('+'), &side('-'));
            } else {
                self.scratch.write(path, block.text());
            }
        }
    }

    /// A command whose output is not shown must succeed. One that shows an error must fail.
    pub fn run(&mut self, command: &str, shown: &[String]) {
        let mut command = command;
        if let Some(rest) = command.strip_prefix("cd ") {
            let (folder, rest) = rest.split_once(" && ").unwrap_or((rest, "true"));
            self.folder.push(folder);
            command = rest;
        }
        let mut shell = support::integrations::tool("sh", self.scratch.path().join(&self.folder));
        shell.args(["-c", &format!("exec 2>&1; {command}")]);
        let run = Run::of(&mut shell);
        let status_fits = match shown {
            [] => run.code == 0,
            _ if shown.iter().any(|line| line.starts_with("error")) => run.code == 2,
            _ => run.code == 0 || run.code == 1,
        };
        let printed: Vec<&str> = run.stdout.trim_end().lines().map(str::trim_end).collect();
        let shown: Vec<&str> = shown.iter().map(|line| line.trim_end()).collect();
        let shown =
            &shown[..shown.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1)];
        assert!(
            status_fits && (shown.is_empty() || fits(shown, &printed)),
            "for `{command}` the page shows:\n{}\nbut it gives {run:?}",
            shown.join("\n")
        );
        self.commands_run += 1;
    }
}

fn fits(shown: &[&str], printed: &[&str]) -> bool {
    match shown.split_first() {
        None => printed.is_empty(),
        Some((&"...", rest)) => (0..=printed.len()).any(|skipped| fits(rest, &printed[skipped..])),
        Some((line, rest)) => printed.first() == Some(line) && fits(rest, &printed[1..]),
    }
}
