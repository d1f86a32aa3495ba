//! A recursive-descent parser for MIL text.
//!
//! ```text
//! program    = "program" "(" NUMBER ")" attributes? "{" function* "}"
//! function   = "func" WORD "<" WORD ">" "(" variable,* ")" attributes? body ";"
//! body       = "{" statement* "}" "->" "(" WORD,* ")"
//! statement  = (variable,+ "=")? WORD ("<" WORD ">")? "(" binding,* ")" attributes? block* ";"
//! block      = WORD? ("(" variable,* ")")? attributes? body ","?
//! attributes = "[" binding,* "]"
//! binding    = WORD "=" value
//! variable   = type WORD
//! type       = WORD ("<" (type | extent | shape | WORD "=" (shape | value)),* ">")?
//! value      = STRING | NUMBER | WORD | "[" value,* "]" | "(" value,* ")" | "{" value,* "}"
//!            | type "(" (value,* | "BLOBFILE" "(" binding,* ")") ")"
//! ```

use super::lexer::{self, Kind, Token};
use super::{
    Binding, BlobReference, Block, Extent, Feature, Form, Function, Operation, Program, Type,
    Value, Variable, shape_text,
};
use crate::apple::text::Locator;
use crate::apple::{MAX_DEPTH, clipped};
use crate::{Error, Result};

/// Parses MIL text. After an error, the program holds what came before it.
pub fn parse(text: &str) -> (Program, Option<Error>) {
    let mut parser = Parser {
        token: lexer::token_at(text.as_bytes(), 0),
        source: text,
        consumed: 0,
        locator: Locator::new(text),
        depth: 0,
        program: Program::default(),
    };
    let error = parser.program().err();
    (parser.program, error)
}

