//! A parser's error as a fault, with a way out for the slips that people make most.

use halscope_artifact::apple::text::Locator;
use halscope_artifact::{Error, Location};

use super::{Code, Fault};

/// `text` is `None` for a protobuf.
pub(super) fn fault(error: Error, text: Option<&str>) -> Fault {
    let Some(text) = text else {
        let at = match error.location {
            Location::Offset(offset) => offset,
            _ => 0,
        };
        return Fault::new(Code::Syntax, at, error.message)
            .help("the file is damaged: fetch or convert the model again");
    };
    let at = index_of(text, error.location);
    let fault = Fault::new(Code::Syntax, at, error.message);
    match way_out(text, at) {
        Some(help) => fault.help(help),
        None => fault,
    }
}

fn index_of(text: &str, location: Location) -> usize {
    let Location::Text { line, column } = location else {
        return 0;
    };
    let mut locator = Locator::new(text);
    (text.char_indices().map(|(index, _)| index))
        .find(|&index| locator.line_and_column(index) == (line, column))
        .unwrap_or(text.len())
}

/// `None` where the form of a statement is the best help.
fn way_out(text: &str, at: usize) -> Option<String> {
    if text[..at].trim().is_empty() {
        let help = "MIL text opens with `program(1.3)`. What coremltools prints for a program is \
                    another notation: save the model, and check its .mlpackage";
        return Some(help.into());
    }
    Some(match text[at..].chars().next()? {
        '\'' | '‘' | '’' | '“' | '”' => "write a string in straight double quotes".into(),
        '#' => "start a comment with `//`".into(),
        '%' | '$' | '\\' => {
            "if this is a template, check the text that your program makes from it".into()
        }
        other if !other.is_ascii() => format!(
            "delete or retype the character U+{:04X}: outside strings and comments, MIL is ASCII",
            u32::from(other)
        ),
        _ => return None,
    })
}
