//! Every input with which a fuzz target once found a fault.

use std::fs;

use halscope_harness::TARGETS;
use halscope_testkit::{files_in, testdata};

#[test]
fn no_fault_comes_back() {
    for path in files_in(testdata("fuzz/regressions"), "") {
        let name = path.file_name().unwrap().to_str().unwrap();
        let is_for = |target: &str| name.starts_with(&format!("{target}-"));
        let (_, target) = TARGETS
            .iter()
            .find(|(target, _)| is_for(target))
            .expect(name);
        println!("{name}");
        target(&fs::read(&path).unwrap());
    }
}