struct Parser<'a> {
    source: &'a str,
    /// The next token.
    token: Token,
    /// The end of the token before it.
    consumed: usize,
    locator: Locator<'a>,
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
        if let Some(tools) = find(&self.attributes(None)?, "buildInfo") {
            let owned =
                |(tool, version): (&str, &Value)| Some((tool.into(), version.string()?.into()));
            self.program.build_info = tools.entries().filter_map(owned).collect();
        }
        self.expect(b'{')?;
        while !self.eat(b'}') {
            let at = self.token.start;
            self.keyword("func")?;
            let name = self.take(Kind::Word, "the function's name")?;
            let mut function = Function::new(&name, at, self.locator.locate(at));
            let first_new = self.program.references.len();
            let parsed = self.function(&mut function);
            for reference in &mut self.program.references[first_new..] {
                reference.function.clone_from(&function.name);
            }
            self.program.functions.push(function);
            parsed?;
        }
        self.take(Kind::End, "the end of the file").map(drop)
    }

    fn function(&mut self, function: &mut Function) -> Result<()> {
        function.opset = self.opset()?;
        let inputs = &mut function.body.inputs;
        self.list(b'(', b')', |parser| {
            parser.variable().map(|input| inputs.push(input))
        })?;
        if let Some(shapes) = find(&self.attributes(None)?, "FlexibleShapeInformation") {
            let mut features = Feature::of_flexible_shapes(shapes);
            for input in inputs {
                input.feature = features.remove(input.name.as_str()).map(Box::new);
            }
        }
        self.body(&mut function.body)?;
        function.type_outputs()?;
        self.semicolon()
    }

    fn opset(&mut self) -> Result<String> {
        self.expect(b'<')?;
        let opset = self.take(Kind::Word, "an operation set such as ios18")?;
        self.expect(b'>').map(|()| opset)
    }

    fn body(&mut self, block: &mut Block) -> Result<()> {
        self.expect(b'{')?;
        while !self.eat(b'}') {
            block.operations.push(self.nested(Self::statement)?);
        }
        self.take(Kind::Arrow, "`->`")?;
        block.outputs = self.collect(b'(', b')', |parser| {
            let at = parser.token.start;
            let name = parser.take(Kind::Word, "the name of a result")?;
            Ok(Variable::new(name, None, at))
        })?;
        Ok(())
    }

    fn statement(&mut self) -> Result<Operation> {
        if self.token.kind != Kind::Word {
            return Err(self.unexpected("a statement or `}`"));
        }
        let start = self.token.start;
        let mut operation = Operation::default();
        if !self.at_call() {
            operation.results = vec![self.variable()?];
            while self.eat(b',') {
                operation.results.push(self.variable()?);
            }
            self.expect(b'=')?;
        }
        operation.at = self.token.start;
        operation.kind = self.take(Kind::Word, "an operation")?;
        if let Some((opset, kind)) = operation.kind.rsplit_once('.') {
            (operation.opset, operation.kind) = (Some(opset.into()), kind.into());
        } else if self.at(b'<') {
            operation.opset = Some(self.opset()?);
        }
        operation.arguments =
            self.collect(b'(', b')', |parser| parser.binding(Some(&operation)))?;
        operation.attributes = self.attributes(Some(&operation))?;
        while self.at_block() {
            operation.blocks.push(self.block()?);
        }
        self.semicolon()?;
        operation.range = start..self.consumed;
        Ok(operation)
    }

    /// Whether a statement opens with `op(` or `op<opset>(`, and not with the type of a result.
    fn at_call(&self) -> bool {
        use Kind::{Mark, Word};
        let mut token = self.token;
        let mut next = || {
            token = lexer::token_at(self.source.as_bytes(), token.end);
            token.kind
        };
        match next() {
            Mark(b'<') => [next(), next(), next()] == [Word, Mark(b'>'), Mark(b'(')],
            peek_second => peek_second == Mark(b'('),
        }
    }

    fn at_block(&self) -> bool {
        let opens = |kind| matches!(kind, Kind::Mark(b'(' | b'{'));
        opens(self.token.kind) || (self.token.kind == Kind::Word && opens(self.peek_second()))
    }

    fn block(&mut self) -> Result<Block> {
        let mut block = Block::default();
        if self.token.kind == Kind::Word {
            self.advance();
        }
        if self.at(b'(') {
            block.inputs = self.collect(b'(', b')', Self::variable)?;
        }
        self.attributes(None)?;
        self.body(&mut block)?;
        self.eat(b',');
        Ok(block)
    }

    fn attributes(&mut self, owner: Option<&Operation>) -> Result<Vec<Binding>> {
        if !self.at(b'[') {
            return Ok(Vec::new());
        }
        self.collect(b'[', b']', |parser| parser.binding(owner))
    }

    /// Also names the blob references inside the value, after `owner` and the key.
    fn binding(&mut self, owner: Option<&Operation>) -> Result<Binding> {
        let at = self.token.start;
        let name = self.take(Kind::Word, "the name of a parameter")?;
        self.expect(b'=')?;
        let first_new = self.program.references.len();
        let value = self.value();
        for reference in &mut self.program.references[first_new..] {
            reference.name = owner.map_or_else(
                || clipped(&name).to_owned(),
                |owner| owner.weight_name(&name),
            );
        }
        value.map(|value| Binding { name, at, value })
    }

    fn variable(&mut self) -> Result<Variable> {
        let (at, ty) = (self.token.start, self.ty()?);
        Ok(Variable::new(
            self.take(Kind::Word, "a name")?,
            Some(ty),
            at,
        ))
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
            Kind::Word if self.peek_second() == Kind::Mark(b'=') => {
                let name = self.take(Kind::Word, "a name")?;
                self.advance();
                if self.at(b'[') {
                    return self.shape().map(|extents| Type::Extents { name, extents });
                }
                format!("{name}={}", self.nested(Self::type_argument)?)
            }
            Kind::Word => return self.ty(),
            Kind::String => self.take(Kind::String, "a string")?,
            Kind::Mark(b'[') => shape_text(&self.shape()?),
            _ => return self.extent().map(Type::length),
        };
        Ok(Type::Setting(setting))
    }

    fn shape(&mut self) -> Result<Vec<Extent>> {
        self.collect(b'[', b']', Self::extent)
    }

    fn extent(&mut self) -> Result<Extent> {
        if self.eat(b'?') {
            return Ok(None);
        }
        let extent = lexer::integer(self.text()).and_then(|extent| extent.try_into().ok());
        let extent = extent.ok_or_else(|| self.unexpected("an extent or `?`"))?;
        self.advance();
        Ok(Some(extent))
    }

    fn value(&mut self) -> Result<Value> {
        let at = self.token.start;
        let form = match self.token.kind {
            Kind::Mark(b'[') => Form::List(self.collect(b'[', b']', Self::value)?),
            Kind::Mark(b'(') => Form::Tuple(self.collect(b'(', b')', Self::value)?),
            Kind::Mark(b'{') => Form::Braces(self.collect(b'{', b'}', Self::value)?),
            Kind::Word if matches!(self.peek_second(), Kind::Mark(b'<' | b'(')) => {
                self.typed_value()?
            }
            _ => self.atom()?,
        };
        Ok(Value { at, form })
    }

    /// A value of one token.
    fn atom(&mut self) -> Result<Form> {
        let text = self.text();
        let form = match self.token.kind {
            Kind::Word => Some(Form::Word(text.into())),
            Kind::String => Some(Form::String(lexer::unquote(text))),
            Kind::Number => (lexer::integer(text).map(Form::Integer))
                .or_else(|| lexer::float(text).map(Form::Float)),
            _ => None,
        };
        let form = form.ok_or_else(|| self.unexpected("a value"))?;
        self.advance();
        Ok(form)
    }

    fn typed_value(&mut self) -> Result<Form> {
        if self.text() == "BLOBFILE" {
            let message = "BLOBFILE needs a type around it: tensor<fp16, [8]>(BLOBFILE(…))";
            return Err(self.error(self.token.start, message.into()));
        }
        let ty = self.ty()?;
        let values = self.collect(b'(', b')', |parser| match parser.text() {
            "BLOBFILE" => parser.blob_reference(&ty),
            _ => parser.value(),
        })?;
        Ok(Form::Typed(Box::new(ty), values.into()))
    }

    fn blob_reference(&mut self, ty: &Type) -> Result<Value> {
        let at = self.token.start;
        let location = self.locator.locate(at);
        self.advance();
        let bindings = self.collect(b'(', b')', |parser| parser.binding(None))?;
        let path = find(&bindings, "path").and_then(Value::string);
        let offset = find(&bindings, "offset").and_then(Value::unsigned);
        let (Some(path), Some(offset)) = (path, offset) else {
            let message = "BLOBFILE needs a string `path` and an unsigned `offset`";
            return Err(self.error(at, message.into()));
        };
        if !self.at(b')') {
            return Err(self.unexpected("`)`"));
        }
        let form = Form::Blob(self.program.references.len());
        self.program.references.push(BlobReference {
            name: String::new(),
            function: String::new(),
            ty: ty.clone(),
            path: path.into(),
            offset,
            location,
        });
        Ok(Value { at, form })
    }
}

