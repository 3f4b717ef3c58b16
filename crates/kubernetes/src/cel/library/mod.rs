//! CEL's functions, with those that Kubernetes adds. A receiver is the first argument.

mod convert;
mod lists;
mod measures;
mod network;
mod numbers;
pub mod patterns;
mod printf;
mod strings;
mod time;

use opless_data::diagnostic::{count, nearest, quote};

use super::{Budget, Halt, Outcome, Val, error};

type Call = for<'a> fn(&str, &[Val<'a>], &mut Budget) -> Outcome<'a>;

/// Functions that one `match` serves. Each is written `name/counts`, with a digit for each number
/// of arguments that it takes, or `*`.
struct Library(&'static str, Call);

/// Only a server has a value that these take.
const AUTHORIZER: Library = Library(
    "path/2 group/2 resource/2 subresource/2 namespace/2 name/2 serviceAccount/3 \
     fieldSelector/2 labelSelector/2 check/2 allowed/1 reason/1 errored/1 error/1",
    |name, args, _| Err(mismatch(name, args)),
);

const LIBRARIES: [Library; 8] = [
    numbers::LIBRARY,
    strings::LIBRARY,
    lists::LIBRARY,
    convert::LIBRARY,
    measures::LIBRARY,
    network::LIBRARY,
    time::LIBRARY,
    AUTHORIZER,
];

#[derive(Clone, Copy, Debug)]
pub struct Function {
    name: &'static str,
    call: Call,
}

impl Function {
    pub fn named(name: &str, arguments: usize) -> Result<Function, String> {
        let all = || {
            LIBRARIES.into_iter().flat_map(|Library(names, call)| {
                names
                    .split(' ')
                    .filter_map(|entry| entry.rsplit_once('/'))
                    .map(move |(name, counts)| (name, counts, call))
            })
        };
        match all().find(|(known, ..)| *known == name) {
            Some((name, counts, call))
                if counts == "*"
                    || counts.bytes().any(|digit| usize::from(digit - b'0') == arguments) =>
            {
                Ok(Function { name, call })
            }
            Some(_) => Err(format!(
                "`{name}` does not take {}, its receiver included",
                count(arguments, "argument")
            )),
            None => {
                let guess = nearest(name, all().map(|(known, ..)| known))
                    .map(|near| format!("; did you mean `{near}`?"));
                Err(format!("there is no function {}{}", quote(name), guess.unwrap_or_default()))
            }
        }
    }

    pub(super) fn call<'a>(&self, args: &[Val<'a>], budget: &mut Budget) -> Outcome<'a> {
        (self.call)(self.name, args, budget)
    }
}

pub fn mismatch(name: &str, args: &[Val]) -> Halt {
    let types: Vec<&str> = args.iter().map(Val::type_name).collect();
    error(format!("`{}` does not take {}", name.trim_matches('_'), types.join(" and ")))
}

/// Pays for parsing or copying each string among `args`.
fn pay_for_text(args: &[Val], budget: &mut Budget) -> Result<(), Halt> {
    args.iter().try_for_each(|arg| match arg {
        Val::Str(text) => budget.build_text(text.len()),
        Val::Bytes(bytes) => budget.build_text(bytes.len()),
        Val::Url(url) => budget.build_text(url.size()),
        Val::Version(version) => budget.read(version.pre.len()),
        _ => Ok(()),
    })
}

fn parsed<T>(value: Option<T>, what: &str) -> Result<T, Halt> {
    value.ok_or_else(|| error(format!("a string is not {what}")))
}

fn in_range<T>(value: Option<T>) -> Result<T, Halt> {
    value.ok_or_else(|| error("a number is out of range"))
}
