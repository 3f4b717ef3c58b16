//! Reads a folder of a commit, with each file as it was committed. `git archive` would not do: it
//! obeys attributes such as `export-ignore`, and leaves out submodules in silence.
//!
//! An error completes "cannot use FOLDER: ".

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use opless_data::diagnostic::quote;
use opless_data::limits;

use crate::files::describe;
use crate::git::output;

/// Links to folders can reach one folder in very many ways.
const FOLDERS: usize = 100;
const LINK: &str = "120000";
const SUBMODULE: &str = "160000";

/// Takes a file's path within the folder, and its content.
pub type TakeFile<'a> = &'a mut dyn FnMut(String, Vec<u8>) -> Result<(), String>;

enum Object {
    File(Vec<u8>),
    /// By its id.
    Folder(String),
    /// Also what a link out of the repository leads to.
    Missing,
}

/// Gives `take` each file below `folder` whose path `wants` takes. A link within the repository is
/// followed, as in a checkout. `git` makes a command for the repository.
pub fn read(
    git: &dyn Fn() -> Command,
    commit: &str,
    folder: &str,
    wants: &dyn Fn(&str) -> bool,
    take: TakeFile,
) -> Result<(), String> {
    let mut objects = Objects::open(git()).map_err(unreadable)?;
    let Object::Folder(top) = objects.get(&format!("{commit}:{folder}"))? else {
        return Err(format!("there is no folder {}", quote(folder)));
    };
    let mut folders = vec![(String::new(), top)];
    for _ in 0..FOLDERS {
        let Some((above, id)) = folders.pop() else { return Ok(()) };
        let listing = output(git().args(["ls-tree", "-r", "-z", "--full-tree", &id]));
        let listing = listing.map_err(|error| error.message)?;
        for (mode, id, name) in listing.split_terminator('\0').filter_map(entry) {
            let path = format!("{above}{name}");
            let object = match mode {
                _ if !wants(&path) => continue,
                SUBMODULE => {
                    return Err(format!("{} is a submodule, which is not fetched", quote(&path)));
                }
                LINK => {
                    let from_top = format!("{folder}/{path}");
                    objects.get(&format!("{commit}:{}", from_top.trim_start_matches('/')))?
                }
                _ => objects.get(id)?,
            };
            match object {
                Object::File(bytes) => take(path, bytes)?,
                Object::Folder(id) => folders.push((path + "/", id)),
                Object::Missing => {
                    let why = "is a link that git cannot follow within the repository";
                    return Err(format!("{} {why}", quote(&path)));
                }
            }
        }
    }
    Err("it has too many links to folders".to_owned())
}

/// The mode, id and path in an entry of `git ls-tree`.
fn entry(text: &str) -> Option<(&str, &str, &str)> {
    let (head, path) = text.split_once('\t')?;
    Some((head.split(' ').next()?, head.rsplit(' ').next()?, path))
}

fn unreadable(error: io::Error) -> String {
    format!("git cannot read it: {}", describe(&error))
}

/// A running `git cat-file`, which ends on drop.
struct Objects {
    child: Child,
    questions: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Objects {
    fn open(mut git: Command) -> io::Result<Objects> {
        git.args(["cat-file", "--batch", "--follow-symlinks"]);
        let mut child =
            git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let questions = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let answers = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Objects { child, questions, answers: BufReader::new(answers) })
    }

    /// `name` is an id, or `COMMIT:PATH`. After [`Object::Missing`], nothing more may be asked.
    fn get(&mut self, name: &str) -> Result<Object, String> {
        if name.contains(char::is_control) {
            return Ok(Object::Missing);
        }
        let mut header = String::new();
        writeln!(self.questions, "{name}").map_err(unreadable)?;
        self.answers.read_line(&mut header).map_err(unreadable)?;
        let words: Vec<&str> = header.split_whitespace().collect();
        let [id, kind @ ("blob" | "tree"), size] = words[..] else { return Ok(Object::Missing) };
        let Ok(size) = size.parse::<u64>() else { return Ok(Object::Missing) };
        if size > limits::PACK_BYTES {
            return Err(format!("it has more than {} MiB", limits::PACK_BYTES >> 20));
        }
        // A line end follows the content.
        let mut bytes = vec![0; size as usize + 1];
        self.answers.read_exact(&mut bytes).map_err(unreadable)?;
        bytes.pop();
        Ok(if kind == "blob" { Object::File(bytes) } else { Object::Folder(id.to_owned()) })
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
