//! Operations, blocks and values, whatever their dialect.
//!
//! A module owns them in flat lists, and lends handles that are as cheap as an index. Operations
//! are listed in the order of the text, so those nested in one follow it without a gap.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::function::Functions;
use crate::kernel::Kernels;
use crate::{Attribute, Dictionary, Type};

/// A range of the module's text.
pub(crate) type Span = Range<usize>;

/// A parsed file.
#[derive(Default)]
pub struct Module {
    pub(crate) text: String,
    pub(crate) ops: Vec<OpData>,
    pub(crate) blocks: Vec<BlockData>,
    pub(crate) values: Vec<ValueData>,
    /// What each `#name` and `!name` stands for.
    pub(crate) aliases: HashMap<String, Span>,
    /// The quoted bytes of each `dense_resource`.
    pub(crate) resources: HashMap<String, Span>,
    /// The `{-# #-}` sections that hold the resources.
    pub(crate) trailers: Vec<Span>,
    /// The large `dense<>` literals outside kernels, in order.
    pub(crate) weights: Vec<Span>,
    /// The rows of the table of uses, by the place of their dispatch. They are found on first use.
    pub(crate) use_rows: OnceLock<HashMap<String, Vec<Span>>>,
    pub(crate) kernels: Kernels,
    pub(crate) functions: Functions,
}

#[derive(Default)]
pub(crate) struct OpData {
    pub(crate) name: Span,
    pub(crate) text: Span,
    /// What is inside `loc()`. It is most of a file and is seldom needed, so it is read on demand.
    pub(crate) location: Span,
    pub(crate) operands: Vec<usize>,
    pub(crate) results: Range<usize>,
    pub(crate) properties: Dictionary,
    pub(crate) attributes: Dictionary,
    /// The blocks of each region.
    pub(crate) regions: Vec<Vec<usize>>,
    pub(crate) successors: Vec<usize>,
    pub(crate) block: Option<usize>,
    /// The first operation that is not nested in this one.
    pub(crate) end: usize,
}

pub(crate) struct BlockData {
    pub(crate) owner: usize,
    pub(crate) arguments: Range<usize>,
    pub(crate) ops: Vec<usize>,
}

pub(crate) struct ValueData {
    pub(crate) ty: Arc<Type>,
    pub(crate) definition: Definition,
    /// Each operation that takes it, and as which operand.
    pub(crate) uses: Vec<(usize, usize)>,
}

#[derive(Clone, Copy)]
pub(crate) enum Definition {
    ResultOf(usize),
    ArgumentOf(usize),
}

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident, $get:ident, $list:ident, $data:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name<'m> {
            pub(crate) module: &'m Module,
            index: usize,
        }

        impl<'m> $name<'m> {
            /// Its number among all of its kind in the module.
            pub fn index(self) -> usize {
                self.index
            }

            pub(crate) fn data(self) -> &'m $data {
                &self.module.$list[self.index]
            }
        }

        impl PartialEq for $name<'_> {
            fn eq(&self, other: &Self) -> bool {
                self.index == other.index && std::ptr::eq(self.module, other.module)
            }
        }

        impl Eq for $name<'_> {}

        impl fmt::Debug for $name<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({})", stringify!($name), self.index)
            }
        }

        impl Module {
            /// The one whose `index()` this is.
            pub fn $get(&self, index: usize) -> $name<'_> {
                $name { module: self, index }
            }
        }
    };
}

handle!(
    /// An operation.
    Op, op, ops, OpData
);
handle!(
    /// A list of operations with arguments.
    Block, block, blocks, BlockData
);
handle!(
    /// A result of an operation or an argument of a block.
    Value, value, values, ValueData
);

impl Module {
    /// The text that was parsed.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Every operation at any depth, in the order of the text.
    pub fn ops(&self) -> impl Iterator<Item = Op<'_>> {
        (0..self.ops.len()).map(|index| self.op(index))
    }

    pub(crate) fn slice(&self, span: &Span) -> &str {
        &self.text[span.clone()]
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Module({} operations)", self.ops.len())
    }
}

