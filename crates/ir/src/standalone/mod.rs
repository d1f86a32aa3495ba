//! One dispatch as a plain function on tensors, which the compiler takes as a model.
//!
//! The function is of use only if the compiler makes much the same kernel of it again. So the
//! kernel's operations keep their text and its dynamic extents stay dynamic. Only what ties it to a
//! device is replaced: loads become arguments, stores become results, and push constants become
//! constants. Tiled layouts are left out, since the compiler chooses those itself.
//!
//! `port` gets a tensor in or out of the function, and `text` reads and tidies the generic form.

mod port;
mod text;

use std::collections::{HashMap, HashSet};

pub use self::port::Port;
use self::port::{Transfer, type_text};
use self::text::{names_in, operand_name, result_name};
use crate::{Access, AccessKind, Integers, Kernel, Op, Unsupported};

/// A module whose function `main` computes what one dispatch does.
#[derive(Clone, Debug)]
pub struct Standalone {
    /// The module, mostly in the generic form.
    pub text: String,
    /// One for each tensor that the dispatch reads, in the order of [`Kernel::accesses`].
    pub arguments: Vec<Port>,
    /// Likewise for each that it writes.
    pub results: Vec<Port>,
    /// Whether the kernel had tensors with a tiled layout.
    pub was_tiled: bool,
}

/// Why a dispatch cannot be written as a function.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotStandalone {
    /// Its tensors are not known.
    #[error(transparent)]
    Unsupported(#[from] Unsupported),
    /// A function has no workgroups and no bindings.
    #[error("its `{0}` has a meaning only inside a kernel")]
    Operation(String),
    /// Packed elements are passed as bytes.
    #[error("its {0} does not fill whole bytes, so no .npy file can hold it")]
    PartOfByte(String),
}

impl Kernel<'_> {
    /// Its function for people to read: without locations and layouts, after the aliases it uses.
    pub fn listing(self) -> Option<String> {
        let function = text::rewritten(self.function()?, &HashMap::new());
        Some(self.module.aliases_for(&function) + &function)
    }

    /// The dispatch with these push constants as a function.
    pub fn standalone(self, constants: &[u32]) -> Result<Standalone, NotStandalone> {
        let accesses = self.accesses(constants)?;
        let (function, integers) = self.integers(constants)?;
        let body = function.body(0).ok_or(Unsupported::NoBody)?;
        let mut writer = Writer::default();
        for access in &accesses {
            let transfer = Transfer::of(self.module, access, &integers)?;
            match access.kind {
                AccessKind::Read => writer.read(transfer)?,
                AccessKind::Write => writer.write(transfer, function)?,
            }
        }
        for op in function.nested() {
            if let Some(new) = writer.replacement(op, &integers)? {
                writer.replaced.entry(op.index()).or_insert(new);
            }
        }

        let lines = body.ops().map(|op| text::rewritten(op, &writer.replaced));
        let main = writer.function(lines.collect())?;
        let module = self.module;
        let is_tiled = |access: &Access| access.view.tiling().is_some();
        Ok(Standalone {
            text: module.aliases_for(&main) + &main + &module.trailer_for([function].into_iter()),
            arguments: writer.arguments,
            results: writer.results,
            was_tiled: accesses.iter().any(is_tiled) || function.nested().any(changes_encoding),
        })
    }
}

fn changes_encoding(op: Op) -> bool {
    matches!(
        op.name(),
        "iree_encoding.set_encoding" | "iree_encoding.unset_encoding"
    )
}

#[derive(Default)]
struct Writer {
    arguments: Vec<Port>,
    results: Vec<Port>,
    /// The new text of operations, by their index.
    replaced: HashMap<usize, String>,
    /// For a value that is the extent of an argument, which argument and which dimension.
    extents: HashMap<usize, (usize, usize)>,
}

impl Writer {
    fn read(&mut self, transfer: Transfer) -> Result<(), NotStandalone> {
        let (load, number) = (transfer.op, self.arguments.len());
        for (extent, dimension) in transfer.dynamic_extents() {
            (self.extents.entry(extent.index())).or_insert((number, dimension));
        }
        // The argument stands for the conversion that may follow the load too.
        let last = transfer.tensor.producer().unwrap_or(load);
        self.replaced.insert(last.index(), String::new());
        let (port, lines) = transfer.argument(number, result_name(last))?;
        self.replaced.insert(load.index(), lines);
        self.arguments.push(port);
        Ok(())
    }

