//! What the compiler's IR adds to the page: the data flow, and the kernels' text.

use std::collections::BTreeMap;
use std::io;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use halscope_analysis::{Ir, Objects};
use halscope_session::StepReader;
use indexmap::IndexSet;
use serde_json::{Value, json};

/// Once the kernels' texts are this long, before compression, further kernels have none.
const MAX_TEXT_BYTES: usize = 4_000_000;

/// The most lines of one kernel, and characters of one line, which may hold a large constant.
const MAX_LINES: usize = 1000;
const MAX_LINE_LENGTH: usize = 600;

/// Adds the key `writers` to the JSON of the step that `reader` last followed: for each read, the
/// steps that wrote it and the index of their result. Keys that the page does not use are dropped.
pub(super) fn add_flow(step: &mut Value, reader: &StepReader<'_>) {
    for tensors in ["reads", "writes"] {
        let tensors = step.get_mut(tensors).and_then(Value::as_array_mut);
        for tensor in tensors.into_iter().flatten().flat_map(Value::as_object_mut) {
            tensor.retain(|key, _| !matches!(&**key, "from" | "strides"));
        }
    }
    if reader.writers().iter().any(|writers| !writers.is_empty()) {
        step["writers"] = (reader.writers().iter())
            .map(|writers| Value::from_iter(writers.iter().map(|it| json!([it.step, it.write]))))
            .collect();
    }
}

/// Each kernel's IR once: base64 of gzip of JSON, which the page unpacks when it first shows one.
/// Kernels are so much alike that this is about a tenth of their text.
pub(super) fn listings(ir: &Ir, objects: &Objects<'_>) -> io::Result<String> {
    let (mut texts, mut kernels, mut bytes) = (IndexSet::new(), BTreeMap::new(), 0);
    for kernel in objects.kernels() {
        if bytes > MAX_TEXT_BYTES {
            break;
        }
        if let Some(text) = ir.kernel(kernel).and_then(|kernel| kernel.listing()) {
            bytes += text.len().min(MAX_LINES * MAX_LINE_LENGTH);
            let (index, _) = texts.insert_full(shortened(&text));
            kernels.insert(format!("{}:{}", kernel.executable, kernel.ordinal), index);
        }
    }
    let json = json!({"texts": Vec::from_iter(texts), "kernels": kernels}).to_string();
    let mut packer = GzEncoder::new(Vec::new(), Compression::default());
    io::Write::write_all(&mut packer, json.as_bytes())?;
    Ok(STANDARD.encode(packer.finish()?))
}

fn shortened(text: &str) -> String {
    let cut = |line: &str| match line.char_indices().nth(MAX_LINE_LENGTH) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    };
    let mut lines = text.lines();
    let mut kept = Vec::from_iter(lines.by_ref().take(MAX_LINES).map(cut));
    if let rest @ 1.. = lines.count() {
        kept.push(format!("// … and {rest} more lines"));
    }
    kept.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_constant_and_a_long_kernel_are_cut_and_say_so() {
        let text = "é".repeat(MAX_LINE_LENGTH + 1) + &"\nx".repeat(MAX_LINES + 1);
        let short = shortened(&text);
        assert!(short.starts_with(&("é".repeat(MAX_LINE_LENGTH) + "…\nx\n")));
        assert!(short.ends_with("x\n// … and 2 more lines"));
    }
}
