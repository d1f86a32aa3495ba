//! `halscope inspect`, apart from the Apple formats.

mod bytes;
mod diff;
mod executables;
mod walk;

use halscope_testkit::Program;
use serde_json::Value;

fn inspect() -> Program {
    crate::halscope().arg("inspect")
}

/// The value of `key` in each object of an array.
fn each(array: &Value, key: &str) -> Value {
    array
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item[key].clone())
        .collect()
}