/// Tokens, lists and errors.
impl<'a> Parser<'a> {
    fn text(&self) -> &'a str {
        &self.source[self.token.range()]
    }

    /// The kind of the token after the next.
    fn peek_second(&self) -> Kind {
        lexer::token_at(self.source.as_bytes(), self.token.end).kind
    }

    fn advance(&mut self) {
        self.consumed = self.token.end;
        self.token = lexer::token_at(self.source.as_bytes(), self.consumed);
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

    /// A missing `;` is reported where it belongs, since the next token is usually on another line.
    fn semicolon(&mut self) -> Result<()> {
        let (between, found) = (self.consumed..self.token.start, self.expect(b';'));
        match found {
            Err(error) if self.source[between.clone()].contains(['\n', '\r']) => {
                Err(self.error(between.start, error.message))
            }
            _ => found,
        }
    }

    fn take(&mut self, kind: Kind, what: &str) -> Result<String> {
        if self.token.kind != kind {
            return Err(self.unexpected(what));
        }
        let text = self.text().to_owned();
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
        // Most lists are short, and a program keeps a great many of them.
        items.shrink_to_fit();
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
        const MAX_QUOTED: usize = 40;
        let message = match (self.token.kind, self.text()) {
            (Kind::End, _) => format!("expected {expected}, found the end of the file"),
            (Kind::Unclosed, opening) => format!("this `{opening}` is never closed"),
            (_, found) => format!("expected {expected}, found `{found:.MAX_QUOTED$}`"),
        };
        self.error(self.token.start, message)
    }

    fn error(&mut self, index: usize, message: String) -> Error {
        Error::at(self.locator.locate(index), message)
    }
}

fn find<'a>(bindings: &'a [Binding], name: &str) -> Option<&'a Value> {
    let binding = bindings.iter().rfind(|binding| binding.name == name)?;
    Some(&binding.value)
}
