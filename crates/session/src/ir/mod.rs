//! The compiler's IR of a capture: the one that was given, or else the one that it stores.
//!
//! IR that was given must be right, or the question is refused. Stored IR that cannot be read only
//! costs certainty: the rest of the capture is as good as one without IR.

mod given;

use std::path::PathBuf;
use std::sync::OnceLock;

use halscope_rewrite::{StoredIr, StoredIrError};

pub(crate) use self::given::GivenIr;
use crate::{Result, Session};

/// Why IR cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each has its message")]
pub enum IrError {
    #[error("it holds no kernels of the compiler's phase `executable-sources`")]
    NoKernels,
    #[error("it holds neither the phase `executable-sources` nor dumped sources")]
    NothingInFolder,
    #[error("it holds the phases of {} models, such as {}", .0.len(), .0[0].display())]
    SeveralModels(Vec<PathBuf>),
    #[error(transparent)]
    Stored(#[from] StoredIrError),
}

/// What a session knows of its IR.
pub(crate) struct SessionIr {
    given: Option<GivenIr>,
    stored: OnceLock<Result<Option<StoredIr>, IrError>>,
}

impl SessionIr {
    pub(crate) fn new(given: Option<GivenIr>) -> Self {
        Self {
            given,
            stored: OnceLock::new(),
        }
    }

    pub(crate) fn files(&self) -> &[PathBuf] {
        self.given.as_ref().map_or(&[], |given| &given.files)
    }
}

impl Session {
    /// The text of the IR, with the names of an imported model's nodes.
    pub fn ir_text(&self) -> Option<&StoredIr> {
        match &self.ir_state().given {
            Some(given) => Some(&given.stored),
            None => self.stored_ir().as_ref().ok()?.as_ref(),
        }
    }

    /// Why the IR that the capture stores is not used, unless other IR was given.
    pub fn ir_fault(&self) -> Option<&IrError> {
        match &self.ir_state().given {
            Some(_) => None,
            None => self.stored_ir().as_ref().err(),
        }
    }

    pub(crate) fn stored_ir(&self) -> &Result<Option<StoredIr>, IrError> {
        self.ir_state().stored.get_or_init(|| match self.capture() {
            Ok(capture) => Ok(StoredIr::find(&capture)?),
            Err(_) => Ok(None),
        })
    }

    /// The IR that was given, as a capture stores it.
    pub(crate) fn given_ir_encoded(&self) -> Result<Option<Vec<u8>>> {
        let given = self.ir_state().given.as_ref();
        Ok(given.map(|given| given.stored.encode()).transpose()?)
    }
}
