//! What Apple's Core ML and Neural Engine compilers read and write.

use crate::{Bundle, Format};

/// The file formats of this family, in the order in which they are tried.
pub(crate) static FORMATS: &[Format] = &[];

/// The formats of this family that are folders.
pub(crate) static BUNDLES: &[Bundle] = &[];
