//! What holds for every command.

use crate::halscope;

#[test]
fn bad_usage_exits_2() {
    let run = halscope().arg("--no-such-flag").exits(2);
    assert!(run.stderr.contains("--no-such-flag"));
}
