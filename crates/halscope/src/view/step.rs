//! A step, as a line of text and as JSON.

use std::borrow::Cow;
use std::fmt::{self, Display};

use halscope_analysis::{Action, Kernel, Launch, Objects, Span, Step};
use halscope_artifact::iree::SourceLine;
use serde::Serialize;

use crate::term::style::{DIM, NAME, paint};
use crate::term::{Safe, Size};

/// IREE's memory type bits, less those that another implies.
const MEMORY_TYPES: [(u32, &str); 6] = [
    (1 << 5, "device-local"),
    (1 << 4, "device-visible"),
    (1 << 6, "host-local"),
    (1 << 1, "host-visible"),
    (1 << 2, "host-coherent"),
    (1 << 3, "host-cached"),
];

pub(crate) fn memory_type_names(bits: u32) -> impl Iterator<Item = &'static str> {
    let implied = (bits & 1 << 5) >> 1 | (bits & 1 << 6) >> 5;
    (MEMORY_TYPES.into_iter())
        .filter(move |(bit, _)| bits & !implied & bit != 0)
        .map(|(_, name)| name)
}

/// The whole line: the step's index, what it does, and where it comes from.
pub(crate) fn step_text<'a>(step: &Step<'_, 'a>, objects: &Objects<'a>) -> impl Display {
    let origin = fmt::from_fn(move |f| {
        write!(f, "(record {}", step.record)?;
        if objects.devices().len() > 1 {
            write!(f, ", device {}", step.device)?;
        }
        if let Action::Dispatch(launch) = &step.action
            && let Some(source) = source_line(launch.kernel, objects)
        {
            write!(f, ", {}", Safe(source))?;
        }
        f.write_str(")")
    });
    fmt::from_fn(move |f| {
        let action = action_text(&step.action, objects);
        write!(f, "{:>5}  {action}  {}", step.index, paint(DIM, &origin))
    })
}

/// A step's kind and arguments.
fn action_text<'a>(action: &Action<'_, 'a>, objects: &Objects<'a>) -> impl Display {
    let file = move |id, offset| FileJson::new(id, offset, objects);
    fmt::from_fn(move |f| {
        write!(f, "{:<10}  ", action.kind().name())?;
        match *action {
            Action::Allocate { buffer, request } => {
                write!(f, "b{}  {} ", buffer.buffer, Size(buffer.length))?;
                memory_type_names(request.memory_type).try_for_each(|name| write!(f, " {name}"))
            }
            Action::Release { buffer } => write!(f, "b{}  {}", buffer.buffer, Size(buffer.length)),
            Action::HostWrite { target: span, .. }
            | Action::Update { target: span, .. }
            | Action::HostRead { source: span } => write!(f, "{span}"),
            Action::FileRead {
                file: id,
                offset,
                target,
                ..
            } => write!(f, "{} -> {target}", file(id, offset)),
            Action::FileWrite {
                source,
                file: id,
                offset,
            } => write!(f, "{source} -> {}", file(id, offset)),
            Action::Fill { target, pattern } => write!(f, "{target} with {}", hex(pattern)),
            Action::Copy { source, target } => write!(f, "{source} -> {target}"),
            Action::Dispatch(launch) => launch_text(f, &launch),
        }
    })
}

fn launch_text(f: &mut fmt::Formatter<'_>, launch: &Launch<'_, '_>) -> fmt::Result {
    write!(
        f,
        "#{} {}",
        launch.index,
        paint(NAME, Safe(&launch.kernel.name))
    )?;
    let [x, y, z] = launch.command.workgroup_count;
    match launch.workgroups_from {
        Some(span) => write!(f, "  workgroups from {span}")?,
        None => write!(f, "  workgroups {x}x{y}x{z}")?,
    }
    for (index, constant) in launch.constants().enumerate() {
        write!(
            f,
            "{}{constant}",
            if index == 0 { "  constants " } else { "," }
        )?;
    }
    f.write_str(" ")?;
    launch
        .bindings
        .iter()
        .try_for_each(|span| write!(f, " {span}"))
}

/// A fill pattern as the little-endian number that it is.
pub(crate) fn hex(pattern: &[u8]) -> impl Display {
    fmt::from_fn(move |f| {
        f.write_str("0x")?;
        pattern
            .iter()
            .rev()
            .try_for_each(|byte| write!(f, "{byte:02x}"))
    })
}

fn source<'o, 'a>(kernel: &Kernel<'a>, objects: &'o Objects<'a>) -> Option<&'o SourceLine> {
    kernel.compiled(objects)?.source.as_ref()
}

/// `model.mlir:12`, without the file's folders.
pub(crate) fn source_line<'a>(kernel: &Kernel<'a>, objects: &Objects<'a>) -> Option<String> {
    let source = source(kernel, objects)?;
    let name = source.file.rsplit(['/', '\\']).next()?;
    Some(format!("{name}:{}", source.line))
}

