//! Where a published pack is, and which of its versions will do: an entry of `packs` or of `uses`.

use std::fmt;

use opless_data::diagnostic::{Diagnostic, quote};
use opless_data::node::Node;
use opless_data::source::Origin;
use semver::{Op, VersionReq};
use smol_str::SmolStr;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Location {
    /// A registry's host, and a repository in it.
    Oci { host: String, repository: String },
    /// `path` is the pack's folder in the repository; empty for its top.
    Git { url: String, path: String },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Pick {
    Range(VersionReq),
    /// A branch, tag or commit of a git repository.
    Ref(SmolStr),
}

#[derive(Clone, Debug)]
pub struct Remote {
    pub location: Location,
    pub pick: Pick,
    pub origin: Origin,
    /// The pack whose `uses` holds the entry, as `java 1.4.0`. `None` for an entry of the project.
    pub user: Option<SmolStr>,
}

impl Location {
    /// From the keys `oci`, or `git` and `path`.
    pub fn from_entry(entry: &Node) -> Result<Location, Diagnostic> {
        match (entry.get("oci"), entry.get("git"), entry.get("path")) {
            (Some(oci), None, None) => Location::oci(oci.text(), oci.origin),
            (Some(_), None, Some(path)) => {
                Err(Diagnostic::error("`path` goes with `git` only").at(path.origin))
            }
            (None, Some(git), _) => Location::git(git, &entry["path"]),
            _ => Err(Diagnostic::error("a published pack needs either `oci` or `git`")
                .at(entry.origin)
                .hint("write, for example, {oci: registry.example.com/packs/app, version: ^1.2}")),
        }
    }

    /// `HOST/REPOSITORY`, with or without `oci://`.
    pub fn oci(text: &str, origin: Origin) -> Result<Location, Diagnostic> {
        let (host, repository) =
            text.trim_start_matches("oci://").split_once('/').unwrap_or_default();
        if text.replace("@sha256", "").contains('@') {
            return Err(holds_login("oci", "`docker login`"));
        }
        let is_host = (host == "localhost" || host.contains(['.', ':']))
            && !host.ends_with(':')
            && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.:[]".contains(&byte));
        let is_part = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part
                    .bytes()
                    .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' | b'.'))
        };
        if !is_host || !repository.split('/').all(is_part) {
            return Err(Diagnostic::error(format!(
                "{} is not a repository in a registry",
                quote(text)
            ))
            .at(origin)
            .hint(
                "write the host and the path in lower case, with no tag: \
                     registry.example.com/packs/app",
            ));
        }
        Ok(Location::Oci { host: host.to_ascii_lowercase(), repository: repository.to_owned() })
    }

    fn git(url: &Node, path: &Node) -> Result<Location, Diagnostic> {
        let (scheme, rest) = url.text().split_once("://").unwrap_or_default();
        let login = rest.split('/').next().and_then(|authority| authority.rsplit_once('@'));
        // Over SSH a name is no secret. Over HTTP it is often a token.
        let is_web = scheme.to_ascii_lowercase().starts_with("http");
        if login.is_some_and(|(login, _)| login.contains(':')) || (is_web && rest.contains('@')) {
            return Err(holds_login("git", "a credential helper of git"));
        }
        if url.text().is_empty() || url.text().starts_with('-') {
            return Err(Diagnostic::error(format!("{} is not a git repository", url.quoted()))
                .at(url.origin));
        }
        let parts: Vec<&str> =
            path.text().split('/').filter(|part| !["", "."].contains(part)).collect();
        if parts.contains(&"..") {
            return Err(Diagnostic::error("`path` must stay inside the repository").at(path.origin));
        }
        Ok(Location::Git { url: url.text().to_owned(), path: parts.join("/") })
    }
}

