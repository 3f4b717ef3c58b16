//! A report as text, as Markdown and as JSON.
//!
//! Text and Markdown share their lines. In Markdown all that comes from a manifest stands inside a
//! code fence which it cannot close, so it can neither mention anyone nor add a link or markup.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::count;
use opless_data::node::Node;
use opless_data::yaml;
use opless_engine::project::units::in_unit;
use serde_json::{Value as Json, json};
use similar::{ChangeTag, TextDiff};

use super::effect::Effect;
use super::fields::ChangedField;
use super::{Change, DiffReport, Object};

/// Objects, and clusters of one object, that are named above a change which they share.
const NAMED: usize = 10;
/// Bytes of lines in a Markdown report, and in one line of it. A GitHub comment takes 65,536
/// characters.
const MARKDOWN_BYTES: usize = 56_000;
const MARKDOWN_LINE_BYTES: usize = 500;

pub fn text(report: &DiffReport, colour: bool) -> String {
    let mut text = String::new();
    for section in [report.move_lines(), removed(report), changed(report), added(report, true)]
        .iter()
        .filter(|lines| !lines.is_empty())
    {
        for line in section {
            let code = [('-', 31), ('+', 32), ('!', 33)]
                .into_iter()
                .find(|(sign, _)| colour && line.starts_with(*sign));
            text += &code.map_or_else(
                || visible(line),
                |(_, code)| format!("\x1b[{code}m{}\x1b[0m", visible(line)),
            );
            text.push('\n');
        }
        text.push('\n');
    }
    text + &summary(report) + "\n"
}

pub fn markdown(report: &DiffReport) -> String {
    let waits = report.waits.iter().map(|wait| format!("  {wait}")).collect();
    let whole = added(report, true);
    let is_short = whole.iter().map(String::len).sum::<usize>() < MARKDOWN_BYTES / 4;
    let sections = [
        (if report.chart_moves.is_empty() { "Packs" } else { "Versions" }, report.move_lines()),
        ("Removed", removed(report)),
        ("Changed", changed(report)),
        ("Added", if is_short { whole } else { added(report, false) }),
        ("Waiting, so changes to these may not show yet", waits),
    ];
    let mut text = format!("### opless diff\n\n**{}**\n", summary(report));
    let mut room = MARKDOWN_BYTES;
    for (title, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
        let mut fits = |line: &String| {
            room = room.saturating_sub(line.len());
            room > 0
        };
        let shown: Vec<String> =
            lines.iter().map(|line| cut(&visible(line)) + "\n").take_while(&mut fits).collect();
        text += &format!("\n#### {title}\n");
        if !shown.is_empty() {
            let body = shown.concat();
            let fence =
                "`".repeat(body.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
            text += &format!("\n{fence}diff\n{body}{fence}\n");
        }
        if shown.len() < lines.len() {
            text += &format!(
                "\n{} did not fit; run `opless diff`.\n",
                count(lines.len() - shown.len(), "more line")
            );
        }
    }
    text
}

pub fn json(report: &DiffReport) -> Json {
    let field = |field: &ChangedField| {
        let mut entry = json!({
            "path": field.path.to_string(),
            "order": field.is_order,
            "restartsPods": field.effect == Some(Effect::RestartsPods),
            "immutable": matches!(field.effect, Some(Effect::Immutable | Effect::MadeAnew)),
        });
        for (key, value) in [("old", &field.old), ("new", &field.new)] {
            value.iter().for_each(|value| entry[key] = value.to_json());
        }
        entry
    };
    let object = |object: &Object| {
        let id = &object.id;
        let mut entry = json!({
            "action": object.action(),
            "cluster": object.cluster.as_str(),
            "group": id.group.as_str(),
            "kind": id.kind.as_str(),
            "namespace": id.namespace.as_str(),
            "name": id.name.as_str(),
            "restartsPods": object.has(Effect::RestartsPods),
            "immutable": object.has(Effect::Immutable) || object.has(Effect::MadeAnew),
        });
        if !object.unit.is_empty() {
            entry["unit"] = object.unit.as_str().into();
        }
        match &object.change {
            Change::Removed(reason) => entry["reason"] = reason.as_str().into(),
            Change::Changed(fields) => entry["fields"] = fields.iter().map(field).collect(),
            Change::Added(manifest) => entry["manifest"] = manifest.to_json(),
        }
        entry
    };
    let mut all = json!({
        "objects": report.objects.iter().map(object).collect::<Json>(),
        "waits": report.waits,
    });
    if !report.moves.is_empty() {
        let moves = report.moves.iter().map(|((pack, unit, old, new), clusters)| {
            let clusters: Vec<&str> = clusters.iter().map(|cluster| cluster.as_str()).collect();
            let mut entry =
                json!({"name": pack.as_str(), "old": old, "new": new, "clusters": clusters});
            if !unit.is_empty() {
                entry["unit"] = unit.as_str().into();
            }
            entry
        });
        all["packs"] = moves.collect();
    }
    if !report.chart_moves.is_empty() {
        all["charts"] = report.charts_as_json();
    }
    all
}

impl Object {
    fn action(&self) -> &'static str {
        match self.change {
            Change::Removed(_) => "removed",
            Change::Changed(_) => "changed",
            Change::Added(_) => "added",
        }
    }
}

