//! An entry of `patches`: its checks, and the entries that one of kustomize's patch files stands
//! for.

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::{Entry, Node};
use opless_kubernetes::object::{self, group_of};

/// The keys that say what a patch does.
const CHANGES: [&str; 3] = ["patch", "operations", "delete"];

/// What is wrong with an entry that fits the project's schema.
pub(super) fn check(entry: &Node) -> Result<(), Diagnostic> {
    let deletes = entry["delete"].as_bool() == Some(true);
    let changes = [entry.has("patch"), entry.has("operations"), deletes];
    match changes.into_iter().filter(|is_stated| *is_stated).count() {
        // The file is yet to be read.
        0 if entry.has("file") => return Ok(()),
        1 => {}
        _ => {
            let message = "a patch takes one of `patch`, `operations`, `file` and `delete: true`";
            return Err(Diagnostic::error(message).at(entry.origin));
        }
    }
    let Some(target) = entry.get("target") else {
        return Err(Diagnostic::error("this patch needs a `target`").at(entry.origin));
    };
    if deletes && ["kind", "name", "labels"].iter().all(|key| target[*key].is_empty()) {
        let error = Diagnostic::error("this patch does not say which objects it deletes");
        return Err(error.at(target.origin).hint("give its target a `kind`, a `name` or `labels`"));
    }
    entry["operations"].items().iter().try_for_each(check_operation)
}

/// An error for kustomize's name for `file`.
pub(super) fn path_for_file(entry: &Node) -> Option<Diagnostic> {
    let error = Diagnostic::error("`path` is not a key of a patch").at(entry.entry("path")?.origin);
    Some(error.hint("did you mean `file`?"))
}

fn check_operation(operation: &Node) -> Result<(), Diagnostic> {
    let needed = match operation["op"].text() {
        "remove" => "path",
        "move" | "copy" => "from",
        _ => "value",
    };
    if operation.entry(needed).is_some() {
        return Ok(());
    }
    let message = format!("the operation {} needs `{needed}`", operation["op"].quoted());
    Err(Diagnostic::error(message).at(operation.origin))
}

/// An entry for each of `documents`, which are in the file that `entry` names.
pub fn of_file(entry: &Node, documents: &[Node]) -> Result<Vec<Node>, Diagnostics> {
    let file = &entry["file"];
    if let Some(other) = CHANGES.iter().find_map(|key| entry.entry(key)) {
        let error = Diagnostic::error(format!("a patch with `file` cannot have `{}`", other.key));
        return Err(error.at(other.origin).hint("make it an entry of its own").into());
    }
    let stated: Vec<&Node> = documents.iter().filter(|document| !document.is_empty()).collect();
    if stated.is_empty() {
        let error = Diagnostic::error(format!("{} holds no patch", file.quoted()));
        return Err(error.at(file.origin).into());
    }
    let entries = stated.into_iter().map(|document| of_document(entry, document));
    Ok(entries.collect::<Result<_, _>>()?)
}

/// Whether the entry's file says which object it is for, since the entry does not.
pub fn is_named_by_file(entry: &Node) -> bool {
    entry.has("file") && !entry["target"].origin.same_source(entry["file"].origin)
}

fn of_document(entry: &Node, document: &Node) -> Result<Node, Diagnostic> {
    let target = &entry["target"];
    let is_about_clusters = |key: &Entry| key.key == "cluster" || key.key == "clusters";
    let is_malformed = !target.is_map() && entry.get("target").is_some();
    let has_own_target = is_malformed || !target.entries().iter().all(is_about_clusters);
    let mut read = entry.clone();
    if document.is_list() {
        if !has_own_target {
            let error = Diagnostic::error("a JSON patch needs a `target` that picks its objects");
            return Err(error.at(entry.origin));
        }
        read.set("operations", document.clone());
        return Ok(read);
    }
    require_patch(document)?;
    if !has_own_target {
        read.set("target", named_target(document, target)?);
    }
    if document["$patch"].text() == "delete" {
        read.set("delete", true.into());
    } else {
        read.set("patch", without_identity(document, entry["rename"].as_bool() == Some(true)));
    }
    Ok(read)
}

fn require_patch(document: &Node) -> Result<(), Diagnostic> {
    if !document.is_map() {
        let message = format!("this is {}, where a patch belongs", document.type_name());
        let hint = "a patch is a partial object, or a list of operations";
        return Err(Diagnostic::error(message).at(document.origin).hint(hint));
    }
    if object::is_encrypted(document) {
        let error = Diagnostic::error("SOPS encrypted this patch, so it cannot be applied");
        return Err(error.at(document["sops"].origin).hint("encrypt the whole object instead"));
    }
    Ok(())
}

/// The target for the object that `document` names, in the clusters that `stated` picks.
fn named_target(document: &Node, stated: &Node) -> Result<Node, Diagnostic> {
    let metadata = &document["metadata"];
    let identity = [&document["apiVersion"], &document["kind"], &metadata["name"]];
    if identity.iter().any(|part| part.text().is_empty()) {
        let error = Diagnostic::error("this patch does not say which object it is for");
        let hint = "give it `apiVersion`, `kind` and `metadata.name`, or give its entry a `target`";
        return Err(error.at(document.origin).hint(hint));
    }
    let group = Node::string(group_of(identity[0].text()), identity[0].origin);
    let mut keys = stated.entries().to_vec();
    keys.push(Entry::new("group", group));
    keys.extend(document.entry("kind").cloned());
    keys.extend(["name", "namespace"].iter().filter_map(|key| metadata.entry(key)).cloned());
    Ok(Node::map(keys, document.origin))
}

/// A patch file must name some object, but the target decides which objects it reaches.
fn without_identity(document: &Node, renames: bool) -> Node {
    let mut patch = document.clone();
    patch.remove("apiVersion");
    patch.remove("kind");
    patch.remove_at(&["metadata", "namespace"]);
    if !renames {
        patch.remove_at(&["metadata", "name"]);
    }
    patch
}
