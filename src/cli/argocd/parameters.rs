//! An Argo CD Application's plugin parameters. One that is misspelt or malformed is an error:
//! ignored, it could send a cluster the wrong manifests.

use std::collections::{BTreeMap, BTreeSet};

use opless_data::diagnostic::{Diagnostic, nearest, quote, suggest};
use opless_io::request::{Purpose, Request};
use serde::Deserialize;
use serde_json::{Value as Json, json};

pub const VARIABLE: &str = "ARGOCD_APP_PARAMETERS";

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Text,
    /// `"true"` or `"false"`, with its default.
    Switch(bool),
    List,
    Map,
}

/// Each parameter's name, shape and description. All but the last are flags of `render`.
const KNOWN: [(&str, Shape, &str); 11] = [
    (
        "cluster",
        Shape::Text,
        "The cluster whose manifests this Application syncs, by name or alias.",
    ),
    ("unit", Shape::Text, "The unit of that cluster whose manifests it syncs."),
    (
        "observed",
        Shape::List,
        "Snapshots, each as PATH or CLUSTER=PATH, in place of the project's.",
    ),
    ("packs", Shape::List, "Packs, each a folder or builtin:NAME, in place of the project's."),
    ("set", Shape::Map, "Values of packs, by PACK.KEY."),
    ("image", Shape::List, "Images, each as NAME:TAG, over the project's pins."),
    ("namespace", Shape::Text, "The namespace of resources that state none."),
    ("preview", Shape::Text, "Print a copy into this namespace, which the project does not use."),
    ("strict", Shape::Switch(false), "Make every warning an error. A wait is none."),
    ("allow-empty", Shape::Switch(false), "Go on even if there are no manifests at all."),
    (
        "show-waits",
        Shape::Switch(true),
        "With false, leave out the ConfigMap that says what waits.",
    ),
];

pub struct PluginParameters {
    pub request: Request,
    pub show_waits: bool,
}

/// As Argo CD sends it: with any of the three values, or none.
#[derive(Deserialize)]
struct Given {
    #[serde(default)]
    name: String,
    string: Option<String>,
    array: Option<Vec<String>>,
    map: Option<BTreeMap<String, String>>,
}

impl PluginParameters {
    /// Reads the text of [`VARIABLE`], which is empty if it is unset, and the entries of
    /// `plugin.env`.
    pub fn parse(
        text: &str,
        variables: &BTreeMap<String, String>,
    ) -> Result<PluginParameters, Diagnostic> {
        let given: Option<Vec<Given>> =
            serde_json::from_str(if text.is_empty() { "null" } else { text }).map_err(|error| {
                Diagnostic::error(format!("{VARIABLE} is not a list of parameters: {error}"))
            })?;
        let mut all = given.unwrap_or_default();
        let mut seen = BTreeSet::new();
        if let Some(repeated) = all.iter().find(|given| !seen.insert(&given.name)) {
            return Err(repeated.error("is given twice"));
        }
        for variable in variables.iter().filter_map(|(name, value)| Given::of_variable(name, value))
        {
            match all.iter_mut().find(|given| given.name == variable.name) {
                Some(given) => given.add(variable)?,
                None => all.push(variable),
            }
        }
        let mut parameters = PluginParameters {
            request: Request { purpose: Purpose::Plugin, ..Request::default() },
            show_waits: true,
        };
        all.into_iter().try_for_each(|given| parameters.take(given))?;
        Ok(parameters)
    }

