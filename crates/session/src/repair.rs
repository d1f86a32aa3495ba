//! Salvaging a damaged capture.

use std::path::Path;

use halscope_analysis::check;
use halscope_capture::Version;
use halscope_rewrite::StoredIrError;
use serde::Serialize;

use crate::{Damage, Finding, IrError, Result, Session, as_text};

/// The capture that [`Session::repair`] wrote.
#[derive(Clone, Debug, Serialize)]
pub struct Repaired {
    /// Its size in bytes, as it is stored.
    pub size: u64,
    /// The version of its format, which is that of the input.
    #[serde(serialize_with = "as_text")]
    pub version: Version,
    /// What was kept of the input.
    #[serde(flatten)]
    pub salvage: Salvage,
    /// What is wrong with the bytes of the stored IR, which are kept as they are.
    pub ir_damage: Option<String>,
}

/// What was wrong with an input, and how much of it was kept.
#[derive(Clone, Debug, Serialize)]
pub struct Salvage {
    /// What was wrong with the file.
    pub damage: Vec<Damage>,
    /// How many records were kept.
    pub kept_records: u64,
    /// How many intact records were dropped, from a wait whose signal was lost onwards.
    pub stranded_records: u64,
    /// How many bytes were dropped from the end of the file.
    pub dropped_bytes: u64,
    /// Whether the file ended before its first device, so that one was added for the runner.
    pub added_device: bool,
    /// An error in the recorded program itself, which is kept as it is.
    pub remaining_error: Option<Finding>,
}

impl Repaired {
    /// Whether nothing was wrong with the input or its IR.
    pub fn was_undamaged(&self) -> bool {
        self.salvage.damage.is_empty() && self.ir_damage.is_none()
    }
}

impl Salvage {
    pub(crate) fn new(session: &Session, repair: &halscope_rewrite::Repair) -> Self {
        Self {
            damage: (session.compression_damage().cloned().into_iter())
                .chain(repair.damage.iter().cloned().map(Damage::Capture))
                .collect(),
            kept_records: repair.kept,
            stranded_records: repair.stranded,
            dropped_bytes: repair.dropped_bytes,
            added_device: repair.added_device,
            remaining_error: repair.remaining.as_ref().map(Finding::from),
        }
    }

    /// Whether the recording stops short, so that its last operations may be missing.
    pub fn stops_short(&self) -> bool {
        use check::Damage::{Broken, NeverClosed};
        (self.damage.iter()).any(|it| matches!(it, Damage::Capture(Broken { .. } | NeverClosed)))
    }

    /// Whether the decompressor failed, so that even the records that were kept may be altered.
    pub fn is_unverified(&self) -> bool {
        (self.damage.iter()).any(|damage| matches!(damage, Damage::Compression { .. }))
    }
}

impl Session {
    /// Writes the records before the damage to `path`, as a closed capture.
    pub fn repair(&self, path: &Path, replace: bool) -> Result<Repaired> {
        let capture = self.capture()?;
        let mut output = self.create_capture(path, replace, &[])?;
        let repair = halscope_rewrite::repair(&capture, self.input().streaming(&mut output))?;
        Ok(Repaired {
            size: output.commit()?,
            version: capture.version(),
            salvage: Salvage::new(self, &repair),
            ir_damage: match self.stored_ir() {
                Err(IrError::Stored(StoredIrError::Damaged(why))) => Some(why.clone()),
                _ => None,
            },
        })
    }
}
