//! Gives a cluster's packs the values that the project files and the flags state.

use opless_data::diagnostic::{Diagnostic, Diagnostics, has_errors, quote, suggest};
use opless_data::node::{Entry, FieldPath, Node, Step};
use opless_data::source::{Origin, Role};
use opless_data::yaml;
use opless_engine::pack::Pack;
use opless_engine::project::{Part, Settings};
use smol_str::SmolStr;

use super::packs;
use crate::files::Files;

/// The clusters that have one list of packs, sorted; and those packs without their values.
pub type PackList = (Vec<SmolStr>, Vec<Pack>);

/// The packs that `settings` lists for all clusters, with the values that it states for all. A
/// value that a pack requires may be missing.
pub fn to_describe(settings: &Settings, files: &Files) -> Result<Vec<Pack>, Diagnostics> {
    let mut packs = packs::without_values(settings, files)?;
    let mut errors = Vec::new();
    for entry in settings.for_all().values.entries() {
        match find(&mut packs, &entry.key, entry.origin) {
            Ok(pack) => {
                let mut own = entry.node.clone();
                // A layer may bring another version.
                for (path, _) in lacking(pack, &entry.node, &[]) {
                    if !settings.parts.is_empty() {
                        remove(&mut own, &path);
                    }
                }
                errors.extend(pack.set_values(&own).err().unwrap_or_default());
            }
            Err(_) if settings.fleet.is_listed || may_lack_pack(settings, entry) => {}
            Err(error) => errors.push(error),
        }
    }
    if !settings.chart_entries().is_empty() {
        packs.insert(0, Pack::for_charts(&files.sources)?);
    }
    if errors.is_empty() { Ok(packs) } else { Err(errors) }
}

/// Sets values, knowing which packs every cluster has.
pub struct Setter<'a> {
    pub settings: &'a Settings,
    pub lists: &'a [PackList],
    pub files: &'a Files,
}

impl Setter<'_> {
    /// `packs` and `values` are one cluster's. Gives errors and warnings.
    pub fn set(&self, packs: &mut [Pack], values: &Node) -> Diagnostics {
        let mut remarks = Vec::new();
        for entry in values.entries() {
            match find(packs, &entry.key, entry.origin) {
                Ok(pack) => remarks.extend(self.set_stated(pack, &entry.node)),
                Err(_) if may_lack_pack(self.settings, entry) => {}
                Err(error) if self.holders(&entry.key, &[]).next().is_none() => remarks.push(error),
                Err(_) if self.serves_a_holder(&entry.key, &[], entry) => {}
                Err(_) => remarks.push(for_no_cluster(entry)),
            }
        }
        for flag in &self.settings.run.set {
            let name = flag.split('.').next().unwrap_or(flag);
            let is_here = packs.iter().any(|pack| pack.name == name);
            if is_here || self.holders(name, &[]).next().is_none() {
                remarks.extend(set_flag(packs, flag, self.files).err().unwrap_or_default());
            }
        }
        if !has_errors(&remarks) {
            let finished = packs.iter_mut().map(|pack| pack.finish_values(&self.files.sources));
            remarks.extend(finished.filter_map(Result::err).flatten());
        }
        remarks
    }

    fn set_stated(&self, pack: &mut Pack, values: &Node) -> Diagnostics {
        let mut remarks = Vec::new();
        let mut own = values.clone();
        for (path, entry) in lacking(pack, values, &[]) {
            let is_known = self.holders(&pack.name, &path).next().is_some();
            if entry.node.is_null() {
                remove(&mut own, &path);
                if !is_known && !self.is_stated(&pack.name, &path) {
                    remarks.push(removes_nothing(pack, &path, entry));
                }
            } else if is_known {
                remove(&mut own, &path);
                remarks.push(self.of_another_version(pack, &path, entry));
            }
        }
        remarks.extend(pack.set_values(&own).err().unwrap_or_default());
        remarks
    }

    fn of_another_version(&self, pack: &Pack, path: &[&str], entry: &Entry) -> Diagnostic {
        let version = match &pack.release.version {
            Some(version) => format!("version {version}"),
            None => "this cluster's version".to_owned(),
        };
        let message = format!("{} is not a value of {version} of the pack", name(pack, path));
        let renamed = "if that version has another name for it, set that";
        if self.serves_a_holder(&pack.name, path, entry) {
            let hint = "then set this one to `null` for these clusters, or move it to a layer";
            Diagnostic::warning(message).at(entry.origin).hint(renamed).hint(hint)
        } else {
            Diagnostic::error(message).at(entry.origin).hint(format!("{renamed}; or remove it"))
        }
    }

    /// The lists in which the pack `name` has the value at `path`.
    fn holders(&self, name: &str, path: &[&str]) -> impl Iterator<Item = &PackList> {
        let has_it = move |pack: &Pack| pack.name == name && pack.has_value(path);
        self.lists.iter().filter(move |(_, packs)| packs.iter().any(has_it))
    }

    /// Whether the file that states `entry` is also for a cluster whose pack has that value.
    fn serves_a_holder(&self, pack: &str, path: &[&str], entry: &Entry) -> bool {
        let parts = &self.settings.parts;
        let states_it = |part: &&Part| {
            entry_in(part, pack, path).is_some_and(|stated| stated.origin == entry.origin)
        };
        let Some(stating) = parts.iter().find(states_it) else { return false };
        // One file may be a layer twice.
        let is_same = |part: &&Part| part.path == stating.path && part.cluster == stating.cluster;
        let same: Vec<&Part> = parts.iter().filter(is_same).collect();
        self.settings.served_by(&same).any(|cluster| {
            self.holders(pack, path).any(|(clusters, _)| clusters.binary_search(cluster).is_ok())
        })
    }

    /// Whether a file of the project gives this value.
    fn is_stated(&self, pack: &str, path: &[&str]) -> bool {
        let mut entries = self.settings.parts.iter().filter_map(|part| entry_in(part, pack, path));
        entries.any(|entry| !entry.node.is_null())
    }
}

