//! The tensors that the host's functions take and return.
//!
//! A function's own type only says `!hal.buffer_view`. The tensor's type is on the operation that
//! imports or exports it, which may be in a function that it calls.

use std::collections::HashMap;

use halscope_tensor::{DType, ShapedType};

use crate::integer::{Integers, passed_through};
use crate::parse::leading_type;
use crate::{Attribute, Module, Op, Type, Value};

/// How many calls are followed from a function to its tensors. A wrapper needs one.
const MAX_CALLS: usize = 8;

/// A function outside the executables.
#[derive(Clone, Copy, Debug)]
pub struct Function<'m> {
    op: Op<'m>,
}

/// The type of an argument or a result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostTensor {
    /// The type of an element, with the signedness that the model gave it.
    pub dtype: DType,
    /// The extents. None stands for a dynamic one that is not known.
    pub shape: Vec<Option<u64>>,
}

impl HostTensor {
    /// Its type when it takes `len` bytes. That settles one unknown extent, but not two.
    pub fn with_len(&self, len: u64) -> Option<ShapedType> {
        let with = |unknown: u64| {
            let shape: Vec<u64> = self.shape.iter().map(|n| n.unwrap_or(unknown)).collect();
            ShapedType::new(shape, self.dtype)
        };
        let ty = match self.shape.iter().filter(|n| n.is_none()).count() {
            0 => with(0)?,
            1 => {
                let row_bits = with(1)?.count() * u64::from(self.dtype.bits());
                let rows = len.checked_mul(8)?.checked_div(row_bits)?;
                // Rows of less than a byte can give one length in several ways.
                if rows > 0 && with(rows - 1)?.byte_len() == len {
                    return None;
                }
                with(rows)?
            }
            _ => return None,
        };
        ty.stored_in(len)
    }
}

/// The host's functions by name: the index of each, and those of the operations that return from
/// it.
#[derive(Default)]
pub(crate) struct Functions(HashMap<String, (usize, Vec<usize>)>);

impl Functions {
    pub(crate) fn of(module: &Module) -> Self {
        let functions = (module.ops())
            .filter(|op| matches!(op.name(), "util.func" | "func.func"))
            .filter(|op| op.ancestors().all(|outer| outer.name() == "builtin.module"))
            .filter_map(|op| {
                let returns = (op.regions().flatten())
                    .filter_map(|block| block.terminator())
                    .filter(|last| matches!(last.name(), "util.return" | "func.return"));
                let returns = returns.map(Op::index).collect();
                Some((op.symbol()?.into(), (op.index(), returns)))
            });
        Self(functions.collect())
    }
}

impl Module {
    /// The host's function of that name.
    pub fn function(&self, name: &str) -> Option<Function<'_>> {
        let op = self.op(self.functions.0.get(name)?.0);
        Some(Function { op })
    }

    /// The host's functions that an application can call, in no order.
    pub fn public_functions(&self) -> impl Iterator<Item = Function<'_>> {
        let ops = self.functions.0.values().map(|&(op, _)| self.op(op));
        ops.filter(|op| {
            op.attribute("sym_visibility").and_then(Attribute::as_str) != Some("private")
        })
        .map(|op| Function { op })
    }
}

impl<'m> Function<'m> {
    /// Its `util.func`.
    pub fn op(self) -> Op<'m> {
        self.op
    }

    /// The type of each argument. None for one that is no tensor, or that is never used.
    pub fn arguments(self) -> Vec<Option<HostTensor>> {
        (self
            .entry_arguments()
            .map(|argument| imported(argument, MAX_CALLS)))
        .collect()
    }

    /// The type of each result. None for one that is no tensor, or whose type is not known.
    ///
    /// Dynamic extents are worked out from `dispatched`, which may be empty: it has the
    /// [`Op::index`] of each `stream.cmd.dispatch` that ran, with the push constants that it gave.
    pub fn results<'a>(
        self,
        dispatched: impl IntoIterator<Item = (usize, &'a [u32])>,
    ) -> Vec<Option<HostTensor>> {
        let module = self.op.module;
        let mut integers = Integers::default();
        for (site, constants) in dispatched {
            learn_from_constants(&mut integers, module.op(site), constants);
        }
        module.ops().for_each(|op| integers.evaluate(op));
        let count = self.returns().next().map_or(0, |op| op.operands().len());
        let result = |position| {
            let mut types = (self.returns()).map(|op| exported(op.operand(position)?, &integers));
            let first = types.next()??;
            (types.all(|other| other.as_ref() == Some(&first))).then_some(first)
        };
        (0..count)
            .map(|position| result(position).or_else(|| self.declared_result(position)))
            .collect()
    }

    /// Whether the result at `position` is in a buffer, as a tensor is and a scalar is not.
    pub fn returns_buffer(self, position: usize) -> bool {
        let returned = self.returns().next().and_then(|op| op.operand(position));
        returned.is_some_and(
            |value| matches!(value.ty(), Type::Dialect(ty) if ty.name.starts_with("hal.buffer")),
        )
    }

    /// The result's type in the compiler's note of the model's signature. An argument that is only
    /// returned is never imported, so its type is nowhere else.
    fn declared_result(self, position: usize) -> Option<HostTensor> {
        let reflection = self.op.attribute("iree.reflection")?;
        let declaration = reflection.get("iree.abi.declaration")?.as_str()?;
        let (_, rest) = declaration.split_once(&format!("%output{position}: "))?;
        let ty = leading_type(rest)?;
        let tensor = ty.as_tensor()?;
        Some(HostTensor {
            dtype: tensor.dtype()?,
            shape: tensor.shape.clone(),
        })
    }

    fn entry_arguments(self) -> impl Iterator<Item = Value<'m>> {
        (self.op.regions().flatten().take(1)).flat_map(|entry| entry.arguments())
    }

    fn returns(self) -> impl Iterator<Item = Op<'m>> {
        let module = self.op.module;
        let entry = self
            .op
            .symbol()
            .and_then(|name| module.functions.0.get(name));
        (entry.into_iter())
            .flat_map(move |(_, returns)| returns.iter().map(move |&op| module.op(op)))
    }
}