/// A line for each of `objects`. In a fleet, namesakes have one line, with their clusters.
fn titles<'a>(report: &DiffReport, objects: impl IntoIterator<Item = &'a Object>) -> Vec<String> {
    let title = |same: &Vec<&Object>| {
        let names = same
            .iter()
            .take(NAMED)
            .map(|object| object.cluster.as_str())
            .collect::<Vec<_>>()
            .join(", ");
        let clusters = match report.fleet {
            Some(all) if all == same.len() => format!(" in all {all} clusters"),
            Some(_) if same.len() > NAMED => {
                format!(" in {names} and {}", count(same.len() - NAMED, "more cluster"))
            }
            None if !report.has_several_clusters => String::new(),
            _ => format!(" in {names}"),
        };
        format!("{} {}{}{clusters}", same[0].action(), same[0].id, in_unit(&same[0].unit))
    };
    alike(report, objects, |_| String::new()).iter().map(title).collect()
}

/// In a fleet, namesakes with the same `content` stand together. Otherwise each object stands
/// alone.
fn alike<'a>(
    report: &DiffReport,
    objects: impl IntoIterator<Item = &'a Object>,
    content: impl Fn(&Object) -> String,
) -> Vec<Vec<&'a Object>> {
    if report.fleet.is_none() {
        return objects.into_iter().map(|object| vec![object]).collect();
    }
    let mut groups = BTreeMap::<_, Vec<&Object>>::new();
    objects.into_iter().for_each(|object| {
        groups.entry((&object.id, &object.unit, content(object))).or_default().push(object)
    });
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|same| (&same[0].id, &same[0].cluster));
    groups
}

fn summary(report: &DiffReport) -> String {
    if report.objects.is_empty() {
        return "no manifest changes".to_owned();
    }
    let number = |action| report.objects.iter().filter(|object| object.action() == action).count();
    let mut text = ["removed", "changed", "added"]
        .map(|action| format!("{} {action}", number(action)))
        .join(", ");
    if let Some(all) = report.fleet {
        let reached: BTreeSet<_> = report.objects.iter().map(|object| &object.cluster).collect();
        text += &format!(" in {} of {all} clusters", reached.len());
    }
    for (effect, what) in [
        (Effect::Immutable, "an immutable field changes"),
        (Effect::MadeAnew, "a change needs a new object"),
        (Effect::RestartsPods, "pods restart"),
    ] {
        if let number @ 1.. = report.objects.iter().filter(|object| object.has(effect)).count() {
            text += &format!("; {what} in {}", count(number, "object"));
        }
    }
    text
}

fn removed(report: &DiffReport) -> Vec<String> {
    listed(report, "removed", '-', |change| match change {
        Change::Removed(reason) => vec![format!("    since {reason}")],
        _ => Vec::new(),
    })
}

fn added(report: &DiffReport, with_content: bool) -> Vec<String> {
    listed(report, "added", '+', |change| match change {
        Change::Added(manifest) if with_content => signed('+', manifest),
        _ => Vec::new(),
    })
}