    fn take(&mut self, given: Given) -> Result<(), Diagnostic> {
        let Some((name, shape, _)) = KNOWN.into_iter().find(|(name, ..)| *name == given.name)
        else {
            let hint = suggest(&given.name, KNOWN.map(|(name, ..)| name));
            return Err(given
                .error("does not exist")
                .hint(hint.unwrap_or("remove it from the Application".into())));
        };
        let string = given.string.clone().filter(|text| !text.is_empty());
        let array = given.array.clone().unwrap_or_default();
        let map = given.map.clone().unwrap_or_default();
        let (fits, wanted) = match shape {
            Shape::Text | Shape::Switch(_) => (array.is_empty() && map.is_empty(), "string"),
            Shape::List => (map.is_empty(), "array"),
            Shape::Map => (string.is_none() && array.is_empty(), "map"),
        };
        if !fits {
            return Err(given.error(&format!("takes its value under `{wanted}`")));
        }
        let switch = || match string.as_deref() {
            None => Ok(shape == Shape::Switch(true)),
            Some(text) => text
                .parse()
                .map_err(|_| given.error(&format!("is {}, not true or false", quote(text)))),
        };
        let list = || string.iter().chain(&array).cloned().collect();
        let Request { overrides, options, .. } = &mut self.request;
        match name {
            // An ApplicationSet gives "" for a key that its generator lacks, and the default
            // cluster is then wrong.
            "cluster" if string.is_none() => {
                return Err(given.error("is empty").hint("name a cluster, or remove it"));
            }
            "unit" if given.string.as_deref() == Some("") => {
                return Err(given.error("is empty").hint("name a unit, or remove it"));
            }
            "unit" => options.unit = string.map(Into::into),
            "cluster" => options.cluster = string.map(Into::into),
            "namespace" => overrides.namespace = string,
            "preview" => overrides.preview = string,
            "observed" => overrides.observed = list(),
            "packs" => overrides.packs = list(),
            "image" => overrides.images = list(),
            "set" => match map.keys().find(|key| key.contains('=')) {
                Some(key) => {
                    return Err(
                        given.error(&format!("has the key {}, which is not PACK.KEY", quote(key)))
                    );
                }
                None => {
                    overrides.set =
                        map.iter().map(|(key, value)| format!("{key}={value}")).collect()
                }
            },
            "strict" => options.strict = switch()?,
            "allow-empty" => options.allow_empty = switch()?,
            _ => self.show_waits = switch()?,
        }
        Ok(())
    }
}

impl Given {
    /// An entry of `plugin.env` as a parameter. `None` if it is not even like one, since it may be
    /// meant for another tool.
    fn of_variable(name: &str, value: &str) -> Option<Given> {
        let (name, key) =
            name.split_once('.').map_or((name, None), |(name, key)| (name, Some(key)));
        let name = name.to_lowercase().replace('_', "-");
        nearest(&name, KNOWN.map(|(name, ..)| name))?;
        let shape = KNOWN.iter().find(|(known, ..)| *known == name).map(|(_, shape, _)| *shape);
        let mut given = Given { name, string: None, array: None, map: None };
        match (shape, key.map(|key| (key, value)).or(value.split_once('='))) {
            (Some(Shape::Map), Some((key, value))) => {
                given.map = Some([(key.to_owned(), value.to_owned())].into())
            }
            _ if key.is_some() => return None,
            (Some(Shape::List), _) if !value.is_empty() => {
                given.array = Some(value.split(',').map(|item| item.trim().to_owned()).collect())
            }
            _ => given.string = Some(value.to_owned()),
        }
        Some(given)
    }

    /// Takes in a `variable` of the same name, which must not say otherwise.
    fn add(&mut self, variable: Given) -> Result<(), Diagnostic> {
        let list = |given: &Given| {
            given
                .string
                .iter()
                .chain(given.array.iter().flatten())
                .filter(|it| !it.is_empty())
                .cloned()
                .collect::<Vec<_>>()
        };
        let mut differs = list(self) != list(&variable);
        for (key, value) in variable.map.into_iter().flatten() {
            differs |= self
                .map
                .get_or_insert_default()
                .insert(key, value.clone())
                .is_some_and(|own| own != value);
        }
        if differs {
            Err(self.error("has another value in `plugin.env`").hint("remove one of the two"))
        } else {
            Ok(())
        }
    }

    fn error(&self, predicate: &str) -> Diagnostic {
        Diagnostic::error(format!("the plugin parameter {} {predicate}", quote(&self.name)))
    }
}

/// The parameters as Argo CD's form shows them, with the project's own cluster and namespace as
/// defaults.
pub fn announcement(cluster: Option<&str>, namespace: Option<&str>) -> Json {
    let announce = |(name, shape, tooltip): (&str, Shape, &str)| {
        let mut entry = json!({"name": name, "title": name, "tooltip": tooltip});
        match shape {
            Shape::Text => {
                let defaults = [("cluster", cluster), ("namespace", namespace)];
                if let Some((_, Some(default))) =
                    defaults.into_iter().find(|(known, _)| *known == name)
                {
                    entry["string"] = default.into();
                }
            }
            Shape::Switch(default) => {
                entry["string"] = default.to_string().into();
                entry["itemType"] = "boolean".into();
            }
            Shape::List => entry["collectionType"] = "array".into(),
            Shape::Map => entry["collectionType"] = "map".into(),
        }
        entry
    };
    KNOWN.into_iter().map(announce).collect()
}
