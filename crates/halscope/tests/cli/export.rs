//! `halscope export`, read back with Perfetto's own protobuf definitions.

use std::collections::HashMap;
use std::path::Path;

use halscope_session::profile::ProfileOptions;
use halscope_session::{OpenOptions, ReplayOptions, Session};
use halscope_testkit::capture::{Builder, Order};
use halscope_testkit::{Folder, Program, files_in, testdata, tool};
use serde_json::Value;

use crate::halscope;

const DECODE: &str = "
import sys
from google.protobuf.json_format import MessageToJson
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace
trace = Trace.FromString(sys.stdin.buffer.read())
size = trace.ByteSize()
trace.DiscardUnknownFields()
assert trace.ByteSize() == size, 'a field is not in the definitions'
print(MessageToJson(trace, preserving_proto_field_name=True))
";

/// A trace as the viewer understands it, with times in steps unless they were measured.
#[derive(Default)]
struct Trace {
    tracks: Vec<String>,
    slices: Vec<Slice>,
    live_bytes: Vec<(u64, u64)>,
    /// The slices that each flow starts and ends at.
    flows: Vec<(usize, usize)>,
}

#[derive(Debug)]
struct Slice {
    track: String,
    name: String,
    category: String,
    start: u64,
    end: u64,
    arguments: HashMap<String, Value>,
}

/// Protobuf's JSON has 64-bit numbers as strings.
fn number(value: &Value) -> u64 {
    value.as_str().map_or(0, |text| text.parse().unwrap())
}

