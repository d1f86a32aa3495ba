//! SPIR-V modules: the entry points, and what the declarations before the code say of them.

use std::collections::{HashMap, HashSet};

use super::kernel::checked_binding_count;
use super::{Executable, Kernel};
use crate::{Reader, Result, Tree, Value};

const OP_ENTRY_POINT: u16 = 15;
const OP_EXECUTION_MODE: u16 = 16;
const OP_TYPE_BOOL: u16 = 20;
const OP_TYPE_INT: u16 = 21;
const OP_TYPE_FLOAT: u16 = 22;
const OP_TYPE_VECTOR: u16 = 23;
const OP_TYPE_MATRIX: u16 = 24;
const OP_TYPE_ARRAY: u16 = 28;
const OP_TYPE_STRUCT: u16 = 30;
const OP_TYPE_POINTER: u16 = 32;
const OP_CONSTANT: u16 = 43;
const OP_FUNCTION: u16 = 54;
const OP_VARIABLE: u16 = 59;
const OP_DECORATE: u16 = 71;

const MODE_LOCAL_SIZE: u32 = 17;
const STORAGE_WORKGROUP: u32 = 4;
const DECORATION_NON_WRITABLE: u32 = 24;
const DECORATION_BINDING: u32 = 33;

pub(super) fn detect(data: &[u8]) -> bool {
    data.starts_with(&0x0723_0203_u32.to_le_bytes())
}

pub(super) fn read<'a>(file: Reader<'a>, into: &mut Executable<'a>, tree: &mut Tree) -> Result<()> {
    into.is_code("spv", file.data());
    into.target = tree.group("header", |tree| -> Result<_> {
        tree.hex("magic", file.u32(0)?);
        let [_, minor, major, _] = tree.hex("version", file.u32(4)?).to_le_bytes();
        tree.hex("generator", file.u32(8)?);
        tree.number("id bound", file.u32(12)?);
        Ok(format!("spirv {major}.{minor}"))
    })?;

    let mut module = Declarations::default();
    let walked = module.read(file, tree);
    tree.recover(walked);
    // Variables belong to the module, so they describe an entry point only if it is alone.
    let is_alone = module.entry_points.len() == 1;
    for (id, name) in &module.entry_points {
        let workgroup_size = module.local_sizes.get(id).copied();
        into.kernels.push(Kernel {
            name: name.clone(),
            workgroup_size,
            ..Kernel::default()
        });
    }
    if is_alone && let Some(kernel) = into.kernels.last_mut() {
        kernel.shared_memory = Some(module.shared_memory);
        kernel.code = Some(file.data().into());
        kernel.bindings = module.bindings(file.offset(0), tree)?;
    }
    Ok(())
}

#[derive(Default)]
struct Declarations {
    entry_points: Vec<(u32, String)>,
    local_sizes: HashMap<u32, [u32; 3]>,
    /// Each variable that is bound, with its binding.
    bound: Vec<(u32, u32)>,
    non_writable: HashSet<u32>,
    /// By id: the value of a constant, the size of a type, or of what a pointer type points to.
    numbers: HashMap<u32, u64>,
    shared_memory: u64,
}

impl Declarations {
    fn read(&mut self, file: Reader<'_>, tree: &mut Tree) -> Result<()> {
        let (mut at, mut code_start) = (20, None);
        while at < file.len() {
            let (opcode, words) = (file.u16(at)?.value, file.u16(at + 2)?.value);
            if words == 0 {
                return Err(file.error(at, "the instruction has a length of 0"));
            }
            let instruction = file.window("instruction", at, 4 * u64::from(words))?;
            if opcode == OP_FUNCTION {
                code_start.get_or_insert(at);
            }
            self.declare(opcode, instruction, tree)?;
            at += instruction.len();
        }
        let code_start = code_start.ok_or_else(|| file.error(at, "the module has no function"))?;
        tree.bytes("declarations", file.offset(20)..file.offset(code_start));
        tree.bytes("code", file.offset(code_start)..file.offset(at));
        Ok(())
    }

    fn declare(&mut self, opcode: u16, instruction: Reader<'_>, tree: &mut Tree) -> Result<()> {
        let word = |index: u64| Ok(instruction.u32(4 * index)?.value);
        let number = |index| -> Result<u64> { Ok(*self.numbers.get(&word(index)?).unwrap_or(&0)) };
        let (id, value) = match opcode {
            OP_TYPE_BOOL => (word(1)?, 4),
            OP_TYPE_INT | OP_TYPE_FLOAT => (word(1)?, (word(2)? / 8).into()),
            OP_TYPE_VECTOR | OP_TYPE_MATRIX => {
                (word(1)?, number(2)?.saturating_mul(word(3)?.into()))
            }
            OP_TYPE_ARRAY => (word(1)?, number(2)?.saturating_mul(number(3)?)),
            OP_TYPE_STRUCT => {
                let members = (2..instruction.len() / 4).flat_map(number);
                (word(1)?, members.fold(0, u64::saturating_add))
            }
            OP_TYPE_POINTER => (word(1)?, number(3)?),
            OP_CONSTANT => (word(2)?, word(3)?.into()),
            OP_VARIABLE if word(3)? == STORAGE_WORKGROUP => {
                self.shared_memory = self.shared_memory.saturating_add(number(1)?);
                return Ok(());
            }
            _ => return self.annotate(opcode, instruction, tree),
        };
        self.numbers.insert(id, value);
        Ok(())
    }

    fn annotate(&mut self, opcode: u16, instruction: Reader<'_>, tree: &mut Tree) -> Result<()> {
        let word = |index: u64| -> Result<u32> { Ok(instruction.u32(4 * index)?.value) };
        match opcode {
            OP_ENTRY_POINT => {
                let name = tree.text("entry point", instruction.c_string(12)?);
                self.entry_points.push((word(2)?, name));
            }
            OP_EXECUTION_MODE if word(2)? == MODE_LOCAL_SIZE => {
                let [x, y, z] = [word(3)?, word(4)?, word(5)?];
                let size = Value::Text(format!("{x}x{y}x{z}"));
                tree.add("workgroup size", instruction.bytes(12, 12)?.range(), size);
                self.local_sizes.insert(word(1)?, [x, y, z]);
            }
            OP_DECORATE if word(2)? == DECORATION_BINDING => self.bound.push((word(1)?, word(3)?)),
            OP_DECORATE if word(2)? == DECORATION_NON_WRITABLE => {
                self.non_writable.insert(word(1)?);
            }
            _ => {}
        }
        Ok(())
    }

    /// A binding is read-only if every variable that aliases it is.
    fn bindings(&self, offset: usize, tree: &mut Tree) -> Result<Option<Vec<Option<bool>>>> {
        let Some(last) = self.bound.iter().map(|&(_, binding)| binding).max() else {
            return Ok(None);
        };
        let mut bindings = vec![None; checked_binding_count(u64::from(last) + 1, offset, tree)?];
        for (variable, binding) in &self.bound {
            *bindings[*binding as usize].get_or_insert(true) &=
                self.non_writable.contains(variable);
        }
        Ok(Some(bindings))
    }
}
