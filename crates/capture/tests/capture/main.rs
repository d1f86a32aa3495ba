//! The library against captures from a builder that shares no code with it.

mod damage;
mod dump;
mod write;

use halscope_capture::{Capture, DumpFormat, Error};

fn dumped(bytes: &[u8], format: DumpFormat) -> (String, Option<Error>) {
    let mut out = Vec::new();
    let damage = halscope_capture::dump(&Capture::parse(bytes).unwrap(), format, &mut out).unwrap();
    (String::from_utf8(out).expect("a dump is UTF-8"), damage)
}
