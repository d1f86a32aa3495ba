//! Whether two captures were given the same data.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use halscope_analysis::{Role, Supply};
use halscope_hash::{Digest, Fingerprinter};

use crate::Replay;

const PIECE: usize = 8 << 20;

/// A way in which the data that enters two captures differs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum InputDifference {
    /// The host writes other bytes.
    Host {
        /// The write's place among the host's writes.
        index: usize,
        /// Its step in each capture.
        steps: [u64; 2],
        /// Its length in each.
        lengths: [u64; 2],
    },
    /// The host writes more often in one capture. These are the counts.
    Count([usize; 2]),
    /// Both read the same amounts from parameter files, but not the same bytes.
    Weights {
        /// The first step of A that reads what no step of B does.
        step: u64,
    },
}

pub(super) fn compare(a: &Replay<'_>, b: &Replay<'_>) -> io::Result<Vec<InputDifference>> {
    let mut differences = Vec::new();
    let [writes_a, writes_b] = [host_writes(a), host_writes(b)];
    for (index, (ours, theirs)) in writes_a.iter().zip(&writes_b).enumerate() {
        if ours.target.length != theirs.target.length
            || fingerprint(a, ours)? != fingerprint(b, theirs)?
        {
            differences.push(InputDifference::Host {
                index,
                steps: [ours.step, theirs.step],
                lengths: [ours.target.length, theirs.target.length],
            });
        }
    }
    if writes_a.len() != writes_b.len() {
        differences.push(InputDifference::Count([writes_a.len(), writes_b.len()]));
    }

    // Compilers may load parameters in another order, or lay them out otherwise.
    let [reads_a, reads_b] = [parameter_reads(a), parameter_reads(b)];
    let same = |key: &dyn Fn(&Replay<'_>, &Supply<'_>) -> _| {
        let keys_a = reads_a.iter().map(|read| key(a, read));
        keys_a.eq(reads_b.iter().map(|read| key(b, read)))
    };
    let same_sizes = same(&|_, read| (read.target.length, None));
    let same_files = reads_a.iter().all(|read| read.bytes.is_none())
        && same(&|replay, read| {
            let place = |(id, offset)| (replay.files.read_only.get(&id).cloned(), offset);
            (read.target.length, read.file.map(place))
        });
    if same_sizes && !same_files {
        let theirs = reads_b.iter().map(|read| fingerprint(b, read));
        let theirs = theirs.collect::<io::Result<HashSet<_>>>()?;
        let mut strangers = Vec::new();
        for read in &reads_a {
            if !theirs.contains(&fingerprint(a, read)?) {
                strangers.push(read.step);
            }
        }
        let first = strangers.into_iter().min();
        differences.extend(first.map(|step| InputDifference::Weights { step }));
    }
    Ok(differences)
}

fn host_writes<'a>(replay: &Replay<'a>) -> Vec<Supply<'a>> {
    let inputs = replay.program.supplies();
    inputs.filter(|input| input.role == Role::Input).collect()
}

/// The reads of parameter files, shortest first. Constants that are compiled in come from a file
/// without a name, and are part of the program.
fn parameter_reads<'a>(replay: &Replay<'a>) -> Vec<Supply<'a>> {
    let objects = &replay.program.run.objects;
    let is_named = |(id, _)| objects.file(id).is_some_and(|file| file.path().is_some());
    let inputs = replay.program.supplies();
    let mut reads: Vec<_> = inputs
        .filter(|read| read.file.is_some_and(is_named))
        .collect();
    reads.sort_by_key(|read| (read.target.length, read.file.map(|(_, offset)| offset)));
    reads
}

fn fingerprint(replay: &Replay<'_>, input: &Supply<'_>) -> io::Result<Digest> {
    let mut fingerprinter = Fingerprinter::new();
    if let Some(data) = input.bytes {
        for piece in data.chunks(PIECE) {
            fingerprinter.update(piece);
            if piece.len() == PIECE {
                (replay.release)();
            }
        }
    } else if let Some((id, offset)) = input.file
        && let Some(path) = replay.files.read_only.get(&id)
    {
        let (file, mut piece) = (File::open(path)?, Vec::new());
        for done in (0..input.target.length).step_by(PIECE) {
            piece.resize(PIECE.min((input.target.length - done) as usize), 0);
            file.read_exact_at(&mut piece, offset + done)?;
            fingerprinter.update(&piece);
        }
    }
    Ok(fingerprinter.finish())
}
