//! What is in compiled artifacts.

use std::io;
use std::path::PathBuf;

use halscope_session::OpenOptions;
use halscope_session::inspect::{self as session, InspectOptions, Sink, Skipped, Subject};
use pyo3::prelude::*;

use crate::error::Failure;
use crate::job;

/// The JSON of each file.
struct Files(Vec<String>);

impl Sink for Files {
    fn file(&mut self, subject: &Subject<'_>) -> io::Result<()> {
        job::checkpoint();
        self.0.push(serde_json::to_string(subject)?);
        Ok(())
    }

    fn skipped(&mut self, _: &Skipped) {}
}

/// The answer of `inspect PATH`.
#[pyfunction]
pub(crate) fn inspect(py: Python<'_>, path: PathBuf) -> PyResult<String> {
    let options = InspectOptions {
        hex: false,
        range: None,
        scan: false,
        find: Vec::new(),
        max_listed: usize::MAX,
        extract: None,
        replace: false,
        max_decompressed: OpenOptions::default().max_decompressed,
    };
    job::run(py, move |caller| {
        if let Err(source) = path.metadata() {
            return Err(halscope_session::Error::Open { path, source }.into());
        }
        let mut files = Files(Vec::new());
        let found = session::inspect(&[path], &options, &mut files, &|_, _| job::checkpoint())?;
        for Skipped { path, message } in &found.skipped {
            let message = format!("{path}: {message}");
            if found.unreadable_paths > 0 {
                return Err(Failure::new(message));
            }
            caller.warn(message);
        }
        let (files, skipped) = (files.0.join(","), serde_json::to_string(&found.skipped)?);
        Ok(format!(r#"{{"files":[{files}],"skipped":{skipped}}}"#))
    })
}
