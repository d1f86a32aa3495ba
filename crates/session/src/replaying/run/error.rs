//! Why a run could not start, or could not be compared with what was expected.

use std::path::PathBuf;

use halscope_tensor::{ShapedType, arrays};

/// How many results a message lists.
const MAX_LISTED: usize = 8;

/// A message says what is wrong. [`for_run`](crate::advice::for_run) says what to do.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each has its message")]
pub enum RunError {
    #[error("the host reads nothing back in this capture, so it has no results")]
    NoResults,
    #[error("there is no result {index}: the capture's last is result {}", count - 1)]
    NoSuchResult { index: usize, count: usize },
    #[error("result {index} has {length} bytes, but a {ty} has {}", ty.byte_len())]
    WrongSize {
        index: usize,
        length: u64,
        ty: ShapedType,
        /// Another result, which has the size of `ty`.
        of_that_size: Option<usize>,
    },
    #[error("result {index} is a {ty}, but the expected array is a {array}")]
    WrongShape {
        index: usize,
        ty: ShapedType,
        array: ShapedType,
    },
    #[error("the expected {array} fits several results: {}", list(results))]
    SeveralResultsFit {
        array: ShapedType,
        results: Vec<usize>,
    },
    #[error("the expected array {name}, a {array}, fits no result that is still without an array")]
    NoResultFits { name: String, array: ShapedType },
    #[error(
        "result {index} fits {fitting} of the {count} expected arrays, and it must fit just one"
    )]
    NoOneArray {
        index: usize,
        fitting: usize,
        count: usize,
    },
    #[error("{arrays} arrays are expected, but the capture's results are only {results}")]
    TooManyArrays { arrays: usize, results: usize },
    #[error("{} holds no arrays", .0.display())]
    NoArrays(PathBuf),
    #[error("{}", path.display())]
    Arrays {
        path: PathBuf,
        source: arrays::Error,
    },
    #[error(transparent)]
    Session(#[from] crate::Error),
}

fn list(results: &[usize]) -> String {
    let listed = Vec::from_iter(results.iter().take(MAX_LISTED).map(usize::to_string));
    listed.join(", ")
        + if results.len() > MAX_LISTED {
            ", …"
        } else {
            ""
        }
}
