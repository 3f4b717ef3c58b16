//! Embeds the packs in this folder, so that adding one takes no Rust.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=.");
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let mut table = String::from("&[\n");
    for entry in walkdir::WalkDir::new(&root).min_depth(2).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() && !entry.file_name().to_string_lossy().starts_with('.') {
            let name = entry.path().strip_prefix(&root)?.to_string_lossy().replace('\\', "/");
            // Git may have checked the file out with CRLF.
            table += &format!(
                "({name:?}, {:?}),\n",
                fs::read_to_string(entry.path())?.replace("\r\n", "\n")
            );
        }
    }
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("packs.rs"), table + "]\n")?)
}
