//! The compiler's IR of a capture: the one that was given, or else the one that it stores.
//!
//! IR that was given must be right, or the question is refused. Stored IR that cannot be read only
//! costs certainty: the rest of the capture is as good as one without IR.

mod given;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use halscope_analysis::{Ir, Misfit, NodeNames};
use halscope_ir::Module;
use halscope_rewrite::{StoredIr, StoredIrError, StoredModule};

pub(crate) use self::given::GivenIr;
use crate::{Error, Result, Session};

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
    #[error("it cannot be parsed: {0}")]
    Parse(#[from] halscope_ir::ParseError),
    #[error(transparent)]
    Misfit(#[from] Misfit),
}

/// What a session knows of its IR.
pub(crate) struct SessionIr {
    given: Option<GivenIr>,
    stored: OnceLock<Result<Option<StoredIr>, IrError>>,
    fitted: OnceLock<Result<Option<Arc<Ir>>, IrError>>,
}

impl SessionIr {
    pub(crate) fn new(given: Option<GivenIr>) -> Self {
        Self {
            given,
            stored: OnceLock::new(),
            fitted: OnceLock::new(),
        }
    }

    pub(crate) fn files(&self) -> &[PathBuf] {
        self.given.as_ref().map_or(&[], |given| &given.files)
    }
}

impl Session {
    /// The IR, joined to the capture. The first call parses it and takes a pass over the records.
    pub fn ir(&self) -> Result<Option<Arc<Ir>>> {
        Ok(self.fitted_ir()?.cloned())
    }

    pub(crate) fn fitted_ir(&self) -> Result<Option<&Arc<Ir>>> {
        match (self.fit_ir(), &self.ir_state().given) {
            (Ok(ir), _) => Ok(ir.as_ref()),
            (Err(_), None) => Ok(None),
            (Err(error), Some(given)) => Err(Error::Ir {
                name: given.name.clone(),
                error: error.clone(),
            }),
        }
    }

    fn fit_ir(&self) -> &Result<Option<Arc<Ir>>, IrError> {
        self.ir_state().fitted.get_or_init(|| {
            let (Some(stored), Ok(capture)) = (self.ir_text(), self.capture()) else {
                return Ok(None);
            };
            if stored.text.is_empty() {
                let parse =
                    |it: &StoredModule| Ok((Module::parse(&it.text)?, it.executables.clone()));
                let modules = stored
                    .modules
                    .iter()
                    .map(parse)
                    .collect::<Result<_, IrError>>()?;
                return Ok(Ir::fit_each(modules, &capture)?.map(Arc::new));
            }
            let nodes = NodeNames {
                file: stored.source_name.clone(),
                by_line: stored.node_names.clone(),
            };
            let ir = Ir::fit(
                Module::parse(&stored.text)?,
                nodes,
                stored.call.clone(),
                &capture,
            )?;
            Ok(Some(Arc::new(ir)))
        })
    }

    /// The text of the IR, with the names of an imported model's nodes.
    pub fn ir_text(&self) -> Option<&StoredIr> {
        match &self.ir_state().given {
            Some(given) => Some(&given.stored),
            None => self.stored_ir().as_ref().ok()?.as_ref(),
        }
    }

    /// Why the IR that the capture stores is not used, unless other IR was given.
    pub(crate) fn ir_fault(&self) -> Option<&IrError> {
        match &self.ir_state().given {
            Some(_) => None,
            None => (self.stored_ir().as_ref().err()).or_else(|| self.fit_ir().as_ref().err()),
        }
    }

    /// A warning if the capture stores IR that cannot be used.
    pub fn ir_warning(&self) -> Option<String> {
        let (name, fault) = (self.name(), self.ir_fault()?);
        Some(format!(
            "{name}: its IR is not used, so tensors are guessed: {fault}"
        ))
    }

    pub(crate) fn stored_ir(&self) -> &Result<Option<StoredIr>, IrError> {
        self.ir_state().stored.get_or_init(|| match self.capture() {
            Ok(capture) => Ok(StoredIr::find(&capture)?),
            Err(_) => Ok(None),
        })
    }

    /// The IR that was given, for a capture to store. IR of another build is refused.
    pub(crate) fn given_ir(&self) -> Result<Option<&StoredIr>> {
        self.fitted_ir()?;
        Ok(self.ir_state().given.as_ref().map(|given| &given.stored))
    }
}
