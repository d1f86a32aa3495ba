//! Files: inputs that are never changed, and outputs that appear whole or not at all.

mod capture;
mod folder;
mod input;
mod output;

pub(crate) use capture::{CaptureFile, ReadOptions, decompress_capture};
pub(crate) use folder::{OutputFolder, Scratch, file_name};
pub(crate) use input::Input;
pub(crate) use output::OutputFile;
