//! Copying scattered elements into row-major order.

use crate::ShapedType;

/// A row-major tensor that is being filled, front to back, from the bytes of a hull.
pub(super) struct Output<'a> {
    hull: &'a [u8],
    /// The bits of the hull's first byte that come before the first element.
    lead: u64,
    element_bits: u64,
    bytes: Vec<u8>,
    /// How many bits of the last byte are filled, or zero if all are.
    partial: u64,
}

impl<'a> Output<'a> {
    pub(super) fn new(ty: &ShapedType, hull: &'a [u8], lead: u64) -> Self {
        Self {
            hull,
            lead,
            element_bits: ty.dtype().bits().into(),
            bytes: Vec::with_capacity(ty.byte_len() as usize),
            partial: 0,
        }
    }

    /// Appends `run` elements from each of the positions `starts`.
    pub(super) fn push_runs(&mut self, starts: impl Iterator<Item = u64>, run: u64) {
        let bits = self.element_bits;
        if !bits.is_multiple_of(8) {
            return starts.for_each(|start| self.push_bits(self.lead + start * bits, run * bits));
        }
        let starts = starts.map(|start| (start * (bits / 8)) as usize);
        // A copy of a known short length is one move, not a call.
        match (run * bits / 8) as usize {
            1 => self.push_bytes(starts, 1),
            2 => self.push_bytes(starts, 2),
            4 => self.push_bytes(starts, 4),
            8 => self.push_bytes(starts, 8),
            len => self.push_bytes(starts, len),
        }
    }

    /// Appends a whole tensor in which the index `i` along dimension `d` adds `places[d][i]` to an
    /// element's position.
    pub(super) fn push_tiled(&mut self, places: &[Vec<u64>]) {
        let Some((row, outer)) = places.split_last() else {
            return self.push_runs(std::iter::once(0), 1);
        };
        let runs: Vec<&[u64]> = row.chunk_by(|a, b| a + 1 == *b).collect();
        // Runs of one length, and perhaps a shorter one at the edge of the tensor.
        let groups: Vec<(Vec<u64>, u64)> = (runs.chunk_by(|a, b| a.len() == b.len()))
            .map(|runs| {
                (
                    runs.iter().map(|run| run[0]).collect(),
                    runs[0].len() as u64,
                )
            })
            .collect();
        for mut index in 0..outer.iter().map(Vec::len).product() {
            let mut base = 0;
            for places in outer.iter().rev() {
                base += places[index % places.len()];
                index /= places.len();
            }
            for (starts, run) in &groups {
                self.push_runs(starts.iter().map(|start| base + start), *run);
            }
        }
    }

    pub(super) fn finish(self) -> Vec<u8> {
        self.bytes
    }

    #[inline(always)]
    fn push_bytes(&mut self, starts: impl Iterator<Item = usize>, len: usize) {
        for start in starts {
            self.bytes.extend_from_slice(&self.hull[start..][..len]);
        }
    }

    fn push_bits(&mut self, mut from: u64, count: u64) {
        let end = from + count;
        if self.partial == 0 && from.is_multiple_of(8) {
            let whole = &self.hull[(from / 8) as usize..(end / 8) as usize];
            self.bytes.extend_from_slice(whole);
            from = end - end % 8;
        }
        while from < end {
            let taken = (end - from).min(8 - from % 8).min(8 - self.partial);
            let piece = (self.hull[(from / 8) as usize] >> (from % 8)) & (u8::MAX >> (8 - taken));
            match self.bytes.last_mut().filter(|_| self.partial > 0) {
                Some(last) => *last |= piece << self.partial,
                None => self.bytes.push(piece),
            }
            self.partial = (self.partial + taken) % 8;
            from += taken;
        }
    }
}