fn each(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

fn export(capture: &Path) -> Trace {
    let command = halscope().arg("export").arg(capture);
    let run = command.args(["--format", "perfetto", "-o", "-"]).run();
    assert!(matches!(run.code, Some(0 | 1)), "{}", run.stderr);
    decode(run.bytes, 1000)
}

/// Times are in units of so many nanoseconds. Also checks that on a track time never falls and
/// slices nest and close, and that each flow has two ends and runs forwards.
fn decode(bytes: Vec<u8>, unit: u64) -> Trace {
    let decoder = Program::new(tool("python")).args(["-c", DECODE]);
    let decoded = decoder.stdin(bytes).exits(0).json();

    let mut trace = Trace::default();
    let (mut tracks, mut names, mut flows) = (HashMap::new(), HashMap::new(), HashMap::new());
    let (mut open, mut latest) = (HashMap::<u64, Vec<usize>>::new(), HashMap::new());
    for packet in each(&decoded["packet"]) {
        for table in ["event_names", "debug_annotation_names"] {
            let new = each(&packet["interned_data"][table]);
            names.extend(new.map(|name| ((table, number(&name["iid"])), text(&name["name"]))));
        }
        if let Some(track) = packet.get("track_descriptor") {
            tracks.insert(number(&track["uuid"]), text(&track["name"]));
            trace.tracks.push(text(&track["name"]));
            continue;
        }
        let (event, now) = (&packet["track_event"], number(&packet["timestamp"]) / unit);
        let (track, index) = (number(&event["track_uuid"]), trace.slices.len());
        assert!(latest.insert(track, now) <= Some(now));
        let name = |table, of: &Value| names[&(table, number(&of["name_iid"]))].clone();
        match &*text(&event["type"]) {
            "TYPE_COUNTER" => trace
                .live_bytes
                .push((now, number(&event["counter_value"]))),
            "TYPE_SLICE_END" => {
                trace.slices[open.get_mut(&track).unwrap().pop().unwrap()].end = now
            }
            _ => {
                open.entry(track).or_default().push(index);
                trace.slices.push(Slice {
                    track: tracks[&track].clone(),
                    name: name("event_names", event),
                    category: text(&event["categories"][0]),
                    start: now,
                    end: now,
                    arguments: each(&event["debug_annotations"])
                        .map(|entry| (name("debug_annotation_names", entry), entry.clone()))
                        .collect(),
                });
                for id in each(&event["flow_ids"]) {
                    assert!(flows.insert(number(id), index).is_none());
                }
                for id in each(&event["terminating_flow_ids"]) {
                    trace
                        .flows
                        .push((flows.remove(&number(id)).unwrap(), index));
                }
            }
        }
    }
    let start = |slice: usize| trace.slices[slice].start;
    assert!(trace.flows.iter().all(|&(a, b)| start(a) <= start(b)));
    assert!(flows.is_empty() && open.values().all(Vec::is_empty));
    trace
}

#[test]
#[ignore = "needs the perfetto package"]
fn each_step_is_a_slice_on_its_device_at_its_index() {
    let captures = [
        "captures/twodev",
        "captures/params-all",
        "captures/loop-task",
        "damaged/crash",
    ]
    .map(|name| testdata(format!("{name}.ireereplay")));
    for capture in captures
        .into_iter()
        .chain(files_in(testdata("synthetic"), ".ireereplay"))
    {
        let ask = |command| halscope().args([command, "--json"]).arg(&capture).run();
        let (trace, steps) = (export(&capture), ask("steps").json_lines());
        let slices = trace
            .slices
            .iter()
            .filter(|s| s.arguments.contains_key("step"));
        assert_eq!(slices.clone().count(), steps.len());
        for (slice, step) in slices.zip(steps) {
            assert_eq!(
                (step["step"].as_u64(), slice.end),
                (Some(slice.start), slice.start + 1)
            );
            assert_eq!(slice.track, format!("device {}", step["device"]));
            assert_eq!(step["kind"], slice.category);
            assert_eq!(*step.get("kernel").unwrap_or(&step["kind"]), slice.name);
            assert_eq!(
                step["record"],
                number(&slice.arguments["record"]["uint_value"])
            );
        }
        let peak = trace.live_bytes.iter().map(|&(_, bytes)| bytes).max();
        let expected = ask("info").json()["peak_bytes"].as_u64().unwrap();
        assert_eq!(peak, Some(expected.min(i64::MAX as u64)));
    }
}

#[test]
#[ignore = "needs the perfetto package"]
fn two_devices_have_scopes_and_flows_between_them() {
    let trace = export(&testdata("captures/twodev.ireereplay"));
    let title = "Step order, not time: 1 µs is one step";
    assert_eq!(
        trace.tracks,
        [title, "live bytes", "scopes", "device 1", "device 3"]
    );
    let scopes: Vec<_> = (trace.slices.iter().filter(|slice| slice.track == "scopes"))
        .map(|slice| (&*slice.name, slice.start, slice.end))
        .collect();
    assert_eq!(
        scopes,
        [("init", 0, 0), ("execute", 0, 20), ("deinit", 20, 20)]
    );
    let track = |slice: usize| &trace.slices[slice].track;
    assert!(
        trace
            .flows
            .iter()
            .any(|&(from, to)| track(from) != track(to))
    );
}

#[test]
#[ignore = "needs the perfetto package"]
fn a_wait_is_linked_to_the_signal_that_first_meets_it() {
    let mut builder = Builder::default();
    let (a, b) = (builder.semaphore(), builder.semaphore());
    let orders: [(&[_], &[_]); 6] = [
        (&[], &[(a, 2)]),
        (&[(a, 2)], &[(a, 5), (b, 1)]),
        (&[(a, 1)], &[]),
        (&[(a, 3), (b, 1)], &[]),
        (&[(a, 0)], &[]),
        (&[(b, 9)], &[]),
    ];
    for (waits, signals) in orders {
        builder.execute(0, &[], Order { waits, signals });
    }
    let folder = Folder::default();
    let trace = export(&folder.write("in", builder.finish()));
    assert_eq!(trace.flows, [(0, 1), (0, 2), (1, 3)]);
}

#[test]
fn damage_exits_1_and_nothing_is_replaced_unasked() {
    let folder = Folder::default();
    let export = |name: &str| {
        let command = halscope().arg("export").arg(testdata(name));
        command.arg("-o").arg(folder.join("out"))
    };
    let run = export("damaged/crash.ireereplay").exits(1);
    assert!(run.stderr.contains("captures hold no time"));
    export("captures/mlp.ireereplay").exits(2);
    export("captures/mlp.ireereplay").arg("--force").exits(0);
    assert_eq!(folder.names(), ["out"]);
}

#[test]
#[ignore = "needs the perfetto package and IREE"]
fn with_time_dispatches_have_lengths_and_all_else_stays() {
    for name in ["mlp-task", "twodev"] {
        let capture = testdata(format!("captures/{name}.ireereplay"));
        let command = halscope().arg("export").arg(&capture).arg("--runner");
        let command = command.arg(tool("iree-run-replay"));
        let timed = decode(command.args(["--time", "-o", "-"]).exits(0).bytes, 1);
        let plain = export(&capture);
        assert!(timed.tracks[0].contains("IREE's profiler"));
        for slice in &timed.slices {
            match &*slice.category {
                "dispatch" => assert!(slice.end > slice.start, "{slice:?}"),
                "allocate" => assert_eq!(slice.end, slice.start),
                _ => {}
            }
        }
        let rest = |trace: Trace| {
            let names = Vec::from_iter(trace.slices.into_iter().map(|slice| slice.name));
            let live = Vec::from_iter(trace.live_bytes.iter().map(|(_, bytes)| *bytes));
            (names, live, trace.flows)
        };
        assert_eq!(rest(timed), rest(plain));
    }
}

#[test]
#[ignore = "needs the perfetto package and IREE"]
fn dispatches_that_overlap_keep_their_times_on_tracks_of_their_own() {
    let capture = testdata("captures/mlp-task.ireereplay");
    let session = Session::open(capture, &OpenOptions::default()).unwrap();
    let replay = session.replay(&ReplayOptions {
        runner: Some(tool("iree-run-replay")),
        ..ReplayOptions::default()
    });
    let mut profile = replay.unwrap().profile(&ProfileOptions::default()).unwrap();
    let times = [(20, 70), (10, 90), (70, 80)];
    profile.transfers.clear();
    for (dispatch, (start, end)) in profile.dispatches.iter_mut().zip(times) {
        (dispatch.start, dispatch.nanoseconds) = (start, end - start);
    }
    let mut bytes = Vec::new();
    halscope_report::perfetto::write(&session, Some(&profile), &mut bytes).unwrap();
    let trace = decode(bytes, 1);
    let dispatches = Vec::from_iter(trace.slices.iter().filter(|it| it.category == "dispatch"));
    let placed = dispatches.iter().map(|it| (it.start, it.end));
    assert_eq!(Vec::from_iter(placed), times);
    let is_apart = dispatches
        .iter()
        .map(|it| it.track.ends_with("concurrent 1"));
    assert_eq!(Vec::from_iter(is_apart), [false, true, false]);
    let around = (trace.slices.iter()).find(|it| it.name == "command buffer");
    assert_eq!(around.map(|it| (it.start, it.end)), Some((0, 90)));
    assert_eq!(trace.live_bytes.last().map(|it| it.0), Some(90));
}
