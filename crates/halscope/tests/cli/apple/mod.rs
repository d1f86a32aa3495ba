//! `inspect` on Apple's formats.

mod bundles;
mod hwx;
mod models;
mod text;
mod weights;

use std::path::Path;

use halscope_testkit::Folder;
use serde_json::Value;

use crate::halscope;

/// The first entry of `files`, after asserting the exit code.
#[track_caller]
pub(crate) fn inspect(path: impl AsRef<Path>, code: i32) -> Value {
    halscope()
        .args(["inspect", "--json"])
        .arg(path.as_ref())
        .exits(code)
        .json()["files"][0]
        .take()
}

/// As [`inspect`], for a file whose name says nothing.
#[track_caller]
pub(crate) fn inspect_bytes(bytes: impl AsRef<[u8]>, code: i32) -> Value {
    inspect(Folder::default().write("file", bytes), code)
}

/// One key of each object of an array.
pub(crate) fn column(array: &Value, key: &str) -> Value {
    array
        .as_array()
        .unwrap()
        .iter()
        .map(|object| object[key].clone())
        .collect()
}

/// The finding whose message has `text` in it.
#[track_caller]
fn finding<'a>(file: &'a Value, text: &str) -> &'a Value {
    let findings = file["findings"].as_array().unwrap();
    let found = findings
        .iter()
        .find(|finding| finding["message"].as_str().unwrap().contains(text));
    found.unwrap_or_else(|| panic!("no {text:?} in {findings:#?}"))
}
