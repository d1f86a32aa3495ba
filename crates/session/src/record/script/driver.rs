//! A module that makes a script's calls again, for `iree-run-module` to record.
//!
//! It is written in the VM's assembly language, whose assembler comes with IREE's runtime, so a
//! script that only loads a `.vmfb` needs no compiler. It has no loop: each buffer stays in a
//! register from the call that returns it to the last that takes it.
//!
//! The VM has one way to make the host read a buffer, which is to print it. That maps the whole
//! buffer whatever the view says, so each result is printed as one byte.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Write;
use std::{fs, io};

use super::journal::{Buffer, Call, Value};

/// The registers below these numbers are the prelude's.
const FIRST_REFERENCE: usize = 2;
const FIRST_INTEGER: usize = 8;
/// The extents of a buffer view go here, above any register that a call's own numbers take.
const FIRST_EXTENT: usize = 1024;

const PRELUDE: &str = include_str!("driver.vmasm");
/// What the runtime prints before the line with a result's byte.
const RESULT_TITLE: &str = "=== halscope ===";

/// A value that the driver has the host read.
pub(super) struct Expected<'j> {
    pub(super) call: &'j Call,
    pub(super) ty: String,
    /// The CRC-32 of what the script got.
    pub(super) checksum: u32,
}

pub(super) struct Driver<'j> {
    /// In the order of the reads.
    pub(super) expected: Vec<Expected<'j>>,
    imports: BTreeSet<String>,
    data: String,
    data_count: usize,
    code: String,
    /// By the number of a buffer that is still needed.
    registers: HashMap<u64, usize>,
    free: Vec<usize>,
    register_count: usize,
}

macro_rules! emit {
    ($out:expr, $($format:tt)*) => {{
        let _ = writeln!($out, $($format)*);
    }};
}

impl<'j> Driver<'j> {
    /// `names` has the name that each module is loaded under, by its context and its own name.
    pub(super) fn of(calls: &'j [Call], names: &BTreeMap<(u64, &str), String>) -> io::Result<Self> {
        let mut driver = Self {
            expected: Vec::new(),
            imports: BTreeSet::new(),
            data: String::new(),
            data_count: 1,
            code: String::new(),
            registers: HashMap::new(),
            free: Vec::new(),
            register_count: FIRST_REFERENCE,
        };
        let mut last_uses = HashMap::new();
        for (index, call) in calls.iter().enumerate() {
            last_uses.extend(buffers(&call.arguments).map(|buffer| (buffer.number, index)));
        }
        for (index, call) in calls.iter().enumerate() {
            let module = names.get(&(call.context, &*call.name.module));
            driver.call(call, module.unwrap_or(&call.name.module))?;
            let results = call.returned.iter().flat_map(|it| buffers(&it.results));
            for buffer in buffers(&call.arguments).chain(results) {
                if last_uses.get(&buffer.number) <= Some(&index) {
                    driver.release(buffer.number);
                }
            }
        }
        Ok(driver)
    }

    /// Its `main` returns a number, whose printing tells a crash at exit from an earlier one.
    pub(super) fn text(&self) -> String {
        let (declarations, functions) = PRELUDE.split_once("\n\n").unwrap_or_default();
        let imports = String::from_iter(self.imports.iter().map(String::as_str));
        let (title, data, code) = (hex::encode("halscope"), &self.data, &self.code);
        format!(
            "{declarations}\n{imports}vm.rodata[0] = {title}\n{data}{functions}\n\
             vm.export @main\nvm.func @main() -> (i32) {{\n^bb0:\n{code}\
             %i0 = vm.const.i32.zero\nvm.return %i0\n}}\n"
        )
    }

    fn call(&mut self, call: &'j Call, module: &str) -> io::Result<()> {
        let mut integers = (FIRST_INTEGER..).step_by(2);
        let mut operands = Vec::new();
        for (argument, letter) in call.arguments.iter().zip(call.takes.chars()) {
            operands.push(match argument {
                Value::Buffer(buffer) => format!("%r{}", self.argument(buffer)?),
                &Value::Scalar(bits) => self.scalar(letter, bits, integers.next().unwrap_or(0)),
                Value::WaitFence => {
                    emit!(self.code, "%r0 = vm.const.ref.zero");
                    "%r0".to_owned()
                }
                Value::SignalFence => {
                    emit!(self.code, "%r1 = vm.call @fence()");
                    "%r1".to_owned()
                }
                Value::Other => return Err(io::ErrorKind::InvalidData.into()),
            });
        }
        let results = call.returned.as_ref().map_or(&[][..], |it| &it.results);
        let mut targets = Vec::new();
        for (position, letter) in call.returns.chars().enumerate() {
            targets.push(match (letter, results.get(position)) {
                ('r', Some(Value::Buffer(buffer))) => format!("%r{}", self.hold(buffer.number)),
                ('r', _) => "%r0".to_owned(),
                _ => pair(integers.next().unwrap_or(0)),
            });
        }

        let function = format!("@{module}.{}", call.name.function);
        let [takes, returns] =
            [&call.takes, &call.returns].map(|it| if it.is_empty() { "v" } else { it });
        (self.imports).insert(format!(
            "vm.import {function} cconv \"0{takes}_{returns}\"\n"
        ));
        let assignment = if targets.is_empty() { "" } else { " = " };
        let (operands, list) = (operands.join(", "), targets.join(", "));
        emit!(
            self.code,
            "{list}{assignment}vm.call {function}({operands})"
        );
        if let Some(Value::SignalFence) = call.arguments.last() {
            emit!(self.code, "vm.call @wait(%R1)");
        }

        for ((result, letter), target) in results.iter().zip(call.returns.chars()).zip(&targets) {
            match result {
                Value::Buffer(buffer) => self.read(call, buffer),
                &Value::Scalar(bits) => self.read_scalar(call, letter, bits, target),
                _ => {}
            }
        }
        // All that such a call gives the script is what it did to its arguments.
        if let Some(returned) = call.returned.as_ref().filter(|_| results.is_empty()) {
            buffers(&returned.changed).for_each(|buffer| self.read(call, buffer));
        }
        Ok(())
    }