/// It has no place, since the quoted line would show the login.
fn holds_login(key: &str, instead: &str) -> Diagnostic {
    Diagnostic::error(format!(
        "the `{key}` address of a pack or a chart holds a login, which would be written to opless.lock"
    ))
    .hint(format!("remove the part that ends in `@`, and use {instead}"))
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Location::Oci { host, repository } => write!(f, "{host}/{repository}"),
            Location::Git { url, path } if path.is_empty() => write!(f, "{url}"),
            Location::Git { url, path } => write!(f, "{url} ({path})"),
        }
    }
}

impl fmt::Display for Pick {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Pick::Range(range) => write!(f, "{range}"),
            Pick::Ref(name) => write!(f, "ref {name}"),
        }
    }
}

impl Remote {
    pub fn from_entry(entry: &Node, user: Option<SmolStr>) -> Result<Remote, Diagnostic> {
        let location = Location::from_entry(entry)?;
        let is_ref = |name: &str| {
            !name.is_empty()
                && !name.starts_with(['-', '+', '^'])
                && !name.contains(|c: char| c.is_whitespace() || c.is_control() || ":*".contains(c))
        };
        let pick = match (entry.get("version"), entry.get("ref")) {
            (Some(version), None) => Pick::Range(range(version)?),
            (None, None) => Pick::Range(VersionReq::STAR),
            (None, Some(name)) if entry.has("git") && is_ref(name.text()) => {
                Pick::Ref(name.text().into())
            }
            (_, Some(name)) => {
                let error = Diagnostic::error(
                    "`ref` names a branch, tag or commit, and goes with `git` only",
                );
                return Err(error.at(name.origin).hint("give either `version` or `ref`"));
            }
        };
        Ok(Remote { location, pick, origin: entry.origin, user })
    }

    /// Who asks for it, as the subject of a sentence.
    pub fn asker(&self) -> &str {
        self.user.as_deref().unwrap_or("the project")
    }
}

/// A range as Helm and npm read it: a bare version means that version, and a space joins bounds as
/// a comma does.
pub fn range(written: &Node) -> Result<VersionReq, Diagnostic> {
    let mut comparators = Vec::new();
    let mut operator = "";
    let mut is_empty = true;
    let bad = || {
        Diagnostic::error(format!("{} is not a range of versions", written.quoted()))
            .at(written.origin)
            .hint("write, for example, 1.4.0, ^1.2, ~1.4 or \">=1.2, <3\"")
    };
    for word in written.text().split([' ', ',']).filter(|word| !word.is_empty()) {
        let (own, version) =
            word.split_at(word.find(|c| !"<>=^~".contains(c)).unwrap_or(word.len()));
        if !own.is_empty() && !operator.is_empty() {
            return Err(bad());
        }
        operator = if own.is_empty() { operator } else { own };
        if !version.is_empty() {
            let text = format!("{operator}{}", version.strip_prefix('v').unwrap_or(version));
            for mut comparator in VersionReq::parse(&text).map_err(|_| bad())?.comparators {
                if operator.is_empty() && comparator.op == Op::Caret {
                    comparator.op = Op::Exact;
                }
                comparators.push(comparator);
            }
            operator = "";
            is_empty = false;
        }
    }
    if is_empty || !operator.is_empty() { Err(bad()) } else { Ok(VersionReq { comparators }) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_read_as_helm_reads_them_and_read_back_the_same() {
        let read = |text: &str| {
            range(&Node::string(text, Origin::NONE)).ok().map(|range| range.to_string())
        };
        let same = [
            ("1.4.0", "=1.4.0"),
            ("v1.4", "=1.4"),
            ("1.x", "1.*"),
            (">= 1.2 <3", ">=1.2, <3"),
            ("*", "*"),
        ];
        for (text, means) in same {
            assert_eq!(read(text).as_deref(), Some(means));
            assert_eq!(read(means).as_deref(), Some(means));
        }
        for text in ["", "latest", ">=", "1 || 2", "1.2 - 1.4", "> <2"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
