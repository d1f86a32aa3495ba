//! Parameters under IREE's `--parameter_mode=preload`.
//!
//! IREE imports each of them from its own offset but with the length of the whole archive. The
//! capture then holds whatever followed the archive in memory, which no two runs agree on.

use foldhash::{HashMap, HashSet};

use super::side::{Detail, PairedBy};
use super::{Fingerprints, Side};
use crate::StepKind;

impl Side<'_> {
    /// Cuts each of `imports` that is as long as an archive down to the part that steps use.
    pub(super) fn trim_preloaded(
        &mut self,
        mut imports: Vec<(usize, &[u8])>,
        data: &mut impl Fingerprints,
    ) {
        let archives = self.archive_lengths();
        imports.retain(|(_, bytes)| archives.contains(&(bytes.len() as u64)));
        if imports.is_empty() {
            return;
        }

        let mut reach: HashMap<u32, u64> = HashMap::default();
        let mut pending = imports.iter().map(|&(step, _)| step).peekable();
        for (step, row) in self.rows.iter().enumerate() {
            if pending.next_if_eq(&step).is_some() || row.paired_by == PairedBy::Buffer {
                continue;
            }
            let ranges = &self.operation(step).ranges;
            for (&buffer, &(offset, length)) in self.buffers(step).iter().zip(ranges) {
                let end = reach.entry(buffer).or_default();
                *end = offset.saturating_add(length).max(*end);
            }
        }

        for (step, bytes) in imports {
            let used = reach.get(&self.buffers(step)[0]).copied().unwrap_or(0);
            let used = used.min(bytes.len() as u64);
            let mut operation = self.operation(step).clone();
            operation.ranges[0].1 = used;
            if let Detail::Data { fingerprint, .. } = &mut operation.detail {
                *fingerprint = Some(data.embedded(&bytes[..used as usize]));
            }
            self.rows[step].operation = self.operations.insert_full(operation).0 as u32;
        }
    }

    /// The lengths of the embedded files, but for a module's constants, which are read whole.
    fn archive_lengths(&self) -> HashSet<u64> {
        let embedded = self.run.objects.files().iter().filter_map(|f| f.contents());
        let mut lengths: HashSet<_> = embedded.map(|bytes| bytes.len() as u64).collect();
        for read in (self.operations.iter()).filter(|o| o.kind == StepKind::FileRead) {
            lengths.remove(&read.ranges[0].1);
        }
        lengths
    }
}
