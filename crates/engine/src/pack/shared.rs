//! What a pack takes from those that it uses: their kinds, and files that it names as `PACK:FILE`.

use std::sync::Arc;

use opless_data::diagnostic::{Diagnostic, quote, suggest};
use opless_data::node::{Entry, Node};
use opless_data::source::{Role, Sources};
use opless_data::{limits, yaml};
use opless_kubernetes::object::split_api_version;
use opless_kubernetes::schema::{KindSchema, local_target};

use super::{Pack, PackKind, Renders};
use crate::template::TemplateFile;

impl Pack {
    /// Gives it the packs that its `uses` names, which have theirs already. It must not be compiled
    /// yet.
    pub fn link(&mut self, used: Vec<Arc<Pack>>) {
        self.used.retain(|pack| pack.is_for_charts());
        self.used.extend(used);
        self.compiled = Arc::default();
        let crosses =
            |entry: &Renders| self.expander_of(entry).is_some_and(|pack| pack.is_cross_cluster);
        self.is_cross_cluster |= self.renders.iter().any(crosses);
    }

    /// The used pack that expands an entry of `renders`, in some version.
    pub fn expander_of(&self, entry: &Renders) -> Option<&Arc<Pack>> {
        self.used.iter().find(|pack| pack.expands(&entry.api_version.text, &entry.kind.text))
    }

    /// The pack that expands an entry of `renders`: a used one, or else itself if the template
    /// `gives_own` kinds as inner resources.
    pub fn taker_of(&self, entry: &Renders, gives_own: bool) -> Option<&Pack> {
        let own = gives_own && self.expands(&entry.api_version.text, &entry.kind.text);
        self.expander_of(entry).map(|used| &**used).or(own.then_some(self))
    }

    /// The indexes of one of its kinds, and of that kind's version.
    pub fn serves(&self, api_version: &str, kind: &str) -> Option<(usize, usize)> {
        let (group, version) = split_api_version(api_version);
        let is_it =
            |own: &PackKind| own.group == group && own.kind == kind && !own.is_conditional();
        let mut kinds = self.kinds.iter().enumerate().filter(|(_, own)| is_it(own));
        kinds.find_map(|(index, own)| {
            Some((index, own.versions.iter().position(|own| own == version)?))
        })
    }

    /// The schema of a kind that a used pack expands.
    pub fn used_schema(
        &self,
        api_version: &str,
        kind: &str,
        sources: &Sources,
    ) -> Option<&Arc<KindSchema>> {
        self.used.iter().find_map(|pack| {
            let (kind, version) = pack.serves(api_version, kind)?;
            pack.compiled(sources).ok()?.kinds[kind].schemas.get(version)
        })
    }

    /// The pack and the file that `PACK:FILE` names. A longer route, as `app:base:x.j2`, goes
    /// through several packs.
    fn owner<'a, 'n>(&'a self, name: &'n str) -> Option<(&'a Pack, &'n str)> {
        let (pack, file) = name.split_once(':')?;
        let pack = self.used.iter().find(|used| used.name == pack)?;
        pack.owner(file).or(Some((pack, file.trim_start_matches("./"))))
    }

    /// Adds to `templates` those of used packs that they name, directly or through others.
    pub(super) fn add_used_templates(&self, templates: &mut Vec<TemplateFile>, sources: &Sources) {
        if self.used.is_empty() {
            return;
        }
        let mut done = 0;
        while let Some(file) = templates.get(done) {
            let names: Vec<String> =
                file.named_templates().map(|(_, name)| name.to_owned()).collect();
            for name in names {
                if templates.iter().all(|known| known.name != name) {
                    templates.extend(self.used_template(&name, sources));
                }
            }
            done += 1;
        }
    }

    /// The template that `PACK:FILE` names.
    fn used_template(&self, name: &str, sources: &Sources) -> Option<TemplateFile> {
        let (pack, file) = self.owner(name)?;
        let source =
            sources.add(pack.files.label(file), Role::Template, pack.files.text(file).ok()?);
        let mut template = TemplateFile::new(name, &source.text, source.start);
        template.prefix_names(&name[..=name.rfind(':')?]);
        Some(template)
    }

