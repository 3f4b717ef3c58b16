//! Places a run's values in its skeleton, drops what came out empty, and merges overlays.

use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Object, ObjectRepr, ValueKind};
use opless_data::diagnostic::{Diagnostic, Fault, quote};
use opless_data::limits;
use opless_data::node::{self, Entry, Map, Node};
use opless_data::source::Origin;
use opless_kubernetes::merge::merge;
use smol_str::{SmolStr, SmolStrBuilder};

use super::empty_selectors::{self, Suspect};
use super::skeleton::{HoleSite, ListPart, MapPart, Skeleton, Span, YamlPart};
use super::stop::{Stop, UNSET_HINT};
use super::trail::{Trail, TrailStep};
use super::{Host, value};

/// A skeleton and the values of one run.
pub struct Draft {
    pub skeleton: Arc<Skeleton>,
    pub holes: Vec<Value>,
}

impl std::fmt::Debug for Draft {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a fragment with `$overlay`")
    }
}

/// A fragment with an `$overlay` outside any manifest stays a draft until it is placed, since only
/// then is its type known.
impl Object for Draft {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, _: &Value) -> Option<Value> {
        let hint = "insert it as it is, or merge with `| overlay(patch, \
             \"io.k8s.api.core.v1.Container\")`";
        Some(
            super::stop::refuse_with(
                "a fragment with `$overlay` cannot be read, since it is merged only when it \
                 is placed",
                hint,
            )
            .into(),
        )
    }
}

pub enum Filled {
    Node(Node),
    /// By `optional`, which the author chose.
    Dropped,
    /// By conditions, loops, or all its contents being dropped.
    Emptied,
}

pub struct Filler<'a> {
    host: &'a dyn Host,
    budget: usize,
    /// The entries of the maps being filled, innermost last.
    entries: Vec<Entry>,
    /// What merging overlays found.
    pub faults: Vec<Fault>,
    /// Whether an overlay was met outside any manifest.
    pub met_untyped_overlay: bool,
    /// What came out empty outside any manifest.
    pub suspects: Vec<Suspect>,
}