    fn write(&mut self, transfer: Transfer, function: Op) -> Result<(), NotStandalone> {
        let store = transfer.op;
        if let Some(outer) = store.parent().filter(|&parent| parent != function) {
            return Err(Unsupported::NestedStore(outer.name().into()).into());
        }
        let stored = store.operand(0).filter(|&stored| stored != transfer.tensor);
        let first = stored.and_then(|it| it.producer()).unwrap_or(store);
        let (port, lines) = transfer.result(self.results.len(), operand_name(first, 0))?;
        self.replaced.insert(store.index(), lines);
        self.results.push(port);
        Ok(())
    }

    /// The new text of an operation that is not one of the accesses. None if it keeps its text.
    fn replacement(&self, op: Op, integers: &Integers) -> Result<Option<String>, Unsupported> {
        let Some(result) = op.result(0).filter(|_| op.results().len() == 1) else {
            return Ok((op.name() == "func.return").then(String::new));
        };
        let name = result_name(op);
        let ty = || type_text(result).ok_or_else(|| Unsupported::malformed(op));
        if let Some(&(number, dimension)) = self.extents.get(&result.index()) {
            let (index, ty) = (op.index(), &self.arguments[number].declared);
            return Ok(Some(format!(
                "%dimension{index} = arith.constant {dimension} : index\n\
                 {name} = tensor.dim %in{number}, %dimension{index} : {ty}"
            )));
        }
        Ok(
            match (op.name(), op.dispatch_name(), integers.get(result)) {
                ("hal.interface.constant.load", _, Some(value))
                | (_, Some("workload.ordinal"), Some(value)) => {
                    Some(format!("{name} = arith.constant {value} : {}", ty()?))
                }
                ("hal.interface.binding.subspan", ..) => Some(String::new()),
                // Only the shape of this tensor matters, or it would be an argument.
                (_, Some("tensor.load"), _) => {
                    let sizes = port::size_operands(op).map(|position| operand_name(op, position));
                    let sizes = Vec::from_iter(sizes).join(", ");
                    Some(format!("{name} = tensor.empty({sizes}) : {}", ty()?))
                }
                _ if changes_encoding(op) => {
                    let (source, ty) = (operand_name(op, 0), ty()?);
                    let from = op.operand(0).and_then(type_text).unwrap_or_default();
                    Some(format!("{name} = tensor.cast {source} : {from} to {ty}"))
                }
                _ => None,
            },
        )
    }

    /// The text of `main`. Operations that no result depends on, such as the arithmetic on offsets,
    /// are left out.
    fn function(&self, operations: Vec<String>) -> Result<String, NotStandalone> {
        let listed = |ports: &[Port], item: fn(usize, &str) -> String| {
            let items = (ports.iter().enumerate()).map(|(n, port)| item(n, &port.declared));
            Vec::from_iter(items).join(", ")
        };
        let arguments = listed(&self.arguments, |number, ty| format!("%in{number}: {ty}"));
        let results = listed(&self.results, |number, _| format!("%out{number}"));
        let types = listed(&self.results, |_, ty| ty.into());
        let signature = Vec::from_iter(self.results.iter().map(Port::as_result)).join(", ");
        let last = format!("\"func.return\"({results}) : ({types}) -> ()");

        let mut used: HashSet<&str> = names_in(&last).collect();
        let mut kept = vec![&last];
        for operation in operations.iter().rev() {
            // The lines of its regions are indented, and define nothing for the others.
            let outermost = operation.lines().filter(|line| line.starts_with('%'));
            let mut defined = outermost.flat_map(|line| line.split('=').take(1).flat_map(names_in));
            if defined.any(|name| used.contains(name)) {
                used.extend(names_in(operation));
                kept.push(operation);
            }
        }
        let lines = kept.iter().rev().flat_map(|operation| operation.lines());
        let body: String = lines.flat_map(|line| ["  ", line, "\n"]).collect();
        let is_of_kernels = |name: &&str| name.starts_with("hal.") || name.contains(".dispatch.");
        match body.split('"').skip(1).step_by(2).find(is_of_kernels) {
            Some(name) => Err(NotStandalone::Operation(name.into())),
            None => Ok(format!(
                "func.func @main({arguments}) -> ({signature}) {{\n{body}}}\n"
            )),
        }
    }
}
