use crate::Isa;

/// Why a job could not be done. No back end ever falls back to another.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The processor lacks an instruction set.
    #[error("this processor has no {0}")]
    MissingIsa(Isa),
    /// Threads.
    #[error("cannot start threads: {0}")]
    Threads(String),
}
