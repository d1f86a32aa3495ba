//! The flags that `hash` and `hash-bench` share.

use std::num::NonZeroUsize;

use clap::builder::TypedValueParser;
use halscope_hash::{Backend, Variant};

use crate::term;
use crate::view::one_of;

const MAX_THREADS: usize = 1024;

/// The variants of the CPU back end, which `--backend` also takes.
pub(crate) const INSTRUCTION_SETS: [Variant; 4] = [
    Variant::Portable,
    Variant::Avx2,
    Variant::Avx512,
    Variant::Neon,
];

/// A value of `--backend`: a back end, or one path of the CPU's.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub backend: Backend,
    pub variant: Option<Variant>,
}

impl Target {
    pub(crate) fn parser() -> impl TypedValueParser<Value = Self> {
        let backends = Backend::ALL.iter().map(|&backend| {
            (
                backend.name(),
                Self {
                    backend,
                    variant: None,
                },
            )
        });
        let paths = INSTRUCTION_SETS.map(|set| {
            (
                set.name(),
                Self {
                    backend: Backend::Cpu,
                    variant: Some(set),
                },
            )
        });
        one_of(backends.chain(paths))
    }
}

pub(crate) fn record_len(text: &str) -> Result<usize, String> {
    match term::parse_size(text)? {
        0 => Err("a record has at least one byte".to_owned()),
        _ if text.contains('.') => Err("a record's size takes no fraction".to_owned()),
        len => Ok(usize::try_from(len).unwrap_or(usize::MAX)),
    }
}

pub(crate) fn threads(text: &str) -> Result<NonZeroUsize, String> {
    (text.parse().ok())
        .filter(|count: &NonZeroUsize| count.get() <= MAX_THREADS)
        .ok_or_else(|| format!("expected 1 to {MAX_THREADS}"))
}
