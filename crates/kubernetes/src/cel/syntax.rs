//! Parses an expression, and reads the names in the parser's tree.

use cel::common::ast::{Expr, IdedExpr};
use opless_data::diagnostic::{nearest, quote};

use super::{Invalid, measure};

pub fn parse(text: &str) -> Result<IdedExpr, Invalid> {
    if !measure::is_modest(text) {
        return Err(Invalid::TooDeep);
    }
    let parser = cel::parser::PrattParser::new()
        .enable_optional_syntax(true)
        .enable_ident_escape_syntax(true);
    parser.parse(text).map_err(|all| {
        let first = all.errors.first().map_or("", |error| &error.msg);
        Invalid::Wrong(first.trim_start_matches("Syntax error: ").chars().take(200).collect())
    })
}

/// The name that `parsed` is, if it is only a name.
pub fn name_of(parsed: &IdedExpr) -> Option<&str> {
    if let Expr::Ident(name) = &parsed.expr { Some(name) } else { None }
}

/// `a`, `a.b` or `a.b.c`, if that is all that `parsed` is. No type or function has a longer name.
pub fn dotted_name(parsed: &IdedExpr) -> Option<String> {
    fn up_to(parts: usize, parsed: &IdedExpr) -> Option<String> {
        match &parsed.expr {
            Expr::Select(select) if parts > 1 && !select.test => {
                Some(format!("{}.{}", up_to(parts - 1, &select.operand)?, select.field))
            }
            _ => name_of(parsed).map(str::to_owned),
        }
    }
    up_to(3, parsed)
}

/// Says that there is no `what` called `name`, and suggests the nearest of `known`.
pub fn missing<'k>(what: &str, name: &str, known: impl IntoIterator<Item = &'k str>) -> String {
    let guess = nearest(name, known).map(|near| format!("; did you mean `{near}`?"));
    format!("there is no {what} {}{}", quote(name), guess.unwrap_or_default())
}
