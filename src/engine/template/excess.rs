//! Finds, when a pack loads, the two excesses that minijinja does not count as steps and that would end the process.

use minijinja::machinery::{Instruction, Instructions, Token, tokenize};

use super::TemplateFile;
use crate::data::diagnostic::Diagnostic;
use crate::data::limits;

/// A tag with so long a chain of operators that compiling it would overflow the stack.
pub fn long_expression(file: &TemplateFile) -> Option<Diagnostic> {
    // Few templates have room for one, and the others need not be read twice.
    file.text.split("{{").flat_map(|part| part.split("{%")).find(|part| part.len() > limits::TEMPLATE_OPERATORS)?;
    let mut operators = 0;
    for (token, span) in tokenize(&file.text, false, Default::default()).map_while(Result::ok) {
        match token {
            Token::VariableStart | Token::BlockStart => operators = 0,
            Token::Ident("and" | "or" | "not" | "if" | "in" | "is") => operators += 1,
            Token::Ident(_) | Token::Str(_) | Token::String(_) | Token::Int(_) | Token::Float(_) => {}
            Token::Comma | Token::Colon | Token::BracketClose | Token::ParenClose | Token::BraceClose => {}
            _ => operators += 1,
        }
        if operators > limits::TEMPLATE_OPERATORS {
            let error = Diagnostic::error(format!("this has more than {} operators", limits::TEMPLATE_OPERATORS));
            return Some(error.at(file.at(span.start_offset as usize)).hint("split it with `{% set %}`"));
        }
    }
    None
}

/// A `{% set ns.x = ns.x + ns.x %}`. Lists are added lazily, for free, and then built all at once at any size.
pub fn doubling(file: &TemplateFile, instructions: &Instructions) -> Option<Diagnostic> {
    // The attributes that the statement so far has read as they are, with nothing applied to them.
    let mut read = Vec::new();
    for (index, instruction) in (0..).map_while(|index| Some((index, instructions.get(index)?))) {
        match (instruction, instructions.get(index + 1), instructions.get(index + 2)) {
            (Instruction::Lookup(owner), Some(Instruction::GetAttr(name)), Some(next)) => {
                let is_operand = read.is_empty() || matches!(next, Instruction::Add);
                read.extend(is_operand.then_some((*owner, *name)));
            }
            (Instruction::Add, Some(Instruction::Lookup(owner)), Some(Instruction::SetAttr(name)))
                if read.iter().filter(|known| **known == (*owner, *name)).count() > 1 =>
            {
                let offset = instructions.get_span(index).map_or(0, |span| span.start_offset as usize);
                let error =
                    Diagnostic::error(format!("this adds `{owner}.{name}` to itself, which doubles it each time"));
                return Some(error.at(file.at(offset)).hint("if that is meant, end with `| list` or `| string`"));
            }
            (
                Instruction::SetAttr(_) | Instruction::StoreLocal(_) | Instruction::Emit | Instruction::JumpIfFalse(_),
                ..,
            ) => read.clear(),
            _ => {}
        }
    }
    None
}
