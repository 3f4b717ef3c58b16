//! Passwords in a live object. No schema marks one in what another program wrote, and a patch is
//! committed. So a value that looks like one is left out of both the report and the patches.

use opless_data::node::{Node, Step};
use opless_kubernetes::secrets;

use crate::drift::Difference;

/// How the name of a variable or a key with a password ends.
const ENDINGS: [&str; 11] = [
    "ACCESS_KEY",
    "API_KEY",
    "APIKEY",
    "_PASS",
    "PASSWD",
    "PASSWORD",
    "PRIVATE_KEY",
    "_PWD",
    "SECRET",
    "SECRET_KEY",
    "TOKEN",
];

/// `objects` are the two that `difference` is between.
pub fn may_show_a_password(difference: &Difference, objects: [&Node; 2]) -> bool {
    let is_such_a_place = match &difference.path.0[..] {
        [.., Step::Named { value: name, .. }, Step::Key(key)] if key == "value" => is_telling(name),
        [.., Step::Key(key)] if is_telling(key) => {
            [&difference.live, &difference.rendered].iter().any(|value| value.as_str().is_some())
        }
        [Step::Key(_), Step::Key(section), Step::Key(key)] if section == "annotations" => {
            objects.iter().any(|object| secrets::copies(object).any(|copy| copy.key == *key))
        }
        _ => false,
    };
    is_such_a_place || has_password(&difference.live) || has_password(&difference.rendered)
}

pub fn has_password(node: &Node) -> bool {
    let holds_one = |name: &str, value: &Node| is_telling(name) && !value.text().is_empty();
    holds_one(node["name"].text(), &node["value"])
        || node.entries().iter().any(|entry| holds_one(&entry.key, &entry.node))
        || is_address_with_password(node.text())
        || is_flag_with_password(node.text())
        || node.children().any(has_password)
}

/// `--NAME=PASSWORD`, unless a variable stands for the password.
fn is_flag_with_password(text: &str) -> bool {
    let flag = text.strip_prefix('-').and_then(|flag| flag.split_once('='));
    flag.is_some_and(|(name, value)| is_telling(name) && !value.starts_with('$'))
}

fn is_telling(name: &str) -> bool {
    let name = name.to_ascii_uppercase().replace('-', "_");
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// `SCHEME://USER:PASSWORD@HOST`, unless a variable stands for the password.
fn is_address_with_password(text: &str) -> bool {
    text.split("://").skip(1).any(|rest| {
        let authority = rest.split(['/', ' ', '\n']).next().unwrap_or_default();
        let login = authority.rsplit_once('@').and_then(|(login, _)| login.split_once(':'));
        login.is_some_and(|(_, password)| !password.starts_with('$'))
    })
}
