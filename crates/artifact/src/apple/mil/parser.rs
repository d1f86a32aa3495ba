//! A recursive-descent parser for MIL text.
//!
//! ```text
//! program    = "program" "(" NUMBER ")" attributes? "{" function* "}"
//! function   = "func" WORD "<" WORD ">" "(" variable,* ")" attributes? body ";"
//! body       = "{" statement* "}" "->" "(" WORD,* ")"
//! statement  = (variable,+ "=")? WORD "(" binding,* ")" attributes? block* ";"
//! block      = WORD? ("(" variable,* ")")? attributes? body ","?
//! attributes = "[" binding,* "]"
//! binding    = WORD "=" value
//! variable   = type WORD
//! type       = WORD ("<" (type | extent | shape | WORD "=" (shape | value)),* ">")?
//! value      = STRING | NUMBER | WORD | "[" value,* "]" | "(" value,* ")" | "{" value,* "}"
//!            | type "(" (value,* | "BLOBFILE" "(" binding,* ")") ")"
//! ```

use std::borrow::Cow;

use super::lexer::{self, Kind, Token};
use super::program::{extent_text, shape_text};
use super::{BlobReference, Function, Operation, Program, Type, Variable};
use crate::apple::text::{Locator, Source};
use crate::apple::{MAX_DEPTH, clipped};
use crate::{Error, Result};

/// Parses MIL text. After an error, the program holds what came before it.
pub fn parse(file: &[u8]) -> (Program, Option<Error>) {
    let source = Source::new(file);
    let mut parser = Parser {
        token: lexer::token_at(source.units(), 0),
        source,
        consumed: 0,
        locator: Locator::new(),
        depth: 0,
        program: Program::default(),
    };
    let error = parser.program().err();
    (parser.program, error)
}

/// As much of a value as anything here looks at.
enum Value {
    String(String),
    Integer(u64),
    /// `{a, b}`: a dictionary, or one of its pairs.
    Braces(Vec<Value>),
    Other,
}

struct Parser<'a> {
    source: Source<'a>,
    /// The next token.
    token: Token,
    /// The end of the token before it.
    consumed: usize,
    locator: Locator,
    depth: usize,
    program: Program,
}