    /// `document` with a copy under `$defs` of each used pack's file that a `$ref` names, and each
    /// `$ref` made local.
    pub(super) fn with_used_schemas(
        &self,
        document: Node,
        sources: &Sources,
    ) -> Result<Node, Diagnostic> {
        let mut copier = Copier { pack: self, sources, copies: Vec::new() };
        let mut local = copier.localised(&document, "")?;
        if copier.copies.is_empty() {
            return Ok(document);
        }
        let copies = copier.copies.into_iter().map(|(name, _, copy)| Entry::new(name, copy));
        local.set(
            "$defs",
            Node::map(local["$defs"].entries().iter().cloned().chain(copies), document.origin),
        );
        Ok(local)
    }
}

struct Copier<'a> {
    pack: &'a Pack,
    sources: &'a Sources,
    /// By `PACK:FILE`: the file as written, and with local references.
    copies: Vec<(String, Node, Node)>,
}

impl Copier<'_> {
    /// `node` is part of the file `within`, which is empty for the pack's own.
    fn localised(&mut self, node: &Node, within: &str) -> Result<Node, Diagnostic> {
        if node.is_list() {
            let items: Result<Vec<_>, _> =
                node.items().iter().map(|item| self.localised(item, within)).collect();
            return Ok(Node::list(items?, node.origin));
        }
        let entries = node.entries().iter().map(|entry| {
            Ok(entry.with(if entry.key == "$ref" && entry.node.as_str().is_some() {
                self.reference(&entry.node, within)?
            } else {
                self.localised(&entry.node, within)?
            }))
        });
        let entries = entries.collect::<Result<Vec<_>, Diagnostic>>()?;
        Ok(if node.is_map() { Node::map(entries, node.origin) } else { node.clone() })
    }

    fn reference(&mut self, reference: &Node, within: &str) -> Result<Node, Diagnostic> {
        let (file, pointer) = reference.text().split_once('#').unwrap_or((reference.text(), ""));
        let name = match file {
            "" if !within.is_empty() => within.to_owned(),
            _ if file.contains(':') && !file.contains("://") => {
                format!("{}{file}", within.rfind(':').map_or("", |end| &within[..=end]))
            }
            _ => return Ok(reference.clone()),
        };
        let written = self.copy(&name, reference)?;
        if !file.is_empty() && local_target(&written, &format!("#{pointer}")).is_none() {
            return Err(Diagnostic::error(format!("{file} has nothing at {}", quote(pointer)))
                .at(reference.origin));
        }
        let key = name.replace('~', "~0").replace('/', "~1");
        Ok(Node::string(format!("#/$defs/{key}{pointer}"), reference.origin))
    }

    /// Copies the file `name`, and gives it as written.
    fn copy(&mut self, name: &str, reference: &Node) -> Result<Node, Diagnostic> {
        if let Some((_, written, _)) = self.copies.iter().find(|(known, ..)| known == name) {
            return Ok(written.clone());
        }
        let refuse = |message: String| Diagnostic::error(message).at(reference.origin);
        let own = name.split_once(':').filter(|(pack, _)| *pack == self.pack.name);
        let own = own.map(|(_, file)| (self.pack, file));
        let Some((pack, file)) = own.or_else(|| self.pack.owner(name)) else {
            let error = refuse(format!(
                "the `$ref` {} names no pack that this one uses",
                reference.quoted()
            ));
            return Err(error.hint("list the pack under `uses` in pack.yaml"));
        };
        if self.copies.len() == limits::NESTING {
            return Err(refuse(format!(
                "this schema refers to more than {} files",
                limits::NESTING
            )));
        }
        let text = pack.files.text(file).map_err(|_| {
            let near = suggest(
                file,
                pack.files.names.iter().map(String::as_str).filter(|other| *other != file),
            );
            refuse(format!("the pack `{}` has no schema {}", pack.name, quote(file))).hint(
                near.unwrap_or(
                    "a `$ref` reaches the schemas that a pack.yaml names, and all of a library's"
                        .into(),
                ),
            )
        })?;
        let source = self.sources.add(pack.files.label(file), Role::Pack, text);
        let written = yaml::read_one(&source.text, source.start)?;
        let index = self.copies.len();
        self.copies.push((name.to_owned(), written.clone(), Node::default()));
        self.copies[index].2 = self.localised(&written, name)?;
        Ok(written)
    }
}
