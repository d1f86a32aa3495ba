//! Operations, their regions, and the names of values.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::{Parsed, Parser, Problem};
use crate::Type;
use crate::tree::{BlockData, Definition, OpData, Span, ValueData};

/// `%name#result` as an operand.
pub(super) struct Use {
    pub(super) offset: usize,
    result: usize,
    op: usize,
    position: usize,
}

/// `^label` as a successor.
pub(super) struct Branch<'t> {
    offset: usize,
    label: &'t str,
    op: usize,
}

/// `%name:count` before an operation.
struct Group<'t> {
    offset: usize,
    name: &'t str,
    count: usize,
}

impl<'t> Parser<'t> {
    /// `%a, %b:2 = "name"(%c)[^successor] <{properties}> ({regions}) {attributes} : (T) -> T loc()`
    pub(super) fn operation(&mut self, block: Option<usize>) -> Parsed<usize> {
        let (start, index) = (self.cursor.start(), self.module.ops.len());
        let groups = match self.cursor.peek() {
            Some(b'%') => self.list("=", Self::group)?,
            _ => Vec::new(),
        };
        let name = match self.cursor.peek() {
            Some(b'"') => self.cursor.quoted()?,
            Some(b'a'..=b'z') => return self.cursor.fail(Problem::CustomForm),
            _ => return self.cursor.fail(Problem::Expected("an operation")),
        };
        let is_executable = &self.cursor.text[name.clone()] == "hal.executable";
        self.module.ops.push(OpData {
            name,
            block,
            ..OpData::default()
        });
        self.cursor.expect("(")?;
        self.list(")", |this| this.operand(index))?;
        if self.cursor.eat("[") {
            self.list("]", |this| this.successor(index))?;
        }
        if self.cursor.eat("<") {
            self.module.ops[index].properties = self.shared_dictionary()?;
            self.cursor.expect(">")?;
        }
        let weights = self.module.weights.len();
        if self.cursor.eat("(") {
            let regions = self.list(")", |this| this.nested(|this| this.region(index)))?;
            self.module.ops[index].regions = regions;
        }
        if is_executable {
            self.module.weights.truncate(weights);
        }
        if self.cursor.peek() == Some(b'{') {
            self.module.ops[index].attributes = self.shared_dictionary()?;
        }
        let results = self.results(index, &groups)?;
        let location = self.location()?;
        let end = self.module.ops.len();
        let op = &mut self.module.ops[index];
        (op.results, op.location, op.end) = (results, location, end);
        op.text = start..self.cursor.at;
        Ok(index)
    }

