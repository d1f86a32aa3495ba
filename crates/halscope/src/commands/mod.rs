//! One module for each command: its flags, and how it prints what the libraries find.

pub(crate) mod ane;
pub(crate) mod check;
pub(crate) mod compare;
pub(crate) mod completions;
pub(crate) mod diff;
pub(crate) mod dump;
pub(crate) mod explain;
pub(crate) mod export;
pub(crate) mod extract;
pub(crate) mod hash;
pub(crate) mod hash_bench;
pub(crate) mod info;
pub(crate) mod inspect;
pub(crate) mod isolate;
pub(crate) mod man;
pub(crate) mod profile;
pub(crate) mod record;
pub(crate) mod repair;
pub(crate) mod report;
pub(crate) mod rewrite;
pub(crate) mod run;
pub(crate) mod shake;
pub(crate) mod steps;
pub(crate) mod trace;
pub(crate) mod verify;
