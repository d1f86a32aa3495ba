//! The parser of MLIR's generic form.
//!
//! Every command parses the whole file, and most of a file is repetition: the same locations,
//! layouts and types on line after line. So locations and the types of operands are only passed
//! over, and a dictionary or a type whose text was seen before is shared rather than parsed again.
//!
//! Dialects may put any balanced text between their angle brackets. Most put attributes there, so
//! each parameter is tried as one, and kept as text if that fails.

mod affine;
mod attribute;
mod cursor;
mod location;
mod operation;
mod types;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crate::function::Functions;
use crate::kernel::Kernels;
use crate::{Attribute, Dictionary, Module, Number, Type};
pub(crate) use cursor::is_name_byte;
use cursor::{Cursor, Failure, Parsed, Problem};
pub(crate) use location::location;

/// How deeply regions, attributes and types may nest, aliases included. It bounds the stack.
const MAX_DEPTH: usize = 100;

/// A longer literal outside a kernel counts as weights. A longer dictionary is parsed anew each
/// time, so that every such literal in one is noted.
const MAX_SMALL_LEN: usize = 1024;

/// Why a text is not MLIR in the generic form.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {problem}")]
pub struct ParseError {
    /// From 1.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    problem: Problem,
}

impl ParseError {
    fn new(text: &str, failure: Failure) -> Self {
        let before = &text[..failure.offset];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        Self {
            line: 1 + memchr::memchr_iter(b'\n', before.as_bytes()).count(),
            column: 1 + before[line_start..].chars().count(),
            problem: failure.problem,
        }
    }
}

impl Module {
    /// Parses what MLIR prints with `--mlir-print-op-generic`. Operations are not verified.
    pub fn parse(text: &str) -> Result<Self, ParseError> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let mut parser = Parser::new(text);
        (parser.file()).map_err(|failure| ParseError::new(text, failure))?;
        let mut module = parser.module;
        module.text = text.into();
        module.kernels = Kernels::of(&module);
        module.functions = Functions::of(&module);
        Ok(module)
    }
}

struct Parser<'t> {
    cursor: Cursor<'t>,
    module: Module,
    depth: usize,
    /// The greatest depth since the start of the alias that is being defined.
    deepest: usize,
    /// The value of each alias, and how deeply that nests.
    aliases: HashMap<&'t str, (Attribute, usize)>,
    seen_dictionaries: HashMap<&'t str, Dictionary>,
    seen_types: HashMap<&'t str, Arc<Type>>,
    /// The values that each name in scope stands for.
    names: HashMap<&'t str, Range<usize>>,
    /// Those names in the order of their definition, so that a region can take its own away.
    scope: Vec<&'t str>,
    /// Uses that come before the definition, as they may in a function of several blocks.
    early_uses: HashMap<&'t str, Vec<operation::Use>>,
    /// The branches of the regions that are still open.
    branches: Vec<operation::Branch<'t>>,
}

impl<'t> Parser<'t> {
    fn new(text: &'t str) -> Self {
        Self {
            cursor: Cursor::new(text),
            module: Module::default(),
            depth: 0,
            deepest: 0,
            aliases: HashMap::new(),
            seen_dictionaries: HashMap::new(),
            seen_types: HashMap::new(),
            names: HashMap::new(),
            scope: Vec::new(),
            early_uses: HashMap::new(),
            branches: Vec::new(),
        }
    }

    fn file(&mut self) -> Parsed<()> {
        while let Some(next) = self.cursor.peek() {
            match next {
                b'#' => self.alias("#")?,
                b'!' => self.alias("!")?,
                b'{' => self.trailer()?,
                _ => _ = self.operation(None)?,
            }
        }
        let undefined = self.early_uses.values().flatten();
        match undefined.map(|each| each.offset).min() {
            Some(offset) => self.fail_at(offset, Problem::Undefined),
            None if self.module.ops.is_empty() => {
                self.cursor.fail(Problem::Expected("an operation"))
            }
            None => Ok(()),
        }
    }

    fn alias(&mut self, prefix: &'static str) -> Parsed<()> {
        let offset = self.cursor.at;
        let name = self.cursor.prefixed(prefix)?;
        self.cursor.expect("=")?;
        let (start, weights) = (self.cursor.start(), self.module.weights.len());
        self.deepest = 0;
        let value = self.attribute()?;
        // Only a composite is sure to hold weights. The literal of any other alias must stay, since
        // a kernel may use it.
        if (value.as_dialect()).is_none_or(|dialect| &*dialect.name != "util.composite") {
            self.module.weights.truncate(weights);
        }
        let span = start..self.cursor.at;
        self.module.aliases.insert(name.into(), span);
        match self.aliases.insert(name, (value, self.deepest)) {
            Some(_) => self.fail_at(offset, Problem::Redefined),
            None => Ok(()),
        }
    }

    /// `{-# dialect_resources: { builtin: { name: "0x..." } } #-}`
    fn trailer(&mut self) -> Parsed<()> {
        let start = self.cursor.at;
        self.cursor.expect("{-#")?;
        self.resources("#-}")?;
        self.module.trailers.push(start..self.cursor.at);
        Ok(())
    }

    fn resources(&mut self, close: &'static str) -> Parsed<()> {
        self.list(close, |this| {
            let name = this.cursor.name()?;
            this.cursor.expect(":")?;
            if this.cursor.eat("{") {
                return this.nested(|this| this.resources("}"));
            }
            let start = this.cursor.start();
            let len = this.cursor.any_item()?.len();
            this.module.resources.insert(name, start..start + len);
            Ok(())
        })?;
        Ok(())
    }

    /// Items with commas between them, up to and with `close`.
    fn list<T>(
        &mut self,
        close: &'static str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while self.cursor.next_item(items.is_empty(), close)? {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.reach(1)?;
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Notes that what is being parsed goes `levels` deeper.
    fn reach(&mut self, levels: usize) -> Parsed<()> {
        if self.depth + levels > MAX_DEPTH {
            return self.cursor.fail(Problem::TooDeep);
        }
        self.deepest = self.deepest.max(self.depth + levels);
        Ok(())
    }

    fn fail_at<T>(&self, offset: usize, problem: Problem) -> Parsed<T> {
        Err(Failure { offset, problem })
    }
}

/// The numbers of a `dense<>` literal, whatever its brackets.
pub(crate) fn numbers(literal: &str) -> Option<Vec<Number>> {
    let words = literal.split(|c: char| "[](),".contains(c) || c.is_ascii_whitespace());
    (words.filter(|word| !word.is_empty()))
        .map(|word| match word {
            "true" | "false" => Some(Number::Integer((word == "true").into())),
            _ => {
                let mut cursor = Cursor::new(word);
                cursor.number().ok().filter(|_| cursor.rest().is_empty())
            }
        })
        .collect()
}

/// The length of the string, or of the brackets with their contents, that `text` starts with.
pub(crate) fn bracketed_len(text: &str) -> Option<usize> {
    let mut cursor = Cursor::new(text);
    match text.starts_with('"') {
        true => cursor.quoted().ok()?,
        false => cursor.bracketed().ok()?,
    };
    Some(cursor.at)
}

/// The type that `text` starts with.
pub(crate) fn leading_type(text: &str) -> Option<Arc<Type>> {
    Parser::new(text).ty().ok()
}
