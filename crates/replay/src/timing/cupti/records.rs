//! Reading what `injected` writes: `missing`, or a line for each activity or error and then `end`.
//!
//! ```text
//! kernel CORRELATION NODE START END NAME
//! transfer CORRELATION NODE START END BYTES
//! error TEXT
//! ```
//!
//! Lines come as buffers fill, and work that is concurrent starts in any order. But the correlation
//! counts the calls to the driver, and within one launch of a graph the nodes are numbered as they
//! were added. So the two together give the order of IREE's commands.

use std::io::BufRead;

use crate::timing::profiler::{Activity, Usable, Work};

const HOW_TO_GET: &str = "`pip install nvidia-cuda-cupti` beside halscope or IREE brings it \
    (nvidia-cuda-cupti-cu12 for a driver older than 580), or set CUDA_HOME";

/// The activities in the order in which they were issued, or why they are of no use.
pub(super) fn read(records: impl BufRead) -> Usable<Vec<Activity>> {
    let mut found = Vec::new();
    for line in records.lines().map_while(Result::ok) {
        match line.split_once(' ').unwrap_or((&line, "")) {
            ("missing", _) => return Err(format!("CUPTI was not found: {HOW_TO_GET}")),
            ("error", what) => {
                return Err(format!(
                    "CUPTI failed with {what}; it must be as new as the GPU, and no newer than the driver"
                ));
            }
            ("end", _) if found.is_empty() => return Err("CUPTI recorded nothing".into()),
            ("end", _) => {
                found.sort_by_key(|&(order, _)| order);
                return Ok(found.into_iter().map(|(_, activity)| activity).collect());
            }
            (kind, fields) => {
                found.push(activity(kind, fields).ok_or("one of CUPTI's records is incomplete")?)
            }
        }
    }
    Err("CUPTI's records are cut short".into())
}

/// An activity and its place in the order. CUPTI gives times of 0 to what it could not time.
fn activity(kind: &str, fields: &str) -> Option<([u64; 2], Activity)> {
    let mut fields = fields.splitn(5, ' ');
    let mut number = || fields.next()?.parse::<u64>().ok();
    let (order, start, end) = ([number()?, number()?], number()?, number()?);
    let work = match kind {
        "kernel" => Work::Kernel(fields.next()?.into()),
        "transfer" => Work::Transfer(number()?),
        _ => return None,
    };
    let activity = Activity {
        work,
        start,
        end,
        place: None,
    };
    (0 < start && start <= end).then_some((order, activity))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn concurrent_nodes_keep_the_order_of_their_commands() {
        // One graph is launched twice, and its two nodes, which run one kernel, swap places.
        let text = "kernel 9 8589934593 300 340 twin\nkernel 9 8589934592 310 330 twin\n\
                    transfer 8 0 200 205 4096\n\
                    kernel 7 8589934592 100 120 twin\nkernel 7 8589934593 101 141 twin\nend\n";
        let activities = read(text.as_bytes()).unwrap();
        let durations = Vec::from_iter(activities.iter().map(|each| each.end - each.start));
        assert_eq!(durations, [20, 40, 5, 20, 40]);
        assert_eq!(activities[0].work, Work::Kernel("twin".into()));
        assert_eq!(activities[2].work, Work::Transfer(4096));
    }

    #[test]
    fn records_that_may_lack_something_are_refused_with_the_reason() {
        for (text, reason) in [
            ("missing\n", "pip install nvidia-cuda-cupti"),
            ("error CUPTI_ERROR_NOT_INITIALIZED\n", "NOT_INITIALIZED"),
            (
                "kernel 1 0 5 6 k\nerror 3 dropped records\nend\n",
                "3 dropped",
            ),
            ("end\n", "nothing"),
            ("", "cut short"),
            ("kernel 1 0 5 6 k\n", "cut short"),
            ("kernel 1 0 5", "incomplete"),
            ("kernel 1 0 0 0 k\nend\n", "incomplete"),
        ] {
            let error = read(text.as_bytes()).unwrap_err();
            assert!(error.contains(reason), "{text}: {error}");
        }
    }
}
