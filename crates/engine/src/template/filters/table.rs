//! Each filter, with all that running, `lint` and provenance need to know of it.

use minijinja::{Value, filters as jinja};

use super::{collections, config_text, flags, images, network, text, unset};

pub struct Filter {
    pub name: &'static str,
    pub(super) function: fn() -> Value,
    pub takes: Takes,
    pub returns: Returns,
    pub keeps: Keeps,
    /// The names of its keyword arguments. With none, `lint` does not check them.
    pub keywords: &'static [&'static str],
}

/// What a filter accepts. Anything else is an error before it runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    /// An input and arguments that are set.
    Any,
    /// The same, and the input is a string. A number or a boolean is turned into one.
    Text,
    /// The same, and the input is not null, which Jinja would turn into 0.
    NotNull,
    /// An input that is set, and arguments that may not be.
    UnsetArguments,
    /// Anything, set or not.
    MaybeUnset,
}

/// The type of a filter's result, for `lint`.
#[derive(Clone, Copy, PartialEq)]
pub enum Returns {
    Unknown,
    Text,
    /// A part of its input, or unset.
    Match,
    /// A list of strings.
    Texts,
    Number,
    Bool,
    /// `{major, minor, patch}`.
    Version,
    /// `{host, port}`.
    HostPort,
    /// `{name, value}`.
    Flag,

    /// Its input.
    Input,
    /// Its input, which is set from then on.
    SetInput,
    /// Its input, or else its argument.
    Fallback,

    /// Of a list: some of the items, in any order.
    Items,
    OneItem,
    /// The items that pass a test, or that fail it.
    Selected,
    Rejected,
    /// The items whose field passes a test, or fails it.
    SelectedByField,
    RejectedByField,
    /// A field of each item, or what a filter makes of each.
    Mapped,
    Reversed,
    Flattened,
    Chained,
    Zipped,

    /// Of a map: the list of its keys, of its values, or of both.
    Keys,
    Values,
    Pairs,
    Merged,
    /// The map with only the keys that are named, or without them.
    Picked,
    Omitted,
}

/// Whose history a filter's result keeps, so that a message can point at a field of the resource.
#[derive(Clone, Copy, PartialEq)]
pub enum Keeps {
    /// The result is a measure, which holds no part of the input.
    Nothing,
    /// The result is made from the input.
    Input,
    /// The result is made from the input and the arguments.
    All,
    /// The result is the input.
    Same,
    /// The result is the input, or else the argument.
    Either,
    /// The result lists the keys or values of a map, and each keeps its own history.
    Entries,
}

/// A row is `NAME => FUNCTION: Takes, Returns, Keeps`, and then any keywords.
macro_rules! filters {
    ($($name:literal => $function:path: $takes:ident, $returns:ident, $keeps:ident
        $(, [$($keyword:literal),*])?;)*) => {
        pub const FILTERS: &[Filter] = &[$(Filter {
            name: $name,
            function: || Value::from_function($function),
            takes: Takes::$takes,
            returns: Returns::$returns,
            keeps: Keeps::$keeps,
            keywords: &[$($($keyword),*)?],
        }),*];
    };
}

