//! A step, as answers give it.

use std::borrow::Cow;
use std::fmt;

use halscope_analysis::hal::MemoryType;
use halscope_analysis::hex;
use halscope_analysis::{self as analysis, Ir, Kernel, Launch, Objects, Source, Span, StepKind};
use serde::Serialize;

use crate::{StepRead, StepTensor};

/// One thing that happened to memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Step {
    /// Its place in execution order, from 0.
    #[serde(rename = "step")]
    pub index: u64,
    /// Which kind of step it is.
    pub kind: StepKind,
    /// The record that describes it.
    pub record: u64,
    /// The record of the queue operation that ran it, unless the host did.
    pub submission: Option<u64>,
    /// The device's id.
    pub device: u64,
    /// Whether the capture has another device so far, so that `device` is worth showing.
    #[serde(skip)]
    pub has_other_devices: bool,
    /// The innermost scope that is open.
    pub scope: Option<String>,
    /// What it works on.
    #[serde(flatten)]
    pub action: Action,
}

/// The arguments of a step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Action {
    /// A buffer is allocated or released.
    Buffer {
        /// Its id.
        buffer: u64,
        /// Its size in bytes.
        size: u64,
        /// The kinds of memory that an allocation asks for.
        #[serde(skip_serializing_if = "Option::is_none")]
        memory_type: Option<Vec<&'static str>>,
    },
    /// Bytes move.
    Transfer(Transfer),
    /// A kernel runs.
    Dispatch(Dispatch),
}

/// Where bytes come from and go to. The host's side has no entry.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Transfer {
    /// The range that is read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Span>,
    /// The range that is written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Span>,
    /// The file that is read or written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<FilePosition>,
    /// The name that a parameter archive has for what is read from it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parameter: Option<String>,
    /// A fill's pattern, as a little-endian number in hex.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
}

/// One execution of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Dispatch {
    /// Its place among the dispatches, from 0.
    #[serde(rename = "dispatch")]
    pub index: u64,
    /// The kernel's name.
    pub kernel: String,
    /// The id of the kernel's executable.
    pub executable: u64,
    /// The kernel's ordinal in that executable.
    pub ordinal: u32,
    /// The number of workgroups, unless the device reads it from a buffer.
    pub workgroups: Option<[u32; 3]>,
    /// Where the device reads the number of workgroups.
    pub workgroups_from: Option<Span>,
    /// The size of a workgroup, or zeros if it is unknown.
    pub workgroup_size: [u32; 3],
    /// The push constants.
    pub constants: Vec<u32>,
    /// The ranges that the kernel is given.
    pub bindings: Vec<Span>,
    /// The line of the model that it comes from.
    pub source_line: Option<SourceLine>,
    /// Its operands, if the IR gives them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reads: Option<Vec<StepRead>>,
    /// Its results, if the IR gives them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub writes: Option<Vec<StepTensor>>,
}

impl Step {
    /// Copies what the interpreter reports. A [`StepReader`](crate::StepReader) adds the rest.
    pub(crate) fn new<'a>(step: &analysis::Step<'_, 'a>, objects: &Objects<'a>) -> Self {
        let scope = step.scopes.last().map(|name| String::from_utf8_lossy(name));
        Self {
            index: step.index,
            kind: step.action.kind(),
            record: step.record,
            submission: step.submission.map(|submission| submission.record),
            device: step.device,
            has_other_devices: objects.devices().len() > 1,
            scope: scope.map(Cow::into_owned),
            action: Action::new(&step.action, objects),
        }
    }
}

impl Action {
    fn new<'a>(action: &analysis::Action<'_, 'a>, objects: &Objects<'a>) -> Self {
        use analysis::Action as A;
        let transfer = |file, pattern| {
            Self::Transfer(Transfer {
                source: action.source(),
                target: action.target(),
                file,
                parameter: None,
                pattern,
            })
        };
        let buffer = |span: Span, memory_type| Self::Buffer {
            buffer: span.buffer,
            size: span.length,
            memory_type,
        };
        match *action {
            A::Allocate {
                buffer: span,
                request,
            } => {
                let names = MemoryType::from_bits_retain(request.memory_type).names();
                buffer(span, Some(names.collect()))
            }
            A::Release { buffer: span } => buffer(span, None),
            A::FileRead { file, offset, .. } | A::FileWrite { file, offset, .. } => {
                transfer(Some(FilePosition::new(file, offset, objects)), None)
            }
            A::Fill { pattern, .. } => transfer(None, Some(hex(pattern).to_string())),
            A::Dispatch(launch) => Self::Dispatch(Dispatch::new(&launch)),
            A::HostWrite { .. } | A::HostRead { .. } | A::Update { .. } | A::Copy { .. } => {
                transfer(None, None)
            }
        }
    }
}

impl Dispatch {
    fn new(launch: &Launch<'_, '_>) -> Self {
        Self {
            index: launch.index,
            kernel: String::from(&*launch.kernel.name),
            executable: launch.kernel.executable,
            ordinal: launch.kernel.ordinal,
            workgroups: (launch.workgroups_from.is_none())
                .then_some(launch.command.workgroup_count),
            workgroups_from: launch.workgroups_from,
            workgroup_size: launch.workgroup_size(),
            constants: launch.constants().collect(),
            bindings: launch.bindings.to_vec(),
            source_line: None,
            reads: None,
            writes: None,
        }
    }
}

/// A line of the program that was compiled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SourceLine {
    /// The path that the compiler was given.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    /// The name of the node on that line, if the model was imported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// Whether the IR does not tell which site of its kernel the dispatch is. The line is then that
    /// of the first possible site.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unsure: bool,
}

impl From<Source> for SourceLine {
    fn from(source: Source) -> Self {
        Self {
            file: source.file,
            line: source.line,
            node: source.node,
            unsure: source.is_from_ir && !source.is_certain,
        }
    }
}

impl SourceLine {
    /// The line of a kernel's first use, from the IR if that has it.
    pub fn of_first_use<'a>(
        kernel: &Kernel<'a>,
        objects: &Objects<'a>,
        ir: Option<&Ir>,
    ) -> Option<Self> {
        Some(Self {
            unsure: false,
            ..Source::of_kernel(kernel, objects, ir)?.into()
        })
    }
}

/// `model.mlir:12`, without the file's folders, and then any node's name.
impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.file.rsplit(['/', '\\']).next().unwrap_or_default();
        write!(f, "{name}:{}", self.line)?;
        if let Some(node) = &self.node {
            write!(f, " {node}")?;
        }
        f.write_str(if self.unsure { " or another use" } else { "" })
    }
}

/// A place in one of the capture's files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FilePosition {
    /// The file's id.
    pub id: u64,
    /// Its path, if the capture keeps one.
    pub path: Option<String>,
    /// How many bytes into the file.
    pub offset: u64,
}

impl FilePosition {
    /// Looks up the path of the file `id`.
    pub fn new(id: u64, offset: u64, objects: &Objects<'_>) -> Self {
        let path = objects.file(id).and_then(|file| file.path());
        Self {
            id,
            path: path.map(Cow::into_owned),
            offset,
        }
    }
}

/// `model.irpa at 256`, or `file 6 at 256` if the capture keeps no path.
impl fmt::Display for FilePosition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.path {
            Some(path) => write!(f, "{path} at {}", self.offset),
            None => write!(f, "file {} at {}", self.id, self.offset),
        }
    }
}
