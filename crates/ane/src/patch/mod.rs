//! Changes the element type of a port of a `.hwx`, and everything that follows from it.
//!
//! This is hard because the format is undocumented, and holds the type in several places that must
//! agree: the port's record (`descriptor`), its layout string (`strings`), and the registers of each
//! task that uses it (`registers`). A new element size also changes the strides and the size of the
//! buffer, which moves every later address. No patched program can be run to test it, so the result
//! is patched back instead, and the patch is refused unless that gives the original bytes.

mod descriptor;
mod editor;
mod geometry;
mod listing;
mod registers;
mod strings;

use halscope_artifact::apple::hwx::{self, Hwx, Port};
use halscope_artifact::{Finding, Reader, Severity, Tree};
use halscope_tensor::DType;

pub use editor::Change;
pub use listing::{ListedChange, Listing};

use self::editor::Editor;
use self::geometry::Geometry;

/// The types that a port can be given.
pub const DTYPES: [DType; 5] = [DType::F32, DType::I32, DType::F16, DType::I8, DType::U8];

/// What to change.
#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    /// The port's name, with or without `@output`.
    pub port: &'a str,
    /// Its new type, one of [`DTYPES`].
    pub dtype: DType,
    /// Leaves the tasks as they are, and adds the type to the catalogue if it is missing.
    pub descriptor_only: bool,
}

/// A patched program.
#[derive(Debug)]
pub struct Patched {
    /// The new file.
    pub bytes: Vec<u8>,
    /// The port's name in the file.
    pub port: String,
    /// The name of the type that it had.
    pub from: String,
    /// What was changed, by offset in the new file.
    pub changes: Vec<Change>,
    /// What was left unchanged though it may depend on the type, and how sure the encoding is.
    pub caveats: Vec<String>,
}

/// Why a patch was not made. The messages quote the file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The file is of another kind.
    #[error("not a .hwx file")]
    NotHwx,
    /// Parts of the file could not be read, so not every place could be found.
    #[error("the file is damaged: {0}")]
    Damaged(Finding),
    /// No port has the name.
    #[error("no port is named `{name}`; the ports are: {}", known.join(", "))]
    NoSuchPort {
        /// The name that was asked for.
        name: String,
        /// The names that there are.
        known: Vec<String>,
    },
    /// Some places cannot be changed; [`Request::descriptor_only`] changes the others.
    #[error("{}", .0.join(", and "))]
    NoEncoding(Vec<String>),
    /// The file is laid out in a way that the patch cannot keep.
    #[error("{0}")]
    Unsupported(String),
}

type Result<T> = std::result::Result<T, Refusal>;

fn unsupported(reason: impl Into<String>) -> Refusal {
    Refusal::Unsupported(reason.into())
}

/// Patches a copy of `file`.
pub fn patch(file: &[u8], request: Request<'_>) -> Result<Patched> {
    let hwx = read(file)?;
    let port = find_port(&hwx, request.port)?;
    let patched = apply(file, &hwx, port, request)?;

    // A patch repairs a file that contradicts itself, so patching back cannot restore that file.
    let mut disagreements = Tree::default();
    hwx.check(&mut disagreements);
    if let (None, Some(dtype)) = (first_error(disagreements), port.dtype()) {
        let back = read(&patched.bytes).and_then(|hwx| {
            let port = find_port(&hwx, request.port)?;
            apply(&patched.bytes, &hwx, port, Request { dtype, ..request })
        });
        if !back.is_ok_and(|back| back.bytes == file) {
            return Err(unsupported(
                "this file's layout is unusual: patching back would not give the original bytes",
            ));
        }
    }
    Ok(patched)
}

fn read(file: &[u8]) -> Result<Hwx<'_>> {
    if !hwx::is_hwx(file) {
        return Err(Refusal::NotHwx);
    }
    let mut tree = Tree::default();
    let hwx =
        Hwx::read(Reader::new(file), &mut tree).map_err(|error| Refusal::Damaged(error.into()))?;
    first_error(tree).map_or(Ok(hwx), |finding| Err(Refusal::Damaged(finding)))
}