    fn group(&mut self) -> Parsed<Group<'t>> {
        let offset = self.cursor.start();
        let name = self.cursor.prefixed("%")?;
        let count = match self.cursor.eat(":") {
            true => self.cursor.count::<u32>()? as usize,
            false => 1,
        };
        Ok(Group {
            offset,
            name,
            count,
        })
    }

    fn operand(&mut self, op: usize) -> Parsed<()> {
        let offset = self.cursor.start();
        let name = self.cursor.prefixed("%")?;
        let result = match self.cursor.eat("#") {
            true => self.cursor.count()?,
            false => 0,
        };
        let operands = &mut self.module.ops[op].operands;
        let position = operands.len();
        operands.push(0);
        let operand = Use {
            offset,
            result,
            op,
            position,
        };
        match self.names.get(name) {
            Some(values) => self.resolve(&operand, values.clone())?,
            None => self.early_uses.entry(name).or_default().push(operand),
        }
        Ok(())
    }

    fn successor(&mut self, op: usize) -> Parsed<()> {
        let offset = self.cursor.start();
        let label = self.cursor.prefixed("^")?;
        self.branches.push(Branch { offset, label, op });
        Ok(())
    }

    fn resolve(&mut self, operand: &Use, mut values: Range<usize>) -> Parsed<()> {
        let Some(value) = values.nth(operand.result) else {
            return self.fail_at(operand.offset, Problem::Undefined);
        };
        self.module.ops[operand.op].operands[operand.position] = value;
        (self.module.values[value].uses).push((operand.op, operand.position));
        Ok(())
    }

    /// Reads the operation's type, and defines its results.
    fn results(&mut self, op: usize, groups: &[Group<'t>]) -> Parsed<Range<usize>> {
        self.cursor.expect(":")?;
        if self.cursor.peek() != Some(b'(') {
            return self.cursor.fail(Problem::Token("("));
        }
        self.cursor.bracketed()?;
        self.cursor.expect("->")?;
        let offset = self.cursor.start();
        let types = match self.cursor.eat("(") {
            true => self.list(")", Self::shared_type)?,
            false => vec![self.shared_type()?],
        };
        let named: usize = groups.iter().map(|group| group.count).sum();
        if !groups.is_empty() && named != types.len() {
            return self.fail_at(offset, Problem::Expected("one type for each result"));
        }
        let first = self.module.values.len();
        for ty in types {
            self.add_value(ty, Definition::ResultOf(op));
        }
        let mut next = first;
        for group in groups {
            self.define(group.offset, group.name, next..next + group.count)?;
            next += group.count;
        }
        Ok(first..self.module.values.len())
    }

    fn add_value(&mut self, ty: Arc<Type>, definition: Definition) {
        self.module.values.push(ValueData {
            ty,
            definition,
            uses: Vec::new(),
        });
    }

    fn define(&mut self, offset: usize, name: &'t str, values: Range<usize>) -> Parsed<()> {
        if self.names.insert(name, values.clone()).is_some() {
            return self.fail_at(offset, Problem::Redefined);
        }
        self.scope.push(name);
        if !self.early_uses.is_empty() {
            for operand in self.early_uses.remove(name).unwrap_or_default() {
                self.resolve(&operand, values.clone())?;
            }
        }
        Ok(())
    }

    /// What is inside the `loc()` that may be next. Without one, the empty span here.
    fn location(&mut self) -> Parsed<Span> {
        let before = self.cursor;
        if self.cursor.eat("loc") && self.cursor.peek() == Some(b'(') {
            return self.cursor.bracketed();
        }
        self.cursor = before;
        Ok(before.at..before.at)
    }

    fn region(&mut self, owner: usize) -> Parsed<Vec<usize>> {
        let (offset, outer_names) = (self.cursor.start(), self.scope.len());
        self.cursor.expect("{")?;
        let (mut blocks, mut labels) = (Vec::new(), HashMap::new());
        let outer_branches = self.branches.len();
        while !self.cursor.eat("}") {
            match (self.cursor.peek(), blocks.last()) {
                (None, _) => return self.fail_at(offset, Problem::Unclosed),
                (Some(b'^'), _) | (_, None) => blocks.push(self.block(owner, &mut labels)?),
                (_, Some(&block)) => {
                    let op = self.operation(Some(block))?;
                    self.module.blocks[block].ops.push(op);
                }
            }
        }
        for name in self.scope.drain(outer_names..) {
            self.names.remove(name);
        }
        for Branch { offset, label, op } in self.branches.split_off(outer_branches) {
            let Some(&block) = labels.get(label) else {
                return self.fail_at(offset, Problem::Undefined);
            };
            self.module.ops[op].successors.push(block);
        }
        Ok(blocks)
    }

    /// Starts a block, and reads its label if it has one.
    fn block(&mut self, owner: usize, labels: &mut HashMap<&'t str, usize>) -> Parsed<usize> {
        let (index, first) = (self.module.blocks.len(), self.module.values.len());
        if self.cursor.peek() == Some(b'^') {
            labels.insert(self.cursor.prefixed("^")?, index);
            if self.cursor.eat("(") {
                self.list(")", |this| this.argument(index))?;
            }
            self.cursor.expect(":")?;
        }
        self.module.blocks.push(BlockData {
            owner,
            arguments: first..self.module.values.len(),
            ops: Vec::new(),
        });
        Ok(index)
    }

    fn argument(&mut self, block: usize) -> Parsed<()> {
        let (offset, index) = (self.cursor.start(), self.module.values.len());
        let name = self.cursor.prefixed("%")?;
        self.cursor.expect(":")?;
        let ty = self.shared_type()?;
        self.location()?;
        self.add_value(ty, Definition::ArgumentOf(block));
        self.define(offset, name, index..index + 1)
    }
}
