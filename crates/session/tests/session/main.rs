//! The library as a second front end uses it.

mod outputs;
mod steps;

use halscope_session::{OpenOptions, Session};
use halscope_testkit::testdata;

fn open(name: &str) -> Session {
    Session::open(testdata(name), &OpenOptions::default()).unwrap()
}
