//! A page as text. Each resource's lines stand together, so that two branches which change
//! different resources change different parts of the file.

use std::collections::BTreeMap;

use opless_kubernetes::object::ObjectId;

use super::words::{END, FORMAT, escape};
use super::{
    CopyId, EntryRole, HandoverStep, HeldCopy, Hold, LedgerEntry, Maker, Page, Protection,
    WaitHistory,
};
use crate::key::ObjectKey;

const HEADER: &str = "# What opless gave this cluster. Commit this file, and let opless edit it.\n";

/// `page` has the lines of one unit, or of the root.
pub fn text(page: &Page, cluster: &str) -> String {
    let mut text = format!("{HEADER}{FORMAT}\n");
    for object in page.units.values().flatten() {
        text += &format!("sync {}\n", escape(&resource(object, cluster)));
    }
    for times in page.moves_at_once.values() {
        text += &format!("moves-at-once {times}\n");
    }
    for layer in &page.layers {
        text += &format!("layer {}\n", escape(layer));
    }
    if page.is_observed {
        text += "observed\n";
    }
    for lines in groups(page, cluster).into_values() {
        text += "\n";
        text += &lines;
    }
    text + "\n" + END + "\n"
}

/// The lines of each resource, and of each object that passes through.
fn groups<'a>(page: &'a Page, cluster: &str) -> BTreeMap<&'a ObjectId, String> {
    let mut groups = BTreeMap::<&ObjectId, String>::new();
    let mut add = |group: &'a ObjectId, line: Line| {
        let lines = groups.entry(group).or_default();
        lines.push_str(&line.text);
        lines.push('\n');
    };
    let group_of = |id: &'a ObjectId| {
        let maker = page.entries.get(id).and_then(|entry| entry.maker.as_ref());
        maker.map_or(id, |maker| &maker.resource.id)
    };
    for (id, entry) in &page.entries {
        add(group_of(id), entry_line(id, entry, cluster));
    }
    for (maker, history) in &page.waits {
        add(&maker.resource.id, wait_line(maker, *history));
    }
    for (id, copy) in &page.copies {
        let group = id.owner.as_ref().map_or_else(|| group_of(&id.id), |owner| &owner.id);
        add(group, copy_line(id, copy, cluster));
    }
    for (id, life) in &page.pruned {
        let mut line = Line::new("pruned", id);
        line.list("life", [life.to_string()]);
        add(id, line);
    }
    groups
}

fn entry_line(id: &ObjectId, entry: &LedgerEntry, cluster: &str) -> Line {
    let mut line = Line::new("manifest", id);
    if let Some(maker) = &entry.maker {
        line.list("from", [resource(&maker.resource, cluster)]);
        line.list("template", &maker.templates);
        line.list("through", maker.inner.iter().map(ObjectId::key));
    }
    match entry.protection {
        Protection::Free => line.word("free"),
        Protection::Plain => {}
        Protection::Protected => line.word("protected"),
    }
    if entry.life > 1 {
        line.list("life", [entry.life.to_string()]);
    }
    match &entry.hold {
        Some(Hold::UntilPrune) => line.word("until-prune"),
        Some(Hold::UntilFinished(awaited)) => {
            line.list("until", awaited.iter().map(|key| resource(key, cluster)));
        }
        None => {}
    }
    add_unit_words(&mut line, entry, cluster);
    line
}

fn add_unit_words(line: &mut Line, entry: &LedgerEntry, cluster: &str) {
    match entry.role.as_deref() {
        Some(EntryRole::Defines(kind)) => line.list("defines", [kind]),
        Some(EntryRole::Syncs(own)) if own == cluster => line.word("syncs"),
        Some(EntryRole::Syncs(other)) => line.list("syncs", [other]),
        None => {}
    }
    match entry.step.as_deref() {
        Some(HandoverStep::Marked { to }) if to.is_empty() => line.word("marked"),
        Some(HandoverStep::Marked { to }) => line.list("marked", [to]),
        Some(HandoverStep::Moved { from: None }) => line.word("moved"),
        Some(HandoverStep::Moved { from: Some(old) }) => {
            line.list("moved", [resource(old, cluster)])
        }
        None => {}
    }
}

fn wait_line(maker: &Maker, history: WaitHistory) -> Line {
    let mut line = Line::new("waits", &maker.resource.id);
    line.list("template", &maker.templates);
    if history == WaitHistory::NeverFinished {
        line.word("new");
    }
    line
}

fn copy_line(id: &CopyId, copy: &HeldCopy, cluster: &str) -> Line {
    let mut line = Line::new("copy", &id.id);
    line.list("from", id.owner.iter().map(|owner| resource(owner, cluster)));
    line.list("inputs", &copy.inputs);
    line.list("type", &copy.secret_form.secret_type);
    if copy.secret_form.is_immutable {
        line.word("immutable");
    }
    if let Some(images) = &copy.images {
        line.word("gated");
        line.list(
            "images",
            images.entries().iter().map(|pin| format!("{}#{}", pin.key, pin.node.text())),
        );
    }
    if let Some(document) = &copy.document {
        line.word(&document.json_text());
    }
    line
}

/// A resource of the page's own cluster does not name it, so that the file can be renamed with it.
fn resource(key: &ObjectKey, cluster: &str) -> String {
    if key.cluster == cluster { key.id.key() } else { format!("{}:{}", key.cluster, key.id.key()) }
}

struct Line {
    text: String,
}

impl Line {
    fn new(verb: &str, subject: &ObjectId) -> Line {
        Line { text: format!("{verb} {}", escape(&subject.key())) }
    }

    fn word(&mut self, word: &str) {
        self.text.push(' ');
        self.text.push_str(word);
    }

    /// Adds `KEY=A,B`, unless there are no items.
    fn list(&mut self, key: &str, items: impl IntoIterator<Item = impl AsRef<str>>) {
        for (index, item) in items.into_iter().enumerate() {
            if index == 0 {
                self.word(key);
            }
            self.text.push(if index == 0 { '=' } else { ',' });
            self.text.push_str(&escape(item.as_ref()));
        }
    }
}
