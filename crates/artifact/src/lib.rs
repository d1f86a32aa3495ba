//! Internal to halscope: compiled artifacts, read as trees of named byte ranges.
//!
//! [`Artifact::parse`] tells a file's [`Format`] by its content and never fails. It returns what
//! was readable (a tree of [`Field`]s and the format's own [`Contents`]) and a [`Finding`] for each
//! thing that was not. A format lives in a module of its own: it reads through a [`Reader`],
//! records what it read in a [`Tree`], and is listed in its family's `FORMATS`.

pub mod apple;
mod contents;
pub mod diff;
mod field;
mod finding;
mod folder;
mod format;
pub mod iree;
mod map;
mod reader;
pub mod scan;
pub mod search;
mod tree;

pub use contents::{Block, Cell, Contents, Json, Part, Summary};
pub use field::{Evidence, Field, Value};
pub use finding::{Error, Finding, Location, Result, Severity};
pub use folder::{FileData, Folder, refuse_lfs_pointer};
pub(crate) use format::Bundle;
pub use format::{Artifact, Format, Parsed};
pub use map::{Claim, FieldMap, Span};
pub use reader::{Reader, Spanned};
pub use tree::Tree;