/// The objects that have `action`, each above its `body`.
fn listed(
    report: &DiffReport,
    action: &str,
    sign: char,
    body: impl Fn(&Change) -> Vec<String>,
) -> Vec<String> {
    let objects = report.objects.iter().filter(|object| object.action() == action);
    let mut lines = Vec::new();
    for same in alike(report, objects, |object| body(&object.change).join("\n")) {
        lines.extend(
            titles(report, same.iter().copied()).iter().map(|title| format!("{sign} {title}")),
        );
        lines.extend(body(&same[0].change));
    }
    lines
}

/// Each change once, under the objects that have it; changes that the same objects have stand
/// together. The gravest come first.
fn changed(report: &DiffReport) -> Vec<String> {
    let mut holders = BTreeMap::<Vec<String>, (Vec<usize>, usize, Option<Effect>)>::new();
    for (index, object) in report.objects.iter().enumerate() {
        for (position, field) in object.fields().iter().enumerate().filter(|(_, it)| !it.is_folded)
        {
            holders
                .entry(field_lines(field))
                .or_insert((Vec::new(), position, field.effect))
                .0
                .push(index);
        }
    }
    let mut groups = BTreeMap::<Vec<usize>, Vec<_>>::new();
    for (lines, (mut objects, position, effect)) in holders {
        objects.dedup();
        groups.entry(objects).or_default().push((position, effect, lines));
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_cached_key(|(_, fields)| {
        fields.iter().map(|(_, effect, _)| (effect.is_none(), *effect)).min()
    });

    let mut lines = Vec::new();
    for (objects, mut fields) in groups {
        lines.extend((!lines.is_empty()).then(String::new));
        let titles = titles(report, objects.iter().map(|index| &report.objects[*index]));
        lines.extend(titles.iter().take(NAMED).map(|title| format!("! {title}")));
        lines.extend(
            (titles.len() > NAMED).then(|| format!("! and {} more, alike", titles.len() - NAMED)),
        );
        fields.sort();
        lines.extend(fields.into_iter().flat_map(|(.., lines)| lines));
    }
    lines
}

fn field_lines(field: &ChangedField) -> Vec<String> {
    let mark = match field.effect {
        Some(Effect::Immutable) => "  (IMMUTABLE: the update will be refused)",
        Some(Effect::MadeAnew) => "  (immutable: the sync deletes the object and makes it again)",
        Some(Effect::RestartsPods) => "  (restarts pods)",
        None => "",
    };
    let mut lines = vec![format!(
        "    {}{}{mark}",
        if field.is_order { "the order of " } else { "" },
        field.path
    )];
    let [old, new] = [&field.old, &field.new].map(|value| value.as_ref().map_or("", Node::text));
    if old.trim_end().contains('\n') && new.trim_end().contains('\n') {
        lines.extend(hunks(old, new));
    } else {
        lines.extend(field.old.iter().flat_map(|old| signed('-', old)));
        lines.extend(field.new.iter().flat_map(|new| signed('+', new)));
    }
    lines
}

fn signed(sign: char, value: &Node) -> Vec<String> {
    yaml::to_string(value).lines().map(|line| format!("{sign}     {line}")).collect()
}

/// The lines in which two texts differ, such as those of a file in a ConfigMap, with two lines
/// around them.
fn hunks(old: &str, new: &str) -> Vec<String> {
    let diff = TextDiff::from_lines(old, new);
    let mut lines = Vec::new();
    for hunk in diff.grouped_ops(2) {
        lines.extend((!lines.is_empty()).then(|| "      …".to_owned()));
        for change in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let sign = match change.tag() {
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
                ChangeTag::Equal => ' ',
            };
            let end = if change.missing_newline() && sign != ' ' {
                "  (no newline at the end)"
            } else {
                ""
            };
            lines.push(format!("{sign}     {}{end}", change.value().trim_end_matches('\n')));
        }
    }
    lines
}

/// With escapes for whatever would break a line, steer a terminal or reverse the direction of text.
fn visible(line: &str) -> String {
    let is_hidden = |c: char| {
        (c.is_control() && c != '\t')
            || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
    };
    let mut text = String::with_capacity(line.len());
    line.chars()
        .for_each(|c| if is_hidden(c) { text.extend(c.escape_default()) } else { text.push(c) });
    text
}

fn cut(line: &str) -> String {
    let kept = &line[..line.floor_char_boundary(MARKDOWN_LINE_BYTES)];
    if kept.len() < line.len() { format!("{kept}…") } else { line.to_owned() }
}
