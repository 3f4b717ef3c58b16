//! Reads a page from its text. Whatever is not understood is an error: a line that is passed over
//! would be a manifest that is forgotten.

use std::collections::BTreeSet;

use opless_data::node::Node;
use opless_data::source::Origin;
use opless_kubernetes::object::ObjectId;
use opless_kubernetes::sync::stand_in::SecretForm;
use smol_str::SmolStr;

use super::words::{END, FORMAT, unescape};
use super::{
    CopyId, EntryRole, HandoverStep, HeldCopy, Hold, LedgerEntry, Maker, Page, Protection, ROOT,
    WaitHistory,
};
use crate::key::ObjectKey;

/// Why a page cannot be read, and where.
#[derive(Debug, PartialEq)]
pub enum Damage {
    Conflict(Origin),
    CutShort(Origin),
    OtherFormat(Origin),
    UnknownLine(Origin),
}

/// One file of the ledger: a unit's in a cluster, or the root's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PageName {
    pub cluster: SmolStr,
    pub unit: SmolStr,
}

impl PageName {
    pub fn new(cluster: &str, unit: &str) -> PageName {
        PageName { cluster: cluster.into(), unit: unit.into() }
    }
}

/// `start` is the origin of the text's first byte.
pub fn page(text: &str, start: Origin, name: &PageName) -> Result<Page, Damage> {
    page_with(text, start, name, |_| true)
}

/// Only the lines that may bear on another unit: see [`UnitScope`](crate::project::UnitScope).
pub fn glimpse(text: &str, start: Origin, name: &PageName) -> Result<Page, Damage> {
    const SHARED: [&str; 3] = ["/Namespace/", "apiextensions.k8s.io/", "admissionregistration."];
    page_with(text, start, name, |line| match line.strip_prefix("manifest ") {
        Some(entry) => {
            let last = entry.rsplit(' ').next().unwrap_or(entry);
            SHARED.iter().any(|start| entry.starts_with(start)) || last.starts_with("marked")
        }
        None => line.starts_with("sync "),
    })
}

fn page_with(
    text: &str,
    start: Origin,
    name: &PageName,
    takes: impl Fn(&str) -> bool,
) -> Result<Page, Damage> {
    let lines = lines(text, start);
    if let Some((_, origin)) = lines.iter().find(|(line, _)| is_conflict_mark(line)) {
        return Err(Damage::Conflict(*origin));
    }
    let [(first, origin), body @ .., (END, _)] = &lines[..] else {
        return Err(Damage::CutShort(start.at(text.trim_end().len())));
    };
    if *first != FORMAT {
        return Err(Damage::OtherFormat(*origin));
    }
    let mut page = Page::default();
    for (line, origin) in body.iter().filter(|(line, _)| takes(line)) {
        add_line(&mut page, line, *origin, name).ok_or(Damage::UnknownLine(*origin))?;
    }
    Ok(in_its_unit(page, &name.unit))
}

/// Each line of a damaged file that can still be read, from both sides of a conflict.
pub fn salvage(text: &str, start: Origin, name: &PageName) -> Result<Page, Damage> {
    let mut page = Page::default();
    for (line, origin) in lines(text, start) {
        add_line(&mut page, line, origin, name);
    }
    Ok(in_its_unit(page, &name.unit))
}

fn in_its_unit(mut page: Page, unit: &SmolStr) -> Page {
    if unit != ROOT {
        page.units.entry(unit.clone()).or_default();
        page.homes = page.without_entries().into_iter().map(|id| (id, unit.clone())).collect();
    }
    page
}

/// `text` without the marks of a merge conflict, so that it has the lines of both sides.
pub fn with_both_sides(text: &str) -> String {
    let kept = text.lines().filter(|line| !is_conflict_mark(line));
    kept.map(|line| format!("{line}\n")).collect()
}

fn is_conflict_mark(line: &str) -> bool {
    line.starts_with(['<', '=', '|', '>'])
}

/// The lines that are neither blank nor a comment.
fn lines(text: &str, start: Origin) -> Vec<(&str, Origin)> {
    let mut lines = Vec::new();
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        let content = line.trim();
        if !content.is_empty() && !content.starts_with('#') {
            lines.push((content, start.at(offset)));
        }
        offset += line.len();
    }
    lines
}