fn first_error(tree: Tree) -> Option<Finding> {
    tree.finish()
        .1
        .into_iter()
        .find(|finding| finding.severity == Severity::Error)
}

/// Compilers differ on whether an output's name ends in `@output`, so either spelling finds it.
fn find_port<'a>(hwx: &'a Hwx<'_>, name: &str) -> Result<&'a Port> {
    let exactly = |port: &&Port| port.name == name;
    let loosely =
        |port: &&Port| port.label == name || port.name.strip_suffix("@output") == Some(name);
    let mut found: Vec<_> = hwx.ports.iter().filter(exactly).collect();
    if found.is_empty() {
        found.extend(hwx.ports.iter().filter(loosely));
    }
    match found[..] {
        [port] => Ok(port),
        [] => Err(Refusal::NoSuchPort {
            name: name.into(),
            known: hwx.ports.iter().map(|port| port.name.clone()).collect(),
        }),
        _ => Err(unsupported(format!(
            "{} ports are named `{name}`",
            found.len()
        ))),
    }
}

fn apply(file: &[u8], hwx: &Hwx<'_>, port: &Port, request: Request<'_>) -> Result<Patched> {
    let Request {
        dtype,
        descriptor_only,
        ..
    } = request;
    if port.type_name.is_some() && !port.dtype().is_some_and(|own| DTYPES.contains(&own)) {
        let (name, own) = (&port.name, port.dtype_name());
        return Err(unsupported(format!(
            "`{name}` is {own}, and only ports of f32, i32, f16, i8 and ui8 can be patched"
        )));
    }
    let old = Geometry::of(port)?;
    let new = old.with_element(dtype)?;
    let mut editor = Editor::new(file);

    let entry = strings::catalogue_entry(hwx, dtype)?;
    let mut unknown = Vec::new();
    if !descriptor_only {
        if entry.is_new {
            let compiler = hwx
                .compiler_version()
                .map(|version| format!(" (compiler {version})"))
                .unwrap_or_default();
            unknown.push(format!(
                "{} is missing from the file's type catalogue{compiler}",
                entry.name
            ));
        }
        unknown.extend(registers::retype(hwx, port, (old, new), dtype, &mut editor).err());
    }
    if !unknown.is_empty() {
        return Err(Refusal::NoEncoding(unknown));
    }
    descriptor::retype(hwx, port, (old, new), entry.number, &mut editor)?;
    strings::retype(hwx, port, new, entry, &mut editor)?;

    let (bytes, changes) = editor.finish();
    let caveats = if changes.is_empty() {
        Vec::new()
    } else {
        caveats(hwx, port, request)
    };
    Ok(Patched {
        bytes,
        port: port.name.clone(),
        from: port.dtype_name().into(),
        changes,
        caveats,
    })
}

fn caveats(
    hwx: &Hwx<'_>,
    port: &Port,
    Request {
        dtype,
        descriptor_only,
        ..
    }: Request<'_>,
) -> Vec<String> {
    let mut caveats = Vec::new();
    if descriptor_only {
        caveats.push("The tasks are unchanged, and move the port's data in the format and strides that they had.".into());
    } else if dtype == DType::F32 {
        caveats.push("Apple's compiler writes this encoding of f32 on h16, for a cast. The engine still computes in f16.".into());
    } else if dtype != DType::F16 {
        let chips = if dtype == DType::U8 {
            "h13 and h16"
        } else {
            "h16"
        };
        caveats.push(format!(
            "Apple's compiler writes this encoding of {dtype} on {chips}. No scale or zero point is added."
        ));
    }
    if !descriptor_only && !port.transfers.is_empty() {
        caveats.push("The L2 buffer's strides are unchanged.".into());
    }
    if dtype == DType::I32 {
        caveats.push("Apple's compiler refuses ports of int32.".into());
    }
    if hwx
        .sections()
        .any(|section| section.name.starts_with("__DEBUG,"))
    {
        caveats.push("The debug data is unchanged.".into());
    }
    caveats
}
