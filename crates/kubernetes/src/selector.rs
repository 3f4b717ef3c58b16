//! A label selector as kubectl takes it: `env=prod,region in (eu,uk),!legacy`.

use std::fmt;

use opless_data::diagnostic::{Diagnostic, quote};
use opless_data::node::Node;
use opless_data::source::Origin;
use smol_str::SmolStr;

#[derive(Clone, Debug)]
pub struct Selector {
    text: SmolStr,
    requirements: Vec<Requirement>,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
struct Requirement {
    key: SmolStr,
    /// The label has one of these values; or any value, if there are none.
    values: Vec<SmolStr>,
    is_negated: bool,
}

impl Selector {
    pub fn parse(text: &str, origin: Origin) -> Result<Selector, Diagnostic> {
        let mut depth = 0;
        let is_separator = |c: char| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ',' && depth == 0
        };
        let requirement = |part: &str| {
            Requirement::parse(part.trim()).ok_or_else(|| {
                let error = Diagnostic::error(format!("{} is not a label selector", quote(text)))
                    .at(origin);
                error.hint(
                    "write `key`, `!key`, `key=value`, `key!=value`, `key in (a,b)` or `key \
                     notin (a,b)`, with commas between",
                )
            })
        };
        let requirements = text.split(is_separator).map(requirement).collect::<Result<_, _>>()?;
        Ok(Selector { text: text.into(), requirements, origin })
    }

    pub fn of(written: &Node) -> Result<Selector, Diagnostic> {
        Selector::parse(written.text(), written.origin)
    }

    /// Each label's key that it names, with the values that it names for that key.
    pub fn names(&self) -> impl Iterator<Item = (&str, &[SmolStr])> {
        self.requirements.iter().map(|it| (it.key.as_str(), it.values.as_slice()))
    }

    pub fn picks(&self, labels: &Node) -> bool {
        self.requirements.iter().all(|Requirement { key, values, is_negated }| {
            let value = labels.get(key).map(Node::text);
            value.is_some_and(|value| values.is_empty() || values.iter().any(|it| it == value))
                != *is_negated
        })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Requirement {
    fn parse(text: &str) -> Option<Requirement> {
        let (key, values, is_negated) = if let Some((head, list)) = text.split_once('(') {
            let (key, operator) = head.trim_end().rsplit_once(char::is_whitespace)?;
            let values =
                list.strip_suffix(')').filter(|list| !list.trim().is_empty())?.split(',').collect();
            (key, values, Some(operator).filter(|it| ["in", "notin"].contains(it))? == "notin")
        } else if let Some((key, value)) = text.split_once("!=") {
            (key, vec![value], true)
        } else if let Some((key, value)) = text.split_once("==").or_else(|| text.split_once('=')) {
            (key, vec![value], false)
        } else {
            text.strip_prefix('!').map_or((text, Vec::new(), false), |key| (key, Vec::new(), true))
        };
        let values: Vec<SmolStr> = values.into_iter().map(|value| value.trim().into()).collect();
        (is_label_key(key.trim()) && values.iter().all(|value| is_label_value(value)))
            .then(|| Requirement { key: key.trim().into(), values, is_negated })
    }
}

pub fn is_label_key(key: &str) -> bool {
    key.splitn(2, '/').all(|part| !part.is_empty() && is_label_value(part))
}

/// Of any length, since a cluster's name is one.
pub fn is_label_value(value: &str) -> bool {
    value.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        && !value.starts_with(['-', '_', '.'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_picks_as_kubernetes_does() {
        let labels = opless_data::yaml::testing::node("{env: prod, pci: '', a.example/b: c}");
        let picks =
            |text| Selector::parse(text, Origin::NONE).ok().map(|selector| selector.picks(&labels));
        for text in [
            "env=prod",
            "env == prod",
            "pci,env in (dev, prod)",
            "!zone",
            "zone!=a",
            "zone notin (a)",
            "pci=",
            "a.example/b",
        ] {
            assert_eq!(picks(text), Some(true), "{text}");
        }
        for text in ["env=dev", "zone", "!pci", "env!=prod", "env notin (prod)", "pci,zone in (a)"]
        {
            assert_eq!(picks(text), Some(false), "{text}");
        }
        for text in [
            "",
            "env=prod,",
            "env: prod",
            "env in prod",
            "env in (a",
            "env in ()",
            "env=a|b",
            "=a",
            "env is (a)",
            "!env=a",
        ] {
            assert_eq!(picks(text), None, "{text}");
        }
    }
}
