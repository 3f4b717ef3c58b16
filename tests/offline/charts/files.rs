//! A chart whose files cannot be used is refused before Helm runs.

use std::io::Read;

use flate2::Compression;
use flate2::write::GzEncoder;
use tar::{EntryType, Header};

use super::without_programs;
use crate::support::charts::*;
use crate::support::integrations::{append, refuses};

/// A chart, with one more entry that has `size` zero bytes.
fn archive(path: &str, kind: EntryType, size: u64) -> Vec<u8> {
    let about = "apiVersion: v2\nname: web\nversion: 1.0.0\n";
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
    let mut add = |path: &str, kind, size, bytes: &mut dyn Read| {
        let mut header = Header::new_old();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_cksum();
        archive.append(&header, bytes).unwrap();
    };
    add("web/Chart.yaml", EntryType::Regular, about.len() as u64, &mut about.as_bytes());
    add(path, kind, size, &mut std::io::repeat(0).take(size));
    archive.into_inner().unwrap().finish().unwrap()
}

#[test]
fn a_harmful_or_damaged_archive_is_refused_as_a_chart_and_as_a_subchart() {
    let whole = archive("web/a", EntryType::Regular, 9000);
    for (bytes, message) in [
        (archive("web/../../a", EntryType::Regular, 1), "leads out of its folder"),
        (archive("/a", EntryType::Regular, 1), "leads out of its folder"),
        (archive("web/a", EntryType::Symlink, 0), "is a link or a device"),
        (archive("web/Chart.yaml", EntryType::Regular, 1), "twice"),
        (whole[..5000].to_vec(), "it is damaged"),
        (b"<html>".to_vec(), "it is damaged"),
    ] {
        let project = chart_project("", "");
        project.write("web/charts/db.tgz", &bytes);
        refuses(without_programs(&project, &["render"]), message).says("in charts/db.tgz");
        let settings = "resources: [shop.yaml]\ncharts: {web: {path: web/charts/db.tgz}}";
        project.write("opless.yaml", project_file(settings));
        refuses(without_programs(&project, &["render"]), message).says("opless.yaml:4");
    }
}

#[test]
fn a_chart_that_is_too_large_is_refused() {
    let project = chart_project("", "");
    std::fs::File::create(project.path().join("web/large")).unwrap().set_len(101 << 20).unwrap();
    refuses(without_programs(&project, &["render"]), "it has more than 100 MiB");
}

#[test]
fn a_missing_subchart_is_named() {
    let project = chart_project("", "");
    append(&project, "web/Chart.yaml", "dependencies: [{name: db, version: 1.0.0}]\n");
    refuses(without_programs(&project, &["render"]), "lacks its subchart `db`")
        .says("helm dependency build");
}

#[test]
fn a_schema_that_refers_to_an_address_is_refused_also_in_a_subchart() {
    let project = chart_project("", "");
    write_chart(&project, "web/charts/db", ("db", "1.0.0"), "");
    project
        .write("web/charts/db/values.schema.json", r#"{"$ref": "https://example.invalid/a#/b"}"#);
    refuses(without_programs(&project, &["render"]), "db/values.schema.json refers to `https://")
        .says("skipSchema: true");
}

#[test]
fn subcharts_that_nest_without_end_are_refused() {
    let project = chart_project("", "");
    for depth in 1..=40 {
        write_chart(&project, &format!("web{}", "/charts/a".repeat(depth)), ("a", "1.0.0"), "");
    }
    refuses(without_programs(&project, &["render"]), "its subcharts are more than");
}