fn add_line(page: &mut Page, line: &str, origin: Origin, name: &PageName) -> Option<()> {
    let PageName { cluster, unit } = name;
    if line == "observed" {
        page.is_observed = true;
        return Some(());
    }
    let (head, json) = line.split_at(line.find('{').unwrap_or(line.len()));
    let mut words = head.split_ascii_whitespace();
    let verb = words.next()?;
    let subject = unescape(words.next()?);
    let mut fields = Fields { words: words.collect(), json, origin, cluster };
    match verb {
        "layer" => _ = page.layers.insert(subject),
        "sync" if unit != ROOT => {
            page.units.insert(unit.clone(), Some(fields.resource(&subject)?));
        }
        "moves-at-once" => _ = page.moves_at_once.insert(unit.clone(), subject.parse().ok()?),
        "manifest" => {
            let id = ObjectId::parse(&subject)?;
            let mut entry = fields.entry(unit)?;
            if let Some(earlier) = page.entries.remove(&id) {
                entry = entry.strictest(earlier);
            }
            page.entries.insert(id, entry);
        }
        "pruned" => _ = page.pruned.insert(ObjectId::parse(&subject)?, fields.life()?),
        "waits" => {
            let resource = ObjectKey { cluster: cluster.clone(), id: ObjectId::parse(&subject)? };
            let maker = Maker { resource, templates: fields.list("template"), inner: Vec::new() };
            let history = if fields.flag("new") {
                WaitHistory::NeverFinished
            } else {
                WaitHistory::FinishedBefore
            };
            page.waits.insert(maker, history);
        }
        "copy" => {
            let id = CopyId {
                id: ObjectId::parse(&subject)?,
                owner: fields.resources("from")?.pop_first(),
            };
            page.copies.insert(id, fields.copy()?);
        }
        _ => return None,
    }
    (fields.words.is_empty() && fields.json.is_empty()).then_some(())
}

/// What follows the subject of a line. Each method takes out what it reads.
struct Fields<'a> {
    words: Vec<&'a str>,
    json: &'a str,
    origin: Origin,
    cluster: &'a SmolStr,
}