/// The grammar.
impl Parser<'_> {
    fn program(&mut self) -> Result<()> {
        self.keyword("program")?;
        self.expect(b'(')?;
        self.program.version = self.take(Kind::Number, "a version such as 1.3")?;
        self.expect(b')')?;
        for (key, value) in self.attributes(None)? {
            if let ("buildInfo", Value::Braces(pairs)) = (key.as_str(), value) {
                self.program.build_info = pairs.into_iter().filter_map(string_pair).collect();
            }
        }
        self.expect(b'{')?;
        while !self.eat(b'}') {
            let location = self.locator.locate(self.source.units(), self.token.start);
            self.keyword("func")?;
            let name = self.take(Kind::Word, "the function's name")?;
            let mut function = Function::new(name, location);
            let parsed = self.function(&mut function);
            self.program.functions.push(function);
            parsed?;
        }
        self.take(Kind::End, "the end of the file").map(drop)
    }

    fn function(&mut self, function: &mut Function) -> Result<()> {
        self.expect(b'<')?;
        function.opset = self.take(Kind::Word, "an operation set such as ios18")?;
        self.expect(b'>')?;
        self.list(b'(', b')', |parser| {
            parser.variable().map(|input| function.inputs.push(input))
        })?;
        self.attributes(None)?;
        let outputs = self.body(&mut function.operations)?;
        function.set_outputs(outputs)?;
        self.expect(b';')
    }

    /// Returns the names after the arrow.
    fn body(&mut self, operations: &mut Vec<Operation>) -> Result<Vec<String>> {
        self.expect(b'{')?;
        while !self.eat(b'}') {
            self.nested(|parser| parser.statement(operations))?;
        }
        self.take(Kind::Arrow, "`->`")?;
        self.collect(b'(', b')', |parser| {
            parser.take(Kind::Word, "the name of a result")
        })
    }

    fn statement(&mut self, operations: &mut Vec<Operation>) -> Result<()> {
        if self.token.kind != Kind::Word {
            return Err(self.unexpected("a statement or `}`"));
        }
        let start = self.token.start;
        let mut operation = Operation::default();
        if self.second() != Kind::Mark(b'(') {
            operation.results.push(self.variable()?);
            while self.eat(b',') {
                operation.results.push(self.variable()?);
            }
            self.expect(b'=')?;
        }
        operation.kind = self.take(Kind::Word, "an operation")?;
        self.list(b'(', b')', |parser| {
            parser.binding(Some(&operation)).map(drop)
        })?;
        self.attributes(Some(&operation))?;
        while self.at_block() {
            self.block(operations)?;
        }
        self.expect(b';')?;
        operation.range = self.source.file_range(start..self.consumed);
        operations.push(operation);
        Ok(())
    }

    fn at_block(&self) -> bool {
        let opens = |kind| matches!(kind, Kind::Mark(b'(' | b'{'));
        opens(self.token.kind) || (self.token.kind == Kind::Word && opens(self.second()))
    }

    fn block(&mut self, operations: &mut Vec<Operation>) -> Result<()> {
        if self.token.kind == Kind::Word {
            self.advance();
        }
        if self.at(b'(') {
            self.list(b'(', b')', |parser| parser.variable().map(drop))?;
        }
        self.attributes(None)?;
        self.body(operations)?;
        self.eat(b',');
        Ok(())
    }

    fn attributes(&mut self, owner: Option<&Operation>) -> Result<Vec<(String, Value)>> {
        if !self.at(b'[') {
            return Ok(Vec::new());
        }
        self.collect(b'[', b']', |parser| parser.binding(owner))
    }

    /// Also names the blob references inside the value, after `owner` and the key.
    fn binding(&mut self, owner: Option<&Operation>) -> Result<(String, Value)> {
        let key = self.take(Kind::Word, "the name of a parameter")?;
        self.expect(b'=')?;
        let known = self.program.references.len();
        let value = self.value();
        for reference in &mut self.program.references[known..] {
            reference.name =
                owner.map_or_else(|| clipped(&key).to_owned(), |owner| owner.weight_name(&key));
        }
        Ok((key, value?))
    }

    fn variable(&mut self) -> Result<Variable> {
        let ty = Some(self.ty()?);
        Ok(Variable {
            name: self.take(Kind::Word, "a name")?,
            ty,
        })
    }

    fn ty(&mut self) -> Result<Type> {
        let name = self.take(Kind::Word, "a type")?;
        if !self.at(b'<') {
            return Ok(Type::Tensor {
                element: name,
                shape: Vec::new(),
            });
        }
        if name != "tensor" {
            return Ok(Type::Compound {
                name,
                arguments: self.collect(b'<', b'>', Self::type_argument)?,
            });
        }
        self.advance();
        let element = self.take(Kind::Word, "an element type")?;
        self.expect(b',')?;
        let shape = self.shape()?;
        self.expect(b'>')?;
        Ok(Type::Tensor { element, shape })
    }

    fn type_argument(&mut self) -> Result<Type> {
        let setting = match self.token.kind {
            Kind::Word if self.second() == Kind::Mark(b'=') => {
                let key = self.take(Kind::Word, "a name")?;
                self.advance();
                format!("{key}={}", self.nested(Self::type_argument)?)
            }
            Kind::Word => return self.ty(),
            Kind::String => self.take(Kind::String, "a string")?,
            Kind::Mark(b'[') => shape_text(&self.shape()?),
            _ => extent_text(self.extent()?),
        };
        Ok(Type::Setting(setting))
    }

    fn shape(&mut self) -> Result<Vec<Option<u64>>> {
        self.collect(b'[', b']', Self::extent)
    }

    fn extent(&mut self) -> Result<Option<u64>> {
        if self.eat(b'?') {
            return Ok(None);
        }
        let extent = integer(&self.text()).ok_or_else(|| self.unexpected("an extent or `?`"))?;
        self.advance();
        Ok(Some(extent))
    }

    fn value(&mut self) -> Result<Value> {
        let skip = |parser: &mut Self| parser.value().map(drop);
        let value = match self.token.kind {
            Kind::Mark(b'[') => return self.list(b'[', b']', skip).map(|()| Value::Other),
            Kind::Mark(b'(') => return self.list(b'(', b')', skip).map(|()| Value::Other),
            Kind::Mark(b'{') => return self.collect(b'{', b'}', Self::value).map(Value::Braces),
            Kind::Word if matches!(self.second(), Kind::Mark(b'<' | b'(')) => {
                return self.typed_value();
            }
            Kind::Word => Value::Other,
            Kind::String => Value::String(lexer::unquote(&self.text())),
            Kind::Number if lexer::is_number(&self.text()) => {
                integer(&self.text()).map_or(Value::Other, Value::Integer)
            }
            _ => return Err(self.unexpected("a value")),
        };
        self.advance();
        Ok(value)
    }

    fn typed_value(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        let mut values = self.collect(b'(', b')', |parser| match &*parser.text() {
            "BLOBFILE" => parser.blob_reference(&ty).map(|()| Value::Other),
            _ => parser.value(),
        })?;
        Ok(values
            .pop()
            .filter(|_| values.is_empty())
            .unwrap_or(Value::Other))
    }

    fn blob_reference(&mut self, ty: &Type) -> Result<()> {
        let start = self.token.start;
        let location = self.locator.locate(self.source.units(), start);
        self.advance();
        let (mut path, mut offset) = (None, None);
        for (key, value) in self.collect(b'(', b')', |parser| parser.binding(None))? {
            match (key.as_str(), value) {
                ("path", Value::String(text)) => path = Some(text),
                ("offset", Value::Integer(number)) => offset = Some(number),
                _ => {}
            }
        }
        let (Some(path), Some(offset)) = (path, offset) else {
            return Err(self.error(
                start,
                "BLOBFILE needs a string `path` and an unsigned `offset`".into(),
            ));
        };
        if !self.at(b')') {
            return Err(self.unexpected("`)`"));
        }
        let (name, ty) = (String::new(), ty.clone());
        self.program.references.push(BlobReference {
            name,
            ty,
            path,
            offset,
            location,
        });
        Ok(())
    }
}