impl<'a> Filler<'a> {
    pub fn new(host: &'a dyn Host) -> Filler<'a> {
        Filler {
            host,
            budget: limits::RUN_WEIGHT,
            entries: Vec::with_capacity(24),
            faults: Vec::new(),
            met_untyped_overlay: false,
            suspects: Vec::new(),
        }
    }

    /// The weight of the values placed so far.
    pub fn spent(&self) -> usize {
        limits::RUN_WEIGHT - self.budget
    }

    /// Takes `weight` from what the run may still place.
    #[inline(always)]
    fn spend(&mut self, weight: usize, origin: Origin) -> Result<(), Diagnostic> {
        self.budget =
            self.budget.checked_sub(weight).ok_or_else(|| value::too_large().at(origin))?;
        Ok(())
    }

    /// The draft's documents, less those that came out empty.
    pub fn documents(&mut self, draft: &Draft) -> Result<Vec<Node>, Stop> {
        let mut documents = Vec::with_capacity(1);
        for part in &draft.skeleton.documents {
            if let Filled::Node(node) = self.part(draft, part, &Trail::default())? {
                documents.push(node);
            }
        }
        Ok(documents)
    }

    #[inline(always)]
    fn part(&mut self, draft: &Draft, part: &YamlPart, trail: &Trail) -> Result<Filled, Stop> {
        match part {
            YamlPart::Fixed(node) => Ok(Filled::Node(node.clone())),
            YamlPart::Nothing => Ok(Filled::Emptied),
            YamlPart::Hole(hole) => {
                self.value(&draft.holes[*hole], &draft.skeleton.holes[*hole], trail)
            }
            YamlPart::Text(spans, origin) => {
                Ok(Filled::Node(Node::string(self.text(draft, spans)?, *origin)))
            }
            YamlPart::Map(map) => self.map(draft, map, trail),
            YamlPart::List(list) => self.list(draft, list, trail),
        }
    }

    #[inline(never)]
    fn list(&mut self, draft: &Draft, list: &ListPart, trail: &Trail) -> Result<Filled, Stop> {
        let mut items = Vec::with_capacity(list.items.len());
        for item in &list.items {
            if let Filled::Node(node) =
                self.part(draft, item, &trail.then(TrailStep::Item(items.len())))?
            {
                items.push(node);
            }
        }
        Ok(if items.is_empty() && !list.flow {
            Filled::Emptied
        } else {
            Filled::Node(Node::list(items, list.origin))
        })
    }

    fn value(&mut self, value: &Value, site: &HoleSite, trail: &Trail) -> Result<Filled, Stop> {
        let depth = limits::NESTING
            .checked_sub(trail.depth)
            .ok_or_else(|| value::too_large().at(site.origin))?;
        match value.kind() {
            ValueKind::Undefined => {
                let hint = format!("drop the key with `| optional`, {UNSET_HINT}");
                Err(Diagnostic::error(format!("{} is not set", quote(&site.expression)))
                    .at(site.origin)
                    .hint(hint)
                    .into())
            }
            ValueKind::Plain if value::is_dropped(value) => Ok(Filled::Dropped),
            ValueKind::Plain if let Some(draft) = value.downcast_object_ref::<Draft>() => {
                self.spend(1024, site.origin)?;
                self.part(
                    draft,
                    draft.skeleton.documents.first().unwrap_or(&YamlPart::Nothing),
                    &trail.then(TrailStep::Root),
                )
            }
            // A list that the template built may hold drafts.
            ValueKind::Seq | ValueKind::Iterable
                if !value::is_tree(value)
                    && let Ok(values) = value.try_iter() =>
            {
                let mut items = Vec::new();
                for item in values {
                    self.spend(32, site.origin)?;
                    if let Filled::Node(node) =
                        self.value(&item, site, &trail.then(TrailStep::Item(items.len())))?
                    {
                        items.push(node);
                    }
                }
                Ok(Filled::Node(Node::list(items, site.origin)))
            }
            _ => value::convert(value, site.origin, &mut self.budget, depth).map(Filled::Node),
        }
    }

    #[inline(never)]
    fn text(&mut self, draft: &Draft, spans: &[Span]) -> Result<SmolStr, Stop> {
        let mut text = SmolStrBuilder::new();
        let mut length = 0;
        for span in spans {
            match span {
                Span::Literal(literal) => text.push_str(literal),
                Span::Hole(hole) => {
                    let value = &draft.holes[*hole];
                    let site = &draft.skeleton.holes[*hole];
                    let Some(piece) = value::scalar_text(value) else {
                        return Err(not_text(value, site).into());
                    };
                    length += piece.len();
                    value::within_string_limit(length).map_err(|error| error.at(site.origin))?;
                    self.spend(piece.len(), site.origin)?;
                    text.push_str(&piece);
                }
            }
        }
        Ok(text.finish())
    }

    fn map(&mut self, draft: &Draft, map: &MapPart, trail: &Trail) -> Result<Filled, Stop> {
        let mut spread = Vec::new();
        for (origin, part) in &map.spreads {
            spread.extend(
                self.maps(draft, part, *origin, trail, "<<")?
                    .iter()
                    .flat_map(Node::entries)
                    .cloned(),
            );
        }
        let may_be_object = map.has_kind || !spread.is_empty();
        let identity =
            if may_be_object { self.identity(draft, map, &spread, trail)? } else { None };
        let as_object = identity.as_ref().map(|(api_version, kind)| {
            trail.then(TrailStep::Object(api_version.text(), kind.text()))
        });
        let trail = as_object.as_ref().unwrap_or(trail);

        let start = self.entries.len();
        let earlier_suspects = self.suspects.len();
        for (key, origin, part) in &map.entries {
            match part {
                YamlPart::Fixed(node) => self.entries.push(Entry {
                    key: key.clone(),
                    origin: *origin,
                    node: node.clone(),
                }),
                _ => self.entry(draft, map, key, *origin, part, trail)?,
            }
        }
        for (key, origin, part) in &map.computed {
            let YamlPart::Text(spans, _) = key else { continue };
            let key = self.text(draft, spans)?;
            self.entry(draft, map, &key, *origin, part, trail)?;
        }
        if !map.computed.is_empty() {
            sort_distinct(&mut self.entries[start..])?;
        }
        let own = self.entries.drain(start..);
        let entries = if spread.is_empty() {
            Map::from_sorted(own)
        } else {
            spread.into_iter().chain(own).collect()
        };
        let mut node = Node::new(node::Value::Map(entries), map.origin);
        if self.suspects.len() > earlier_suspects {
            self.note_holder(earlier_suspects, &node)?;
        }
        if !map.overlays.is_empty() {
            node = self.overlaid(node, draft, map, trail)?;
        }
        Ok(if node.is_empty() && !map.flow { Filled::Emptied } else { Filled::Node(node) })
    }

    /// Tells the suspects from the number `first` on, which have no map yet, that they are in
    /// `holder`.
    #[cold]
    fn note_holder(&mut self, first: usize, holder: &Node) -> Result<(), Diagnostic> {
        for suspect in self.suspects[first..].iter_mut().filter(|suspect| suspect.holder.is_null())
        {
            // An empty map could not be recognised in the manifest later, so it is refused now.
            if holder.is_empty() {
                return Err(suspect.error());
            }
            suspect.holder = holder.clone();
        }
        Ok(())
    }

    /// `node` with each `$overlay` of `map` merged over it.
    fn overlaid(
        &mut self,
        mut node: Node,
        draft: &Draft,
        map: &MapPart,
        trail: &Trail,
    ) -> Result<Node, Stop> {
        self.met_untyped_overlay |= trail.kind().is_none();
        for (origin, part) in &map.overlays {
            for overlay in self.maps(draft, part, *origin, trail, "$overlay")? {
                let (ty, path) = trail.type_and_path(self.host);
                node = merge(&node, &overlay, ty.as_deref(), path, &mut self.faults);
            }
        }
        Ok(node)
    }

    /// The `apiVersion` and `kind` of a map that is a whole object.
    #[inline(never)]
    fn identity(
        &mut self,
        draft: &Draft,
        map: &MapPart,
        spread: &[Entry],
        trail: &Trail,
    ) -> Result<Option<(Node, Node)>, Stop> {
        let spread = |key: &str| spread.iter().rfind(|entry| entry.key == key);
        let own = |key: &str| map.entries.iter().find(|(known, ..)| known == key);
        let [api_version, kind] = ["apiVersion", "kind"].map(|key| (own(key), spread(key)));
        let is_there = |(own, spread): (Option<_>, Option<_>)| own.is_some() || spread.is_some();
        let is_object = trail.depth == 0 || is_there((own("metadata"), spread("metadata")));
        if !is_there(api_version) || !is_there(kind) || !is_object {
            return Ok(None);
        }
        let mut field = |(own, spread): (Option<&(_, _, YamlPart)>, Option<&Entry>)| match own
            .map(|(.., part)| self.part(draft, part, trail))
            .transpose()?
        {
            Some(Filled::Node(node)) => Ok::<_, Stop>(Some(node)),
            _ => Ok(spread.map(|entry| entry.node.clone())),
        };
        Ok(field(api_version)?.zip(field(kind)?))
    }

    #[inline(always)]
    fn entry(
        &mut self,
        draft: &Draft,
        map: &MapPart,
        key: &SmolStr,
        origin: Origin,
        part: &YamlPart,
        trail: &Trail,
    ) -> Result<(), Stop> {
        let filled = self.part(draft, part, &trail.then(TrailStep::Key(key)))?;
        let is_harmless =
            matches!(&filled, Filled::Node(node) if !empty_selectors::may_be_suspect(node));
        if !is_harmless && empty_selectors::is_suspect(key, part, &filled, map, trail.kind()) {
            self.suspect(key, origin, &filled, trail)?;
        }
        if let Filled::Node(node) = filled {
            self.entries.push(Entry { key: key.clone(), origin, node });
        }
        Ok(())
    }

    /// Refuses a key that came out empty where that means everything. Outside a manifest, it is
    /// judged later.
    #[cold]
    fn suspect(
        &mut self,
        key: &SmolStr,
        origin: Origin,
        filled: &Filled,
        trail: &Trail,
    ) -> Result<(), Stop> {
        let value = if let Filled::Node(node) = filled { Some(node.clone()) } else { None };
        let suspect = Suspect { key: key.clone(), origin, value, holder: Node::default() };
        match trail.kind() {
            None => self.suspects.push(suspect),
            Some(kind)
                if empty_selectors::selects_everything(
                    key,
                    trail.type_and_path(self.host).0.as_deref(),
                    kind,
                ) =>
            {
                return Err(suspect.error().into());
            }
            Some(_) => {}
        }
        Ok(())
    }

    /// The value of `<<` or `$overlay`: a map, a list of maps, or nothing.
    #[inline(never)]
    fn maps(
        &mut self,
        draft: &Draft,
        part: &YamlPart,
        origin: Origin,
        trail: &Trail,
        key: &str,
    ) -> Result<Vec<Node>, Stop> {
        let is_unset = |part: &YamlPart| {
            key == "$overlay"
                && matches!(part, YamlPart::Hole(hole) if draft.holes[*hole].is_undefined())
        };
        let parts = if let YamlPart::List(list) = part {
            &list.items[..]
        } else {
            std::slice::from_ref(part)
        };
        let mut maps = Vec::new();
        for part in parts.iter().filter(|part| !is_unset(part)) {
            match self.part(draft, part, trail)? {
                Filled::Node(node) if node.is_list() => maps.extend(node.items().iter().cloned()),
                Filled::Node(node) => maps.push(node),
                Filled::Dropped | Filled::Emptied => {}
            }
        }
        maps.retain(|map| !map.is_null());
        match maps.iter().find(|map| !map.is_map()) {
            Some(other) => Err(Diagnostic::error(format!(
                "`{key}` takes a map or a list of maps, not {}",
                other.type_name()
            ))
            .at(origin)
            .into()),
            None => Ok(maps),
        }
    }
}

fn sort_distinct(entries: &mut [Entry]) -> Result<(), Diagnostic> {
    entries.sort_by(|a, b| a.key.cmp(&b.key));
    let Some([first, again]) = entries.array_windows().find(|[a, b]| a.key == b.key) else {
        return Ok(());
    };
    let error = Diagnostic::error(format!("the key {} comes out twice", quote(&again.key)));
    Err(error.at(again.origin).labelled(first.origin, "and here"))
}

fn not_text(value: &Value, site: &HoleSite) -> Diagnostic {
    let error = Diagnostic::error(format!(
        "{} is {}, and cannot be part of a string",
        quote(&site.expression),
        value::describe(value)
    ))
    .at(site.origin);
    match value.kind() {
        _ if value::is_dropped(value) => {
            error.hint("`optional` drops a key only if it is the key's whole value, without quotes")
        }
        ValueKind::Undefined | ValueKind::None => error.hint(UNSET_HINT),
        _ => error.hint(
            "write `key: {{ x }}`, without quotes, to insert it whole; `| join(\",\")`, `| \
             json_text` and `| yaml_text` give text",
        ),
    }
}
