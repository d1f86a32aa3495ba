//! Timing for benchmarks. The contenders of a case take turns, so that a change in the machine's
//! speed hits all alike, and each is reported by the median of its turns.

use std::time::Instant;

const TURNS: usize = 15;

/// A name and one turn of work.
pub type Contender<'a> = (String, Box<dyn FnMut() + 'a>);

/// Makes a [`Contender`].
pub fn contender<'a>(name: impl ToString, run: impl FnMut() + 'a) -> Contender<'a> {
    (name.to_string(), Box::new(run))
}

/// Prints each contender's rate, which is `work` a turn, and its ratio to the first one's.
pub fn race(title: &str, unit: &str, work: f64, mut contenders: Vec<Contender<'_>>) {
    let mut times = vec![Vec::new(); contenders.len()];
    for _ in 0..=TURNS {
        for ((_, run), times) in contenders.iter_mut().zip(&mut times) {
            let start = Instant::now();
            run();
            times.push(start.elapsed().as_secs_f64());
        }
    }
    println!("\n{title}");
    let mut peer = None;
    for ((name, _), times) in contenders.iter().zip(&mut times) {
        let rate = work / median_after_warm_up(times);
        println!(
            "  {name:28}{rate:9.2} {unit}{:8.2}x",
            rate / *peer.get_or_insert(rate)
        );
    }
}

/// The median of all turns but the first.
pub(crate) fn median_after_warm_up(times: &mut [f64]) -> f64 {
    let times = &mut times[1..];
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
