//! What the watcher, `halscope/_watcher`, noted of a script.
//!
//! It is a folder of files, and in `events.jsonl` one event a line. A call is noted before it is
//! made, so one that ends the script is the last event.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use halscope_tensor::{DType, ShapedType};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    Context(Context),
    Call(Call),
    Returned(Returned),
    LeftOut(LeftOut),
}

#[derive(Default)]
pub(super) struct Journal {
    /// By id, those that a call was noted for.
    pub(super) contexts: BTreeMap<u64, Context>,
    pub(super) archives: Vec<Archive>,
    pub(super) calls: Vec<Call>,
    pub(super) left_out: Vec<LeftOut>,
}

/// Modules that are loaded together, with state of their own.
#[derive(Deserialize)]
pub(super) struct Context {
    id: u64,
    pub(super) modules: Vec<Module>,
    /// The same for every context.
    pub(super) devices: Vec<String>,
    /// Those that no context before it has.
    archives: Vec<Archive>,
    /// Whether it was made before the recording began, and so may have been called.
    pub(super) is_earlier: bool,
    /// The folder of the programs that came with the script's runtime.
    pub(super) tools: PathBuf,
}

#[derive(Deserialize)]
pub(super) struct Module {
    pub(super) name: String,
    /// Equal modules have one file.
    pub(super) file: PathBuf,
    /// The folder of the compiler's phases, if the script compiled it.
    pub(super) phases: Option<PathBuf>,
}

#[derive(Deserialize)]
pub(super) struct Archive {
    pub(super) scope: String,
    /// The script's own file, if the capture should refer to that.
    pub(super) path: Option<PathBuf>,
    /// What to embed otherwise, or if that file is gone.
    pub(super) copy: PathBuf,
}

/// Tells the user which of a script's calls is meant.
#[derive(Clone, Debug, Deserialize)]
pub struct CallName {
    /// Counted from 0, among all that the script made.
    number: u64,
    pub(super) module: String,
    pub(super) function: String,
    /// The script's file and line.
    place: String,
}

impl fmt::Display for CallName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            number,
            module,
            function,
            place,
        } = self;
        write!(f, "call {number} ({module}.{function} at {place})")
    }
}

#[derive(Deserialize)]
pub(super) struct Call {
    pub(super) name: CallName,
    pub(super) context: u64,
    /// A letter of the VM's calling convention for each argument: `r` for a reference, `i` and `f`
    /// for numbers of 32 bits, `I` and `F` for those of 64.
    pub(super) takes: String,
    /// Likewise for each result.
    pub(super) returns: String,
    pub(super) arguments: Vec<Value>,
    /// None if the script died in the call.
    #[serde(skip)]
    pub(super) returned: Option<Returned>,
}

#[derive(Deserialize)]
pub(super) struct Returned {
    pub(super) results: Vec<Value>,
    /// The arguments that the call changed in place.
    pub(super) changed: Vec<Value>,
}

#[derive(Deserialize)]
pub(super) struct LeftOut {
    pub(super) name: CallName,
    pub(super) reason: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Value {
    /// Its bits.
    Scalar(u64),
    Buffer(Buffer),
    /// The fence that an asynchronous function waits for, which had been reached.
    WaitFence,
    /// The fence that it signals. These two are its last arguments.
    SignalFence,
    /// A result such as a list.
    Other,
}

#[derive(Deserialize)]
pub(super) struct Buffer {
    /// The same wherever the script passes this buffer on.
    pub(super) number: u64,
    pub(super) length: u64,
    /// The CRC-32 of its bytes.
    pub(super) checksum: u32,
    /// None if it is passed as a bare buffer.
    pub(super) view: Option<View>,
    /// Its bytes, unless an earlier call left them there.
    pub(super) file: Option<PathBuf>,
}

#[derive(Deserialize)]
pub(super) struct View {
    pub(super) shape: Vec<u64>,
    /// As the HAL has it: the kind of number in the top byte, and its bits in the lowest.
    pub(super) element_type: u32,
}

impl Journal {
    pub(super) fn read(folder: &Path) -> io::Result<Self> {
        let text = match fs::read(folder.join("events.jsonl")) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read?,
        };
        let mut journal = Self::default();
        let lines = text.split_inclusive(|&byte| byte == b'\n');
        for line in lines.filter(|line| line.ends_with(b"\n")) {
            match serde_json::from_slice(line)? {
                Event::Context(mut context) => {
                    journal.archives.append(&mut context.archives);
                    journal.contexts.insert(context.id, context);
                }
                Event::Call(call) => journal.calls.push(call),
                Event::Returned(returned) => {
                    if let Some(call) = journal.calls.last_mut() {
                        call.returned = Some(returned);
                    }
                }
                Event::LeftOut(left_out) => {
                    (journal.calls).pop_if(|call| call.name.number == left_out.name.number);
                    journal.left_out.push(left_out);
                }
            }
        }
        Ok(journal)
    }
}

impl Buffer {
    /// Its type, or else that of its bytes.
    pub(super) fn ty(&self) -> String {
        let typed = |view: &View| ShapedType::new(&*view.shape, view.dtype()?);
        let ty = (self.view.as_ref().and_then(typed)).and_then(|ty| ty.stored_in(self.length));
        ty.map_or_else(
            || format!("{}x{}", self.length, DType::U8),
            |ty| ty.to_string(),
        )
    }
}

impl View {
    fn dtype(&self) -> Option<DType> {
        let [kind, .., bits] = self.element_type.to_be_bytes();
        Some(match kind {
            0x10 | 0x11 => format!("i{bits}").parse().ok()?,
            0x12 => format!("ui{bits}").parse().ok()?,
            0x13 => DType::I1,
            0x21 => format!("f{bits}").parse().ok()?,
            0x22 => DType::BF16,
            0x23 => format!("complex{bits}").parse().ok()?,
            0x24 => DType::F8E5M2,
            0x25 => DType::F8E4M3FN,
            0x26 => DType::F8E5M2FNUZ,
            0x27 => DType::F8E4M3FNUZ,
            0x28 => DType::F8E8M0FNU,
            _ => return None,
        })
    }
}
