//! Internal: helpers for tests and benchmarks. It depends on no other crate of the workspace, so
//! a mistake in a reader cannot cancel out against the same mistake here.

pub mod bench;
pub mod capture;
mod damage;
pub mod hwx;
mod page;
mod paths;
mod program;
mod race;
mod suite;

pub use damage::damaged;
pub use page::Page;
pub use paths::{Folder, corpus, files_in, root, testdata, tool};
pub use program::{Program, Run};
pub use race::{Contender, contender, race};
pub use suite::Suite;
