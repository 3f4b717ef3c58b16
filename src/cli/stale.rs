//! How `check` shows a file that is out of date: as a unified diff, with no secret in it.

use opless_data::passwords::HIDDEN;
use opless_data::source::Origin;
use opless_data::yaml;
use opless_engine::project::Project;
use opless_engine::render::past;
use opless_io::output::folder::Action;
use opless_io::writer::FileChange;
use similar::{ChangeTag, TextDiff};

pub fn unified(change: &FileChange, project: &Project) -> String {
    let name = change.path.as_str();
    let (old_name, new_name) = match change.action {
        Action::Create => ("/dev/null", name),
        Action::Update => (name, name),
        Action::Remove => (name, "/dev/null"),
    };
    let header = format!("--- {old_name}\n+++ {new_name}\n");
    let texts = [&change.old, &change.new];
    if name.contains("/secret_") || texts.iter().any(|text| text.contains("\nkind: Secret\n")) {
        return header + "(a Secret: its content is not shown)\n";
    }
    if texts.iter().any(|text| project.sources.passwords.is_in(text)) {
        return header + "(it holds a password: its content is not shown)\n";
    }
    let diff = TextDiff::from_lines(&change.old, &change.new);
    let old = yaml::read_one(&change.old, Origin::NONE).unwrap_or_default();
    if !past::may_hold_old_password(project, &old) {
        return diff.unified_diff().header(old_name, new_name).to_string();
    }
    let mut text = header;
    for hunk in diff.unified_diff().iter_hunks() {
        text += &format!("{}\n", hunk.header());
        for line in hunk.iter_changes() {
            let shown = if line.tag() == ChangeTag::Delete { HIDDEN } else { line.value() };
            text += &format!("{}{}\n", line.tag(), shown.trim_end_matches('\n'));
        }
    }
    text
}
