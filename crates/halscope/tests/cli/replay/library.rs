//! The session's answers, as a second front end uses them.

use std::thread;

use halscope_session::{OpenOptions, ReplayOptions, Session, TraceOptions};
use halscope_testkit::tool;

use super::{sample, trace};

#[test]
#[ignore = "needs IREE's runner"]
fn a_trace_crosses_threads_and_its_tensors_outlive_it() {
    let options = ReplayOptions {
        runner: Some(tool("iree-run-replay")),
        ..Default::default()
    };
    // The thread that starts the runner ends while the trace goes on.
    let started = thread::spawn(move || {
        let session = Session::open(sample("mlp"), &OpenOptions::default()).unwrap();
        let replayer = session.replay(&options).unwrap();
        let mut trace = replayer.trace(&TraceOptions::default());
        (trace.next(), trace)
    });
    let (first, rest) = started.join().unwrap();
    let traced: Vec<_> = first.into_iter().chain(rest).map(Result::unwrap).collect();

    let printed = trace(&sample("mlp"), &[]);
    assert_eq!(traced.len(), printed.len());
    for (traced, printed) in traced.iter().zip(printed) {
        let fingerprint = traced.writes[0].tensor.fingerprint().to_string();
        assert_eq!(fingerprint, printed["writes"][0]["fingerprint"]);
    }
}
