//! One cluster's manifests as a YAML stream or a JSON `List`.

use std::io::{self, Write};

use opless_data::node::Node;
use opless_engine::render::Manifest;
use rayon::prelude::*;

/// Manifests that one thread turns into text at a time, and chunks in memory at a time.
const CHUNK: usize = 128;
const BATCH: usize = 8;

pub fn yaml_text(manifests: &[Manifest]) -> String {
    let mut text = String::with_capacity(manifests.len() * 1024);
    for manifest in manifests {
        text.push_str("---\n");
        manifest.write_yaml(&mut text);
    }
    text
}

pub fn write_yaml(manifests: &[Manifest], out: &mut dyn Write) -> io::Result<()> {
    let mut ready = Vec::<String>::new();
    for batch in manifests.chunks(CHUNK * BATCH).chain([&[][..]]) {
        let texts = std::mem::take(&mut ready);
        // Other threads make the next batch while this one writes.
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| ready = batch.par_chunks(CHUNK).map(yaml_text).collect());
            texts.iter().try_for_each(|text| out.write_all(text.as_bytes()))
        })?;
    }
    Ok(())
}

pub fn write_json(manifests: &[Manifest], out: &mut dyn Write) -> io::Result<()> {
    let items =
        Node::list(manifests.iter().map(|manifest| manifest.node().clone()), Default::default());
    let mut out = io::BufWriter::with_capacity(1 << 16, out);
    serde_json::to_writer_pretty(
        &mut out,
        &Node::object([("apiVersion", "v1".into()), ("kind", "List".into()), ("items", items)]),
    )?;
    writeln!(out)?;
    out.flush()
}