    /// Puts a number into the pair of registers that starts at `low`.
    fn scalar(&mut self, letter: char, bits: u64, low: usize) -> String {
        // Floats live in the integers' registers.
        match letter.is_uppercase() {
            true => emit!(
                self.code,
                "{} = vm.const.i64 {}",
                pair(low),
                bits.cast_signed()
            ),
            false => emit!(self.code, "%i{low} = vm.const.i32 {}", bits as i32),
        }
        format!("%i{low}")
    }

    /// The register of an argument, which is filled first if it comes from the script.
    fn argument(&mut self, buffer: &Buffer) -> io::Result<usize> {
        let register = self.hold(buffer.number);
        let Some(file) = &buffer.file else {
            return Ok(register);
        };
        self.scalar('I', buffer.length, 0);
        emit!(self.code, "%r{register} = vm.call @allocate(%i0)");
        if buffer.length > 0 {
            let ordinal = self.data_count;
            self.data_count += 1;
            emit!(
                self.data,
                "vm.rodata[{ordinal}] = {}",
                hex::encode(fs::read(file)?)
            );
            emit!(self.code, "%r0 = vm.const.ref.rodata {ordinal}");
            emit!(self.code, "vm.call @write(%r{register}, %r0, %i0)");
        }
        if let Some(view) = &buffer.view {
            self.scalar('I', 0, 2);
            self.scalar('i', view.element_type.into(), 4);
            // Dense and row-major.
            self.scalar('i', 1, 5);
            let registers = (FIRST_EXTENT..).step_by(2);
            let extents = (view.shape.iter().zip(registers))
                .map(|(&extent, low)| format!(", {}", self.scalar('I', extent, low)));
            let (extents, rank) = (String::from_iter(extents), view.shape.len());
            emit!(
                self.code,
                "%r{register} = vm.call.variadic @hal.buffer_view.create \
                 segments[65535, 65535, 65535, 65535, 65535, {rank}]\
                 (%r{register}, %i2, %i0, %i4, %i5{extents})"
            );
        }
        Ok(register)
    }

    fn read(&mut self, call: &'j Call, buffer: &Buffer) {
        let mut register = self.hold(buffer.number);
        if buffer.view.is_some() {
            emit!(
                self.code,
                "%r1 = vm.call @hal.buffer_view.buffer(%r{register})"
            );
            register = 1;
        }
        self.scalar('I', buffer.length, 0);
        emit!(
            self.code,
            "vm.call @read(%r{register}, %i0)\nvm.discard.refs %r1"
        );
        let (ty, checksum) = (buffer.ty(), buffer.checksum);
        self.expected.push(Expected { call, ty, checksum });
    }

    fn read_scalar(&mut self, call: &'j Call, letter: char, bits: u64, register: &str) {
        let length = if letter.is_uppercase() { 8 } else { 4 };
        self.scalar('I', length as u64, 0);
        emit!(self.code, "vm.call @read_number({register}, %i0)");
        let mut checksum = flate2::Crc::new();
        checksum.update(&bits.to_le_bytes()[..length]);
        self.expected.push(Expected {
            call,
            ty: format!("{}{}", letter.to_ascii_lowercase(), 8 * length),
            checksum: checksum.sum(),
        });
    }

    /// The register of a buffer, which gets a free one at its first use.
    fn hold(&mut self, number: u64) -> usize {
        *self.registers.entry(number).or_insert_with(|| {
            self.free.pop().unwrap_or_else(|| {
                self.register_count += 1;
                self.register_count - 1
            })
        })
    }

    fn release(&mut self, number: u64) {
        if let Some(register) = self.registers.remove(&number) {
            emit!(self.code, "vm.discard.refs %r{register}");
            self.free.push(register);
        }
    }
}

/// The two registers of a number of 64 bits. A smaller one takes the first.
fn pair(low: usize) -> String {
    format!("%i{low}:{}", low + 1)
}

fn buffers(values: &[Value]) -> impl Iterator<Item = &Buffer> {
    values.iter().filter_map(|value| match value {
        Value::Buffer(buffer) => Some(buffer),
        _ => None,
    })
}

/// What the runtime printed, less the driver's reads.
pub(super) fn without_reads(log: &str) -> String {
    let is_read =
        |line: &str| [RESULT_TITLE, ""].contains(&line.trim()) || line.starts_with("1xui8=");
    log.split_inclusive('\n')
        .filter(|line| !is_read(line))
        .collect()
}