#[derive(Serialize)]
pub(crate) struct SourceJson<'o> {
    file: &'o str,
    line: u32,
}

impl<'o> SourceJson<'o> {
    pub(crate) fn of<'a>(kernel: &Kernel<'a>, objects: &'o Objects<'a>) -> Option<Self> {
        source(kernel, objects).map(|source| Self {
            file: &source.file,
            line: source.line,
        })
    }
}

#[derive(Serialize)]
pub(crate) struct SpanJson {
    buffer: u64,
    offset: u64,
    length: u64,
}

impl From<Span> for SpanJson {
    fn from(span: Span) -> Self {
        Self {
            buffer: span.buffer,
            offset: span.offset,
            length: span.length,
        }
    }
}

#[derive(Serialize)]
pub(crate) struct StepJson<'o> {
    step: u64,
    kind: &'static str,
    record: u64,
    submission: Option<u64>,
    device: u64,
    scope: Option<Cow<'o, str>>,
    #[serde(flatten)]
    action: ActionJson<'o>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum ActionJson<'o> {
    Buffer {
        buffer: u64,
        size: u64,
        #[serde(skip_serializing_if = "Option::is_none")]
        memory_type: Option<Vec<&'static str>>,
    },
    Transfer {
        #[serde(skip_serializing_if = "Option::is_none")]
        source: Option<SpanJson>,
        #[serde(skip_serializing_if = "Option::is_none")]
        target: Option<SpanJson>,
        #[serde(skip_serializing_if = "Option::is_none")]
        file: Option<FileJson<'o>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pattern: Option<String>,
    },
    Dispatch {
        dispatch: u64,
        kernel: &'o str,
        executable: u64,
        ordinal: u32,
        workgroups: Option<[u32; 3]>,
        workgroups_from: Option<SpanJson>,
        workgroup_size: [u32; 3],
        constants: Vec<u32>,
        bindings: Vec<SpanJson>,
        source_line: Option<SourceJson<'o>>,
    },
}

#[derive(Serialize)]
pub(crate) struct FileJson<'o> {
    id: u64,
    path: Option<Cow<'o, str>>,
    offset: u64,
}

impl<'a> FileJson<'a> {
    pub(crate) fn new(id: u64, offset: u64, objects: &Objects<'a>) -> Self {
        let path = objects.file(id).and_then(|file| file.path());
        Self { id, path, offset }
    }
}

/// `model.irpa at 256`, or `file 6 at 256` if the capture keeps no path.
impl Display for FileJson<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.path {
            Some(path) => write!(f, "{} at {}", Safe(path), self.offset),
            None => write!(f, "file {} at {}", self.id, self.offset),
        }
    }
}

impl<'o> StepJson<'o> {
    pub(crate) fn new<'a>(step: &Step<'o, 'a>, objects: &'o Objects<'a>) -> Self {
        let transfer = |file: Option<(u64, u64)>, pattern| ActionJson::Transfer {
            source: step.action.source().map(SpanJson::from),
            target: step.action.target().map(SpanJson::from),
            file: file.map(|(id, offset)| FileJson::new(id, offset, objects)),
            pattern,
        };
        let whole = |buffer: Span, memory_type| ActionJson::Buffer {
            buffer: buffer.buffer,
            size: buffer.length,
            memory_type,
        };
        let action = match step.action {
            Action::Allocate { buffer, request } => whole(
                buffer,
                Some(memory_type_names(request.memory_type).collect()),
            ),
            Action::Release { buffer } => whole(buffer, None),
            Action::FileRead { file, offset, .. } | Action::FileWrite { file, offset, .. } => {
                transfer(Some((file, offset)), None)
            }
            Action::Fill { pattern, .. } => transfer(None, Some(hex(pattern).to_string())),
            Action::Dispatch(launch) => ActionJson::Dispatch {
                dispatch: launch.index,
                kernel: &launch.kernel.name,
                executable: launch.kernel.executable,
                ordinal: launch.kernel.ordinal,
                workgroups: (launch.workgroups_from.is_none())
                    .then_some(launch.command.workgroup_count),
                workgroups_from: launch.workgroups_from.map(SpanJson::from),
                workgroup_size: launch.workgroup_size(),
                constants: launch.constants().collect(),
                bindings: launch.bindings.iter().map(|&span| span.into()).collect(),
                source_line: SourceJson::of(launch.kernel, objects),
            },
            _ => transfer(None, None),
        };
        Self {
            step: step.index,
            kind: step.action.kind().name(),
            record: step.record,
            submission: step.submission.map(|submission| submission.record),
            device: step.device,
            scope: step.scopes.last().map(|name| String::from_utf8_lossy(name)),
            action,
        }
    }
}
