//! The first pass: counting the records, finding any damage, and cutting the rest into batches.
//!
//! Only a record's predecessor says where it starts. So a thread that begins in the middle of the
//! file guesses, and its work counts only if the thread before it arrives at that very record.

use std::ops::Range;
use std::thread;

use super::summary::Summary;
use crate::read::Position;
use crate::{Capture, Error, Records};

/// A batch ends after this much of the file, so that its output stays within a core's cache.
const BATCH_BYTES: usize = 128 << 10;

/// The least of a file that is worth a thread.
const LEAST_SHARE: usize = 2 << 20;

/// What is known of a run of records.
#[derive(Default)]
pub(super) struct Survey {
    pub(super) summary: Summary,
    /// Where runs of intact records are in the file.
    pub(super) batches: Vec<Range<usize>>,
    pub(super) damage: Option<Error>,
}

impl Survey {
    pub(super) fn of(capture: &Capture<'_>, threads: usize) -> Self {
        let length = capture.bytes().len();
        let shares = threads.min(length / LEAST_SHARE);
        let guesses: Vec<Position> = (1..shares)
            .filter_map(|share| capture.guess_record(length / shares * share))
            .collect();
        let end_of = |share: usize| guesses.get(share).map_or(usize::MAX, |next| next.offset);
        thread::scope(|scope| {
            let helpers = guesses.iter().enumerate().map(|(share, &guess)| {
                let work = move || {
                    let mut survey = Self::default();
                    let rest = survey.extend(capture.records_from(guess), end_of(share + 1));
                    (survey, rest)
                };
                (guess, thread::Builder::new().spawn_scoped(scope, work))
            });
            let (mut survey, mut records) = (Self::default(), capture.records());
            for (guess, helper) in helpers.collect::<Vec<_>>() {
                records = survey.extend(records, guess.offset);
                if survey.damage.is_none()
                    && records.next_position() == guess
                    && let Ok(Ok((next, rest))) = helper.map(|helper| helper.join())
                {
                    survey.append(next);
                    records = rest;
                }
            }
            survey.extend(records, usize::MAX);
            survey
        })
    }

    /// Takes in the records that start before `end`, and returns the others.
    fn extend<'a>(&mut self, mut records: Records<'a>, end: usize) -> Records<'a> {
        let start = records.next_position().offset;
        let mut batch = start..start;
        while batch.end < end
            && let Some(record) = records.next()
        {
            match record {
                Ok(record) => {
                    self.summary.add(&record);
                    batch.end += record.bytes().len();
                    if batch.len() >= BATCH_BYTES {
                        self.batches.push(batch.clone());
                        batch.start = batch.end;
                    }
                }
                Err(error) => self.damage = Some(error),
            }
        }
        if !batch.is_empty() {
            self.batches.push(batch);
        }
        records
    }

    fn append(&mut self, next: Self) {
        self.summary.merge(&next.summary);
        self.batches.extend(next.batches);
        self.damage = next.damage;
    }
}

#[cfg(test)]
mod tests {
    use halscope_testkit::capture::{Builder, boundaries, random};

    use super::*;

    fn assert_threads_change_nothing(bytes: &[u8]) {
        let capture = Capture::parse(bytes).unwrap();
        let [one, three] = [1, 3].map(|threads| Survey::of(&capture, threads));
        assert_eq!((one.summary, one.damage), (three.summary, three.damage));
        let [one, three] = [one.batches, three.batches].map(|batches| {
            assert!(batches.is_sorted_by(|a, b| a.end == b.start));
            batches[0].start..batches[batches.len() - 1].end
        });
        assert_eq!(one, three);
    }

    #[test]
    fn damage_in_any_share_is_found_as_one_thread_finds_it() {
        let intact = random(1, 50_000);
        assert!(intact.len() > 3 * LEAST_SHARE);
        assert_threads_change_nothing(&intact);
        assert_threads_change_nothing(&intact[..intact.len() - 1]);
        let starts = boundaries(&intact);
        for sixth in 1..6 {
            let record = starts.partition_point(|&start| start < intact.len() / 6 * sixth);
            for start in &starts[record - 1..=record] {
                let mut damaged = intact.clone();
                damaged[*start] ^= 1;
                assert_threads_change_nothing(&damaged);
            }
        }
    }

    #[test]
    fn records_within_the_data_of_a_record_do_not_count() {
        let (mut builder, inner) = (Builder::default(), random(2, 50_000));
        let buffer = builder.allocate(inner.len() as u64);
        builder.host_write(buffer, 0, &inner);
        builder.host_read(buffer, 0, 4);
        assert_threads_change_nothing(&builder.finish());
    }
}