fn callee(call: Op<'_>) -> Option<Function<'_>> {
    match call.attribute("callee")? {
        Attribute::Symbol(path) => call.module.function(path.last()?),
        _ => None,
    }
}

/// The tensor that a buffer view is imported as, here or at most `calls` calls deeper.
fn imported(view: Value, calls: usize) -> Option<HostTensor> {
    let mut users = view.uses().map(|(op, _)| op);
    if let Some(import) = users.find(|op| op.name() == "stream.tensor.import") {
        return typed(import, "result_encoding", &Integers::default());
    }
    let (inner, position) = view.uses().find_map(|(op, at)| Some((callee(op)?, at)))?;
    imported(
        inner.entry_arguments().nth(position)?,
        calls.checked_sub(1)?,
    )
}

/// The tensor that a buffer view was exported from, or imported as if it is an argument.
fn exported(mut view: Value, integers: &Integers) -> Option<HostTensor> {
    for _ in 0..MAX_CALLS {
        let Some(op) = view.producer() else {
            return imported(view, MAX_CALLS);
        };
        if op.name() == "stream.tensor.export" {
            return typed(op, "source_encoding", integers);
        }
        let mut returns = callee(op)?.returns();
        let only = returns.next().filter(|_| returns.next().is_none())?;
        view = only.operand(view.position())?;
    }
    None
}

/// The tensor of an import or an export, whose dynamic extents follow its first operand.
fn typed(op: Op, attribute: &str, integers: &Integers) -> Option<HostTensor> {
    let tensor = op.attribute(attribute)?.as_type()?.as_tensor()?;
    let extents: Vec<Value> = op.operands().skip(1).collect();
    Some(HostTensor {
        dtype: tensor.dtype()?,
        shape: integers.shape(&tensor.shape, &extents),
    })
}

/// Works back from a site's push constants to the host's values. The compiler passes a 64-bit size
/// as two constants: the size truncated, and then the size shifted right and truncated.
fn learn_from_constants(integers: &mut Integers, site: Op, constants: &[u32]) {
    let Some([_, operands, ..]) = site.operand_groups::<6>() else {
        return;
    };
    let source = |value: Value<'_>, names: &[&str]| {
        let op = value.producer().filter(|op| names.contains(&op.name()))?;
        Some(op.operand(0)?.index())
    };
    let from = |value: usize, names: &[&str]| source(site.module.value(value), names);
    let casts = ["arith.index_castui", "arith.index_cast", "arith.trunci"];
    for (position, (&operand, &low)) in operands.iter().zip(constants).enumerate() {
        let Some(whole) = source(operand, &casts) else {
            continue;
        };
        // A high half is taken together with the low one before it.
        if from(whole, &["arith.shrui"]).is_some() {
            continue;
        }
        let next = operands.get(position + 1).zip(constants.get(position + 1));
        let high = next.filter(|(next, _)| {
            (source(**next, &casts).and_then(|shifted| from(shifted, &["arith.shrui"]))).is_some()
        });
        let known = i64::from(low) | high.map_or(0, |(_, &high)| i64::from(high) << 32);
        let whole = site.module.value(whole);
        for value in std::iter::successors(Some(whole), |&v| passed_through(v)).take(MAX_CALLS) {
            integers.set(value, Some(known));
        }
    }
}
