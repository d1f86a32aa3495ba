//! MIL, the Model Intermediate Language: the text of `model.mil`, and the program that it stands for.

mod feature;
mod lexer;
mod parser;
mod program;
mod report;
mod types;
mod value;

pub(crate) use feature::{Feature, Image};
pub use lexer::token_length;
pub use parser::parse;
pub use program::{BlobReference, Block, Function, Operation, Program, Variable};
pub(super) use report::{summarize_variables, variables_json};
pub use types::{Extent, Type, extent_text, shape_text};
pub use value::{Binding, Form, Value};

use self::lexer::Kind;
use super::text;
use crate::{Format, Parsed, Reader, Tree};

pub(super) const FORMAT: Format = Format {
    id: "mil",
    title: "MIL program",
    detect: is_mil,
    parse: read,
};

/// Whether `data` opens with `program(`.
pub fn is_mil(data: &[u8]) -> bool {
    let head = text::to_utf8(text::head(data));
    let first = lexer::token_at(head.as_bytes(), 0);
    &head[first.range()] == "program"
        && lexer::token_at(head.as_bytes(), first.end).kind == Kind::Mark(b'(')
}

fn read<'a>(file: Reader<'a>, tree: &mut Tree) -> Parsed<'a> {
    let text = text::to_utf8(file.data());
    let (program, error) = parse(&text);
    tree.recover(error.map_or(Ok(()), Err));
    program.record(tree, text::file_offsets(file.data(), &text));
    Ok(Box::new(program))
}
