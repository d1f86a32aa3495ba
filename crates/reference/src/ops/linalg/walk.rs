//! Points in a nest of loops, kept as runs so that an operand's offsets are cheap to list.

/// Points of some of the loops, in runs along the last of those.
pub(super) struct Walk<'l> {
    loops: &'l [usize],
    /// The counters at the start of each run.
    starts: Vec<i64>,
    lengths: Vec<i64>,
    len: usize,
}

impl<'l> Walk<'l> {
    /// `indices` count through `loops` in row-major order.
    pub(super) fn new(
        loops: &'l [usize],
        extents: &[usize],
        indices: impl ExactSizeIterator<Item = usize>,
    ) -> Self {
        let len = indices.len();
        let (mut starts, mut lengths) = (Vec::new(), Vec::<i64>::new());
        let (mut next, mut end) = (0, 0);
        for index in indices {
            match lengths.last_mut() {
                Some(length) if index == next && index < end => *length += 1,
                _ => {
                    let (first, mut rest) = (starts.len(), index);
                    for &each in loops.iter().rev() {
                        starts.push((rest % extents[each]) as i64);
                        rest /= extents[each];
                    }
                    end = loops
                        .last()
                        .map_or(0, |&l| index + extents[l] - starts[first] as usize);
                    starts[first..].reverse();
                    lengths.push(1);
                }
            }
            next = index + 1;
        }
        Self {
            loops,
            starts,
            lengths,
            len,
        }
    }

    /// At each point, `base` plus the sum of each loop's counter times its stride.
    pub(super) fn offsets(&self, base: i64, strides: &[i64]) -> Vec<i64> {
        let Some(&last) = self.loops.last() else {
            return vec![base; self.len];
        };
        let (mut offsets, step) = (Vec::with_capacity(self.len), strides[last]);
        for (start, &length) in self.starts.chunks(self.loops.len()).zip(&self.lengths) {
            let terms = start
                .iter()
                .zip(self.loops)
                .map(|(at, &each)| at * strides[each]);
            let first = base + terms.sum::<i64>();
            offsets.extend((0..length).map(|n| first + n * step));
        }
        offsets
    }
}

/// Each point of the inner loops, for each point of the outer ones.
pub(super) struct Points<'l> {
    pub(super) outer: Walk<'l>,
    pub(super) inner: Walk<'l>,
}

impl Points<'_> {
    pub(super) fn len(&self) -> usize {
        self.outer.len * self.inner.len
    }

    /// As [`Walk::offsets`], where none is negative.
    pub(super) fn offsets(&self, base: i64, strides: &[i64]) -> Vec<usize> {
        let outer = self.outer.offsets(base, strides);
        match self.inner.offsets(0, strides)[..] {
            [only] => outer
                .into_iter()
                .map(|start| (start + only) as usize)
                .collect(),
            ref inner => {
                let mut offsets = Vec::with_capacity(self.len());
                for start in outer {
                    offsets.extend(inner.iter().map(|offset| (start + offset) as usize));
                }
                offsets
            }
        }
    }

    /// The counter of one of so many loops at each point.
    pub(super) fn counters(&self, of: usize, loops: usize) -> Vec<usize> {
        let strides: Vec<i64> = (0..loops).map(|each| i64::from(each == of)).collect();
        self.offsets(0, &strides)
    }
}
