//! Units: their settings, their order, their sync objects, and moves between them.

mod bad_input;
mod handover;
mod hubs;
mod one_unit;
mod order;
mod settings;
mod sync_objects;
mod waits;

use crate::support::Scratch;
use crate::support::integrations::append;
use crate::support::units::HEAD;

/// A pack whose `Note` gives a ConfigMap with this `data`, which may read `values.word`.
fn add_pack(project: &Scratch, folder: &str, data: &str) {
    let pack = "apiVersion: opless.dev/v1\nkind: Pack\nname: note\nvalues: {word: common}\n\
         kinds: [{group: notes.example, kind: Note, versions: [v1], schema: s.yaml, templates: [t.j2]}]\n\
         observes: [{apiVersion: v1, kind: Service, fields: [spec.clusterIP]}]\n\
         renders: [{apiVersion: v1, kind: ConfigMap}]\n";
    let template = format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {{{{ metadata.name }}}}}}\ndata:\n  a: {data}\n"
    );
    project
        .write(format!("{folder}/pack.yaml"), pack)
        .write(format!("{folder}/s.yaml"), "type: object")
        .write(format!("{folder}/t.j2"), template);
}

fn use_pack(project: &Scratch, data: &str) {
    add_pack(project, "pack", data);
    append(project, "opless.yaml", "packs: [pack]\n");
}

fn note(name: &str) -> String {
    format!(
        "{{apiVersion: notes.example/v1, kind: Note, metadata: {{name: {name}, namespace: web}}}}"
    )
}

fn set(project: &Scratch, unit: &str, settings: &str) {
    project.write(format!("units/{unit}/opless.yaml"), format!("{HEAD}{settings}\n"));
}

fn pod(name: &str) -> String {
    let spec = "{containers: [{name: a, image: 'web:1'}]}";
    format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: {name}, namespace: web}}, spec: {spec}}}"
    )
}