impl<'m> Op<'m> {
    /// Its name with the dialect, such as `arith.addf`.
    pub fn name(self) -> &'m str {
        self.module.slice(&self.data().name)
    }

    /// The module that it is in.
    pub fn module(self) -> &'m Module {
        self.module
    }

    /// Its text, with its regions.
    pub fn text(self) -> &'m str {
        self.module.slice(&self.data().text)
    }

    /// The values that it takes.
    pub fn operands(self) -> impl ExactSizeIterator<Item = Value<'m>> + Clone {
        (self.data().operands.iter()).map(move |&index| self.module.value(index))
    }

    /// One of its operands.
    pub fn operand(self, position: usize) -> Option<Value<'m>> {
        Some(self.module.value(*self.data().operands.get(position)?))
    }

    /// Its operands in the `N` groups that `operandSegmentSizes` gives, if it has so many.
    pub fn operand_groups<const N: usize>(self) -> Option<[Vec<Value<'m>>; N]> {
        let sizes = self.attribute("operandSegmentSizes")?.as_integers()?;
        let mut operands = self.operands();
        let groups = sizes.into_iter().map(|size| {
            let size = usize::try_from(size).ok()?;
            (size <= operands.len()).then(|| operands.by_ref().take(size).collect())
        });
        groups.collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    /// The values that it defines.
    pub fn results(self) -> impl ExactSizeIterator<Item = Value<'m>> + Clone {
        (self.data().results.clone()).map(move |index| self.module.value(index))
    }

    /// One of its results.
    pub fn result(self, position: usize) -> Option<Value<'m>> {
        Some(
            self.module
                .value(self.data().results.clone().nth(position)?),
        )
    }

    /// The property or attribute of that name.
    pub fn attribute(self, name: &str) -> Option<&'m Attribute> {
        let data = self.data();
        (data.properties.get(name)).or_else(|| data.attributes.get(name))
    }

    /// Its `sym_name`.
    pub fn symbol(self) -> Option<&'m str> {
        self.attribute("sym_name")?.as_str()
    }

    /// The blocks of each of its regions.
    pub fn regions(self) -> impl Iterator<Item = impl ExactSizeIterator<Item = Block<'m>>> {
        (self.data().regions.iter())
            .map(move |blocks| blocks.iter().map(move |&index| self.module.block(index)))
    }

    /// The blocks to which it may branch.
    pub fn successors(self) -> impl ExactSizeIterator<Item = Block<'m>> {
        (self.data().successors.iter()).map(move |&index| self.module.block(index))
    }

    /// The block of a region that has exactly one.
    pub fn body(self, region: usize) -> Option<Block<'m>> {
        match self.data().regions.get(region)?[..] {
            [index] => Some(self.module.block(index)),
            _ => None,
        }
    }

    /// The operations inside it at any depth, in the order of the text.
    pub fn nested(self) -> impl DoubleEndedIterator<Item = Op<'m>> {
        (self.index + 1..self.data().end).map(move |index| self.module.op(index))
    }

    /// The block that it is in.
    pub fn block(self) -> Option<Block<'m>> {
        Some(self.module.block(self.data().block?))
    }

    /// The operation in one of whose regions it is.
    pub fn parent(self) -> Option<Op<'m>> {
        Some(self.block()?.owner())
    }

    /// Its parent, that one's parent, and so on.
    pub fn ancestors(self) -> impl Iterator<Item = Op<'m>> {
        std::iter::successors(self.parent(), |op| op.parent())
    }
}

impl<'m> Block<'m> {
    /// The operation in one of whose regions it is.
    pub fn owner(self) -> Op<'m> {
        self.module.op(self.data().owner)
    }

    /// The values that it is entered with.
    pub fn arguments(self) -> impl ExactSizeIterator<Item = Value<'m>> + Clone {
        (self.data().arguments.clone()).map(move |index| self.module.value(index))
    }

    /// One of its arguments.
    pub fn argument(self, position: usize) -> Option<Value<'m>> {
        let index = self.data().arguments.clone().nth(position)?;
        Some(self.module.value(index))
    }

    /// Its own operations, without those nested in them.
    pub fn ops(self) -> impl DoubleEndedIterator<Item = Op<'m>> {
        (self.data().ops.iter()).map(move |&index| self.module.op(index))
    }

    /// Its last operation, which yields or returns.
    pub fn terminator(self) -> Option<Op<'m>> {
        self.ops().next_back()
    }
}

impl<'m> Value<'m> {
    /// Its type.
    pub fn ty(self) -> &'m Type {
        &self.data().ty
    }

    /// The operation whose result it is.
    pub fn producer(self) -> Option<Op<'m>> {
        match self.data().definition {
            Definition::ResultOf(op) => Some(self.module.op(op)),
            Definition::ArgumentOf(_) => None,
        }
    }

    /// The block whose argument it is.
    pub fn block(self) -> Option<Block<'m>> {
        match self.data().definition {
            Definition::ResultOf(_) => None,
            Definition::ArgumentOf(block) => Some(self.module.block(block)),
        }
    }

    /// Which of those results or arguments it is.
    pub fn position(self) -> usize {
        self.index
            - match self.data().definition {
                Definition::ResultOf(op) => self.module.ops[op].results.start,
                Definition::ArgumentOf(block) => self.module.blocks[block].arguments.start,
            }
    }

    /// Each operation that takes it, and as which operand.
    pub fn uses(self) -> impl ExactSizeIterator<Item = (Op<'m>, usize)> {
        (self.data().uses.iter()).map(move |&(op, position)| (self.module.op(op), position))
    }
}
