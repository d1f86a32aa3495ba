//! Fingerprints of a capture's data, whether it is embedded or in an external file.

use std::collections::HashMap;

use halscope_analysis::File;
use halscope_analysis::diff::Fingerprints;
use halscope_capture::FileValidation;
use halscope_hash::Digest;
use halscope_rewrite::Locator;
use indexmap::IndexSet;

use crate::{Input, Session};

pub(crate) struct FileFingerprints {
    session: Session,
    locator: Locator,
    /// The external files that were looked for, by id.
    files: HashMap<u64, Option<Input>>,
    notes: IndexSet<String>,
}

impl FileFingerprints {
    pub(crate) fn new(session: &Session, locator: Locator) -> Self {
        Self {
            session: session.clone(),
            locator,
            files: HashMap::new(),
            notes: IndexSet::new(),
        }
    }

    /// Which external files could not be read, or may not be what was recorded.
    pub(super) fn into_notes(self) -> Vec<String> {
        self.notes.into_iter().collect()
    }

    /// Opens an external file, or says why it cannot be read.
    fn open(&mut self, file: &File<'_>) -> Result<Input, String> {
        let located = (self.locator.locate(&file.object)).map_err(|lost| lost.to_string())?;
        let input = Input::open(&located.path).map_err(|error| error.to_string())?;
        if located.identity_differs && file.object.validation != FileValidation::DIGEST {
            self.notes.insert(format!(
                "external file `{}` was copied or changed after recording, and is compared as it \
                 is now",
                file.path().unwrap_or_default()
            ));
        }
        Ok(input)
    }
}

impl Fingerprints for FileFingerprints {
    fn embedded(&mut self, bytes: &[u8]) -> Digest {
        self.session.input().fingerprint(bytes)
    }

    fn external(&mut self, file: &File<'_>, offset: u64, length: u64) -> Option<Digest> {
        if !self.files.contains_key(&file.id) {
            let opened = self.open(file);
            if let Err(why) = &opened {
                (self.notes).insert(format!("{why}; its contents are not compared"));
            }
            self.files.insert(file.id, opened.ok());
        }
        let input = self.files[&file.id].as_ref()?;
        let rest = input.get(usize::try_from(offset).ok()?..)?;
        let range = rest.get(..usize::try_from(length).ok()?)?;
        let fingerprint = input.fingerprint(range);
        input.release(range);
        Some(fingerprint)
    }
}