fn entry_in<'a>(part: &'a Part, pack: &str, path: &[&str]) -> Option<&'a Entry> {
    let of_pack = part.document["values"].entry(pack)?;
    path.iter().try_fold(of_pack, |entry, key| entry.node.entry(key))
}

/// Whether `entry` of `values` may name a pack that the project does not use.
fn may_lack_pack(settings: &Settings, entry: &Entry) -> bool {
    settings.run.packs.is_some() || settings.is_inherited(entry.origin)
}

/// The outermost entries of `values` that `pack` does not have, with their paths. `values` lie at
/// `above`.
fn lacking<'a>(pack: &Pack, values: &'a Node, above: &[&'a str]) -> Vec<(Vec<&'a str>, &'a Entry)> {
    let mut found = Vec::new();
    for entry in values.entries() {
        let path = [above, &[entry.key.as_str()]].concat();
        if pack.has_value(&path) {
            found.extend(lacking(pack, &entry.node, &path));
        } else {
            found.push((path, entry));
        }
    }
    found
}

/// Unlike [`Node::remove_at`], it keeps the maps that become empty.
fn remove(values: &mut Node, path: &[&str]) {
    let Some((key, above)) = path.split_last() else { return };
    if let Some(map) = above.iter().try_fold(values, |node, key| node.get_mut(key)) {
        map.remove(key);
    }
}

fn name(pack: &Pack, path: &[&str]) -> String {
    quote(&format!("{}.{}", pack.name, path.join(".")))
}

fn removes_nothing(pack: &Pack, path: &[&str], entry: &Entry) -> Diagnostic {
    Diagnostic::error(format!("{} is not a value of the pack", name(pack, path)))
        .at(entry.origin)
        .hint("this null removes nothing: correct the name, or delete the key")
}

fn for_no_cluster(entry: &Entry) -> Diagnostic {
    let pack = quote(&entry.key);
    Diagnostic::error(format!("none of the clusters that these values are for has the pack {pack}"))
        .at(entry.origin)
        .hint("move them to a file for the clusters that have it")
}

fn find<'a>(packs: &'a mut [Pack], name: &str, origin: Origin) -> Result<&'a mut Pack, Diagnostic> {
    match packs.iter().position(|pack| pack.name == name) {
        Some(index) => Ok(&mut packs[index]),
        None => {
            let error = Diagnostic::error(format!(
                "a value is set for the pack {}, which the project does not use",
                quote(name)
            ))
            .at(origin);
            Err(error.maybe_hint(suggest(name, packs.iter().map(|pack| pack.name.as_str()))))
        }
    }
}

/// Applies `PACK.KEY=VALUE`. The value is read as YAML, unless its default is a string.
fn set_flag(packs: &mut [Pack], flag: &str, files: &Files) -> Result<(), Diagnostics> {
    let source = files.sources.add("--set", Role::Project, flag.to_owned());
    let hint = "`opless kinds` lists the values; to change a resource's field, edit the resource \
         or patch it";
    let malformed =
        || Diagnostic::error("`--set` takes PACK.KEY=VALUE").at(source.start).hint(hint);
    let (path, text) = flag.split_once('=').ok_or_else(malformed)?;
    let steps = FieldPath::parse(path).ok_or_else(malformed)?.0;
    let keys: Option<Vec<&str>> = steps
        .iter()
        .map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None })
        .collect();
    let Some([name, keys @ ..]) =
        keys.as_deref().filter(|keys| (2..opless_data::limits::NESTING / 2).contains(&keys.len()))
    else {
        return Err(malformed().into());
    };
    let pack = find(packs, name, source.start).map_err(|error| error.hint(hint))?;
    let origin = source.start.at(path.len() + 1);
    let value = if pack.is_string_value(keys) {
        Node::string(text, origin)
    } else {
        Node::from_json(&yaml::read_one(text, source.start)?.to_json(), origin)
    };
    pack.set_values(&keys.iter().rev().fold(value, |value, key| {
        Node::map([Entry { key: (*key).into(), origin: source.start, node: value }], source.start)
    }))
}
