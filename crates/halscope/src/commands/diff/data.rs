//! Fingerprints of a capture's data, whether it is embedded or in an external file.

use std::collections::HashMap;

use halscope_analysis::File;
use halscope_analysis::diff::Fingerprints;
use halscope_capture::FileValidation;
use halscope_hash::Digest;
use halscope_rewrite::{Locator, Remap};
use indexmap::IndexSet;

use crate::files::{CaptureFile, Input};

pub(super) struct Data<'f> {
    capture: &'f Input,
    locator: Locator,
    /// The external files that were looked for, by id.
    files: HashMap<u64, Option<Input>>,
    notes: IndexSet<String>,
}

impl<'f> Data<'f> {
    pub(super) fn new(capture: &'f CaptureFile, remaps: &[Remap]) -> Self {
        Self {
            capture: capture.input(),
            locator: capture.locator(remaps),
            files: HashMap::new(),
            notes: IndexSet::new(),
        }
    }

    /// Which external files could not be read, or may not be what was recorded.
    pub(super) fn into_notes(self) -> Vec<String> {
        self.notes.into_iter().collect()
    }

    fn open(&mut self, file: &File<'_>) -> Option<Input> {
        let opened = (self.locator.locate(&file.object))
            .map_err(anyhow::Error::from)
            .and_then(|located| Ok((Input::open(&located.path)?, located.identity_differs)));
        let note = match &opened {
            Ok((_, true)) if file.object.validation != FileValidation::DIGEST => format!(
                "external file `{}` was copied or changed after recording, and is compared as it \
                 is now",
                file.path().unwrap_or_default()
            ),
            Ok(_) => return opened.ok().map(|(input, _)| input),
            Err(error) => {
                format!("{error:#}; its contents are not compared, unless --remap OLD=NEW finds it")
            }
        };
        self.notes.insert(note);
        opened.ok().map(|(input, _)| input)
    }
}

impl Fingerprints for Data<'_> {
    fn embedded(&mut self, bytes: &[u8]) -> Digest {
        self.capture.fingerprint(bytes)
    }

    fn external(&mut self, file: &File<'_>, offset: u64, length: u64) -> Option<Digest> {
        if !self.files.contains_key(&file.id) {
            let input = self.open(file);
            self.files.insert(file.id, input);
        }
        let input = self.files[&file.id].as_ref()?;
        let rest = input.get(usize::try_from(offset).ok()?..)?;
        let range = rest.get(..usize::try_from(length).ok()?)?;
        let fingerprint = input.fingerprint(range);
        input.release(range);
        Some(fingerprint)
    }
}