impl Fields<'_> {
    fn entry(&mut self, unit: &SmolStr) -> Option<LedgerEntry> {
        let mut maker = None;
        if let Some(resource) = self.resources("from")?.pop_first() {
            let inner = self
                .list("through")
                .iter()
                .map(|key| ObjectId::parse(key))
                .collect::<Option<_>>()?;
            maker = Some(Maker { resource, templates: self.list("template"), inner });
        }
        let protection = if self.flag("protected") {
            Protection::Protected
        } else if self.flag("free") {
            Protection::Free
        } else {
            Protection::Plain
        };
        let awaited = self.resources("until")?;
        let hold = if awaited.is_empty() {
            self.flag("until-prune").then_some(Hold::UntilPrune)
        } else {
            Some(Hold::UntilFinished(awaited))
        };
        let mut entry = LedgerEntry::new(maker, protection, self.life()?);
        entry.hold = hold;
        entry.unit = unit.clone();
        if !self.words.is_empty() {
            entry.role = self.role().map(Box::new);
            entry.step = self.step()?.map(Box::new);
        }
        Some(entry)
    }

    fn role(&mut self) -> Option<EntryRole> {
        if self.flag("syncs") {
            return Some(EntryRole::Syncs(self.cluster.clone()));
        }
        let syncs = self.list("syncs").pop().map(EntryRole::Syncs);
        syncs.or_else(|| self.list("defines").pop().map(EntryRole::Defines))
    }

    /// The inner option is the step, if the line has one.
    fn step(&mut self) -> Option<Option<HandoverStep>> {
        let to = if self.flag("marked") { Some(ROOT.into()) } else { self.list("marked").pop() };
        let from = self.resources("moved")?.pop_first();
        let has_moved = from.is_some() || self.flag("moved");
        let moved = has_moved.then_some(HandoverStep::Moved { from });
        Some(to.map(|to| HandoverStep::Marked { to }).or(moved))
    }

    fn copy(&mut self) -> Option<HeldCopy> {
        let mut document = None;
        if !self.json.is_empty() {
            let json = serde_json::from_str(std::mem::take(&mut self.json)).ok()?;
            document = Some(Node::from_json(&json, self.origin));
        }
        let mut images = None;
        if self.flag("gated") {
            let mut pins = Node::map([], self.origin);
            for pin in self.list("images") {
                let (name, version) = pin.rsplit_once('#')?;
                pins.set(
                    name,
                    if version.is_empty() {
                        Node::default()
                    } else {
                        Node::string(version, self.origin)
                    },
                );
            }
            images = Some(pins);
        }
        let secret_type = self.list("type").pop();
        let secret_form = SecretForm { secret_type, is_immutable: self.flag("immutable") };
        Some(HeldCopy { document, images, inputs: self.list("inputs").pop(), secret_form })
    }

    fn life(&mut self) -> Option<u32> {
        self.list("life").pop().map_or(Some(1), |life| life.parse().ok())
    }

    fn resources(&mut self, key: &str) -> Option<BTreeSet<ObjectKey>> {
        self.list(key).iter().map(|word| self.resource(word)).collect()
    }

    /// `word` is `[CLUSTER:]GROUP/KIND/NAMESPACE/NAME`. Only the name may hold a colon too.
    fn resource(&self, word: &str) -> Option<ObjectKey> {
        let named = word.split_once(':').filter(|(cluster, _)| !cluster.contains('/'));
        let (cluster, id) = named.unwrap_or((self.cluster, word));
        Some(ObjectKey { cluster: cluster.into(), id: ObjectId::parse(id)? })
    }

    fn flag(&mut self, flag: &str) -> bool {
        let position = self.words.iter().position(|word| *word == flag);
        position.map(|position| self.words.remove(position)).is_some()
    }

    /// The items of `KEY=A,B`.
    fn list(&mut self, key: &str) -> Vec<SmolStr> {
        let is_it = |word: &&str| word.strip_prefix(key).is_some_and(|rest| rest.starts_with('='));
        match self.words.iter().position(is_it) {
            Some(position) => {
                self.words.remove(position)[key.len() + 1..].split(',').map(unescape).collect()
            }
            None => Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::write;

    const TEXT: &str = r#"# What opless gave this cluster. Commit this file, and let opless edit it.
format opless.dev/v1
layer envs/my%20prod.yaml
observed

pruned /PersistentVolumeClaim/shop/old life=2

manifest /ConfigMap/shop/a from=example.com/App/shop/web template=a.j2 free until=east:example.com/App/shop/www
manifest apps/Deployment/shop/web from=example.com/App/shop/web template=a.j2,b.j2 through=example.com/Inner/shop/web life=3
waits example.com/App/shop/web template=a.j2 new
copy example.com/Inner/shop/web from=example.com/App/shop/web inputs=12ab gated images=r:5000/a#,web#1.2 {"a":"b c\n{"}

manifest rbac.authorization.k8s.io/ClusterRole//system:a%2Cb protected until-prune
copy rbac.authorization.k8s.io/ClusterRole//system:a%2Cb

end
"#;

    fn read(text: &str) -> Result<Page, Damage> {
        page(text, Origin::NONE, &PageName::new("west", ROOT))
    }

    const OF_A_UNIT: &str = r#"# What opless gave this cluster. Commit this file, and let opless edit it.
format opless.dev/v1
sync hub:argoproj.io/Application/argocd/west-shop
moves-at-once 2
layer shop:opless.yaml

manifest /ConfigMap/shop/a marked

manifest /ConfigMap/shop/b marked=cart

manifest /ConfigMap/shop/c moved

manifest /ConfigMap/shop/d moved=argoproj.io/Application/argocd/west-cart

pruned /PersistentVolumeClaim/shop/old life=2

manifest apiextensions.k8s.io/CustomResourceDefinition//as.example.com protected defines=A

waits example.com/App/shop/web template=a.j2 new

end
"#;

    #[test]
    fn a_unit_keeps_its_lines_when_pages_are_joined_and_split() {
        let own = page(OF_A_UNIT, Origin::NONE, &PageName::new("west", "shop")).unwrap();
        let root = read(&TEXT.replace("shop/", "other/")).unwrap();
        let both = Page::joined([own, root.clone()]);
        assert_eq!(write::text(&both.of_units(|unit| unit == "shop"), "west"), OF_A_UNIT);
        assert!(both.of_units(|unit| unit == ROOT) == root);
    }

    #[test]
    fn a_glimpse_has_what_bears_on_other_units() {
        let own = glimpse(OF_A_UNIT, Origin::NONE, &PageName::new("west", "shop")).unwrap();
        let names = Vec::from_iter(own.entries.keys().map(|id| id.name.as_str()));
        assert_eq!(names, ["a", "b", "as.example.com"]);
    }

    #[test]
    fn every_sort_of_line_is_written_as_it_was_read() {
        assert_eq!(write::text(&read(TEXT).unwrap(), "west"), TEXT);
    }

    #[test]
    fn a_second_line_for_a_manifest_takes_no_protection_away() {
        let again = "manifest rbac.authorization.k8s.io/ClusterRole//system:a%2Cb free\nend\n";
        assert!(read(&TEXT.replace("end\n", again)) == read(TEXT));
    }

    #[test]
    fn a_cut_at_any_byte_is_damage() {
        for length in 0..TEXT.trim_end().len() {
            assert!(read(&TEXT[..length]).is_err(), "{length}");
        }
    }

    #[test]
    fn a_word_that_is_not_known_is_damage() {
        for (word, slip) in
            [("protected", "protect"), ("life=3", "life=x"), ("manifest /Con", "manifests /Con")]
        {
            assert!(
                matches!(read(&TEXT.replace(word, slip)), Err(Damage::UnknownLine(_))),
                "{slip}"
            );
        }
    }
}
