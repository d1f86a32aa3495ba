//! One module for each command: its flags, and how it prints what the libraries find.

pub(crate) mod dump;
pub(crate) mod inspect;