filters! {
    // Values that may be unset
    "default" => unset::default: MaybeUnset, Fallback, Either, ["boolean"];
    "optional" => unset::optional: MaybeUnset, Input, Same;
    "or_wait" => unset::or_wait: MaybeUnset, SetInput, Same;

    // Strings
    "b64decode" => text::b64decode: Text, Text, Input;
    "b64encode" => text::b64encode: Text, Text, Input;
    "capitalize" => jinja::capitalize: Text, Text, Input;
    "format" => text::format: Text, Text, All;
    "indent" => text::indent: Text, Text, Input, ["width", "first"];
    "lines" => jinja::lines: Text, Texts, Input;
    "lower" => jinja::lower: Text, Text, Input;
    "regex_find" => text::regex_find: Text, Match, Input;
    "regex_replace" => text::regex_replace: Text, Text, All;
    "replace" => text::replace: Text, Text, All;
    "shorten" => text::shorten: Text, Text, Input;
    "split" => jinja::split: Text, Texts, Input;
    "string" => text::string: Text, Text, Input;
    "title" => jinja::title: Text, Text, Input;
    "trim" => jinja::trim: Text, Text, Input;
    "upper" => jinja::upper: Text, Text, Input;

    // Data as text, and back
    "gzip" => config_text::gzip: Text, Text, Input;
    "ini_text" => config_text::ini_text: Any, Text, Input;
    "json_text" => text::json_text: Any, Text, Input;
    "parse_yaml" => text::parse_yaml: Text, Unknown, Input;
    "sha256" => text::sha256: Any, Text, Nothing;
    "toml_text" => config_text::toml_text: Any, Text, Input;
    "yaml_text" => text::yaml_text: Any, Text, Input;

    // Command lines
    "merge_flags" => flags::merge_flags: UnsetArguments, Texts, All;
    "parse_flags" => flags::parse_flags: Any, Unknown, Input;
    "split_flag" => flags::split_flag: Text, Flag, Input;

    // Numbers, quantities and versions
    "abs" => jinja::abs: NotNull, Number, Input;
    "bool" => jinja::bool: Any, Bool, Nothing;
    "float" => jinja::float: NotNull, Number, Input;
    "int" => jinja::int: NotNull, Number, Input;
    "pinned" => images::pinned: Text, Text, Input;
    "quantity" => text::quantity: Text, Number, Input;
    "round" => jinja::round: NotNull, Number, Input;
    "version" => text::version: Text, Version, Input;
    "version_at_least" => text::version_at_least: Text, Bool, Input;

    // Addresses
    "cidr_contains" => network::cidr_contains: Text, Bool, Input;
    "cidr_host" => network::cidr_host: Text, Text, Input;
    "cidr_prefix" => network::cidr_prefix: Text, Number, Input;
    "cidr_subnet" => network::cidr_subnet: Text, Text, Input;
    "host_port" => network::host_port: Text, Text, All;
    "ip_family" => network::ip_family: Text, Text, Input;
    "split_host_port" => network::split_host_port: Text, HostPort, Input;

    // Lists
    "batch" => jinja::batch: Any, Unknown, Input;
    "chain" => jinja::chain: Any, Chained, All;
    "duplicates" => collections::duplicates: Any, Items, Input, ["attribute"];
    "first" => jinja::first: Any, OneItem, Input;
    "flatten" => collections::flatten: Any, Flattened, Input;
    "groupby" => jinja::groupby: Any, Unknown, Input, ["attribute", "default", "case_sensitive"];
    "join" => collections::join: Any, Text, Input;
    "last" => jinja::last: Any, OneItem, Input;
    "length" => jinja::length: Any, Number, Nothing;
    "list" => jinja::list: Any, Items, Input;
    "map" => jinja::map: Any, Mapped, Input, ["attribute", "default"];
    "max" => jinja::max: Any, OneItem, Input;
    "min" => jinja::min: Any, OneItem, Input;
    "reject" => jinja::reject: Any, Rejected, Input;
    "rejectattr" => collections::rejectattr: Any, RejectedByField, Input;
    "reverse" => jinja::reverse: Any, Reversed, Input;
    "select" => jinja::select: Any, Selected, Input;
    "selectattr" => collections::selectattr: Any, SelectedByField, Input;
    "slice" => jinja::slice: Any, Unknown, Input;
    "sort" => jinja::sort: Any, Items, Input, ["attribute", "reverse", "case_sensitive"];
    "sum" => jinja::sum: Any, Number, Nothing;
    "unique" => jinja::unique: Any, Items, Input, ["attribute", "case_sensitive"];
    "zip" => jinja::zip: Any, Zipped, All;

    // Maps
    "dictsort" => jinja::dictsort: Any, Pairs, Input, ["by", "reverse", "case_sensitive"];
    "items" => jinja::items: Any, Pairs, Entries;
    "json_patch" => collections::json_patch: UnsetArguments, Unknown, All, ["add_missing"];
    "keys" => collections::keys: Any, Keys, Entries;
    "merge" => collections::merge: UnsetArguments, Merged, All;
    "omit" => collections::omit: Any, Omitted, Input;
    "overlay" => collections::overlay: UnsetArguments, Unknown, All;
    "pick" => collections::pick: Any, Picked, Input;
    "values" => collections::values: Any, Values, Entries;
}

/// The filter that each operand of `~` passes through. Templates cannot name it.
pub const OPERAND: Filter = Filter {
    name: super::TEXT,
    function: || Value::from_function(unset::joinable),
    // It refuses an unset value itself, in words about `~`.
    takes: Takes::MaybeUnset,
    returns: Returns::SetInput,
    keeps: Keeps::Same,
    keywords: &[],
};
