//! The file `opless.lock`.

use std::path::Path;

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;
use opless_data::source::{Origin, Role};
use opless_data::yaml;
use opless_engine::formats;
use opless_engine::pack::{Location, Pick, Remote, is_pack_name, release, remote};
use opless_kubernetes::object::OWN_API_VERSION;
use semver::Version;
use smol_str::SmolStr;

use super::{LOCK, LockedChart};
use crate::files::Files;

#[derive(Default)]
pub struct Lock {
    pub entries: Vec<LockEntry>,
    pub charts: Vec<LockedChart>,
    /// The version of Helm that renders the charts, or null.
    pub helm: Node,
}

/// One version of one pack.
#[derive(Clone)]
pub struct LockEntry {
    pub name: SmolStr,
    pub version: Option<Version>,
    pub location: Location,
    /// What stands for this version: ranges, or one ref. Recorded, so that a new entry never moves
    /// another one.
    pub picks: Vec<Pick>,
    /// What the ref pointed at.
    pub commit: Option<String>,
    /// Of the files: see `Content::digest`.
    pub digest: String,
    pub origin: Origin,
}

impl LockEntry {
    /// The name of its copy.
    pub fn folder(&self) -> String {
        let version = || self.version.as_ref().map(Version::to_string).unwrap_or_default();
        format!("{}@{}", self.name, self.short_commit().map_or_else(version, str::to_owned))
    }

    pub fn title(&self) -> String {
        let commit = self.short_commit().map(|commit| format!(" at {commit}")).unwrap_or_default();
        release::title(&self.name, self.version.as_ref()) + &commit
    }

    fn short_commit(&self) -> Option<&str> {
        self.commit.as_deref()?.get(..12)
    }

    fn from_node(entry: &Node) -> Result<LockEntry, Diagnostic> {
        let this = LockEntry {
            name: entry["name"].text().into(),
            version: entry.get("version").map(release::version).transpose()?,
            location: Location::from_entry(entry)?,
            picks: picks_in(entry)?,
            commit: entry["commit"].as_str().map(str::to_owned),
            digest: entry["digest"].text().to_owned(),
            origin: entry["digest"].origin,
        };
        let is_commit =
            |id: &String| id.len() >= 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_met = |pick: &Pick| match (pick, &this.version, &this.commit) {
            (Pick::Range(range), Some(version), None) => range.matches(version),
            (Pick::Ref(_), _, Some(commit)) => is_commit(commit) && entry.has("git"),
            _ => false,
        };
        // The name, the version and the commit become a path.
        if !is_pack_name(&this.name) || this.picks.is_empty() || !this.picks.iter().all(is_met) {
            return Err(Diagnostic::error(format!(
                "this entry of {LOCK} is not one that opless wrote"
            ))
            .at(entry.origin));
        }
        Ok(this)
    }

    fn to_node(&self) -> Node {
        let text = |text: &dyn ToString| Node::string(text.to_string(), Origin::NONE);
        let mut fields = vec![("name", text(&self.name)), ("digest", text(&self.digest))];
        fields.extend(self.version.iter().map(|version| ("version", text(version))));
        fields.extend(self.commit.iter().map(|commit| ("commit", text(commit))));
        fields.extend(location_fields(&self.location));
        fields.push(pick_field(&self.picks));
        Node::object(fields)
    }
}

pub(super) fn picks_in(entry: &Node) -> Result<Vec<Pick>, Diagnostic> {
    let ranges = entry["ranges"].items().iter().map(|range| remote::range(range).map(Pick::Range));
    ranges.chain(entry["ref"].as_str().map(|name| Ok(Pick::Ref(name.into())))).collect()
}

pub(super) fn pick_field(picks: &[Pick]) -> (&'static str, Node) {
    let mut ranges: Vec<String> = picks.iter().map(Pick::to_string).collect();
    ranges.sort();
    match picks.first() {
        Some(Pick::Ref(name)) => ("ref", name.as_str().into()),
        _ => ("ranges", Node::list(ranges.iter().map(|it| it.as_str().into()), Origin::NONE)),
    }
}

pub(super) fn location_fields(location: &Location) -> Vec<(&'static str, Node)> {
    let text = |text: &str| Node::from(text);
    match location {
        Location::Oci { .. } => vec![("oci", text(&location.to_string()))],
        Location::Git { url, path } if path.is_empty() => vec![("git", text(url))],
        Location::Git { url, path } => vec![("git", text(url)), ("path", text(path))],
    }
}

impl Lock {
    pub(super) fn read(path: &Path, files: &Files) -> Result<Lock, Diagnostics> {
        let source = files.source(path, Role::Project, Origin::NONE)?;
        let parse = || -> Result<Lock, Diagnostics> {
            let document = yaml::read_one(&source.text, source.start)?;
            let document = formats::LOCK.check(&document)?;
            let charts = LockedChart::all(&document["charts"])?;
            let mut lock = Lock { entries: Vec::new(), charts, helm: document["helm"].clone() };
            for entry in document["packs"].items() {
                let entry = LockEntry::from_node(entry)?;
                // As after a merge of two upgrades.
                if let Some((pick, other)) =
                    entry.picks.iter().find_map(|it| Some((it, lock.get(&entry.location, it)?)))
                {
                    let error = Diagnostic::error(format!(
                        "{LOCK} has two versions for {pick} of {}",
                        entry.location
                    ));
                    return Err(error.at(entry.origin).labelled(other.origin, "the other").into());
                }
                lock.entries.push(entry);
            }
            Ok(lock)
        };
        let hint = format!(
            "restore {LOCK} from git, or delete the entry or the file; then run `opless pack get`"
        );
        parse().map_err(|errors| errors.into_iter().map(|error| error.hint(&hint)).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.charts.is_empty() && self.helm.is_null()
    }

    fn get(&self, location: &Location, pick: &Pick) -> Option<&LockEntry> {
        self.entries.iter().find(|entry| entry.location == *location && entry.picks.contains(pick))
    }

    /// The version that `remote` stands for, by its source and range alone.
    pub fn find(&self, remote: &Remote) -> Option<&LockEntry> {
        self.get(&remote.location, &remote.pick)
    }

    pub(super) fn text(&self) -> String {
        let mut entries: Vec<&LockEntry> = self.entries.iter().collect();
        entries.sort_by_key(|it| {
            (&it.name, &it.version, &it.location, it.picks.first().map(Pick::to_string))
        });
        let mut document = Node::object([
            ("apiVersion", Node::string(OWN_API_VERSION, Origin::NONE)),
            ("kind", Node::string("Lock", Origin::NONE)),
            ("packs", Node::list(entries.into_iter().map(LockEntry::to_node), Origin::NONE)),
        ]);
        let mut charts: Vec<Node> = self.charts.iter().map(LockedChart::to_node).collect();
        charts.sort_by_cached_key(|it| {
            (it["name"].json_text(), it["version"].json_text(), it.json_text())
        });
        for (key, value) in
            [("charts", Node::list(charts, Origin::NONE)), ("helm", self.helm.clone())]
        {
            if !value.is_empty() {
                document.set(key, value);
            }
        }
        format!(
            "# Written by `opless pack get`. Commit it, with opless-packs/.\n{}",
            yaml::to_string(&document)
        )
    }
}