/// Tokens, lists and errors.
impl<'a> Parser<'a> {
    fn text(&self) -> Cow<'a, str> {
        self.source.text(self.token.range())
    }

    /// The kind of the token after the next.
    fn second(&self) -> Kind {
        lexer::token_at(self.source.units(), self.token.end).kind
    }

    fn advance(&mut self) {
        self.consumed = self.token.end;
        self.token = lexer::token_at(self.source.units(), self.consumed);
    }

    fn at(&self, mark: u8) -> bool {
        self.token.kind == Kind::Mark(mark)
    }

    fn eat(&mut self, mark: u8) -> bool {
        let found = self.at(mark);
        if found {
            self.advance();
        }
        found
    }

    fn expect(&mut self, mark: u8) -> Result<()> {
        if self.eat(mark) {
            Ok(())
        } else {
            Err(self.unexpected(&format!("`{}`", char::from(mark))))
        }
    }

    fn take(&mut self, kind: Kind, what: &str) -> Result<String> {
        if self.token.kind != kind {
            return Err(self.unexpected(what));
        }
        let text = self.text().into_owned();
        self.advance();
        Ok(text)
    }

    fn keyword(&mut self, word: &str) -> Result<()> {
        if self.text() != word {
            return Err(self.unexpected(&format!("`{word}`")));
        }
        self.advance();
        Ok(())
    }

    /// Items between `open` and `close`, separated by commas; a last comma is allowed.
    fn list(
        &mut self,
        open: u8,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.expect(open)?;
        while !self.eat(close) {
            self.nested(&mut item)?;
            if !self.eat(b',') && !self.at(close) {
                return Err(self.unexpected(&format!("`,` or `{}`", char::from(close))));
            }
        }
        Ok(())
    }

    fn collect<T>(
        &mut self,
        open: u8,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.list(open, close, |parser| {
            item(parser).map(|item| items.push(item))
        })?;
        Ok(items)
    }

    /// Every recursion of the grammar passes through here.
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(self.error(
                self.token.start,
                format!("nested more than {MAX_DEPTH} deep"),
            ));
        }
        self.depth += 1;
        let parsed = rule(self);
        self.depth -= 1;
        parsed
    }

    fn unexpected(&mut self, expected: &str) -> Error {
        const QUOTED: usize = 40;
        let message = match (self.token.kind, self.text()) {
            (Kind::End, _) => format!("expected {expected}, found the end of the file"),
            (Kind::Unclosed, opening) => format!("this `{opening}` is never closed"),
            (_, found) => format!("expected {expected}, found `{found:.QUOTED$}`"),
        };
        self.error(self.token.start, message)
    }

    fn error(&mut self, index: usize, message: String) -> Error {
        Error::at(self.locator.locate(self.source.units(), index), message)
    }
}

fn integer(token: &str) -> Option<u64> {
    match token.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok(),
        None => token.parse().ok(),
    }
}

fn string_pair(pair: Value) -> Option<(String, String)> {
    let Value::Braces(pair) = pair else {
        return None;
    };
    match <[Value; 2]>::try_from(pair) {
        Ok([Value::String(key), Value::String(value)]) => Some((key, value)),
        _ => None,
    }
}
