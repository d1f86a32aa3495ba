//! Which elements of a result are looked at.

use crate::Sample;
use crate::tensor::{BLOCK, strides_of};

/// How many elements are drawn from the first and from the last slice along each dimension.
const FROM_EACH_FACE: usize = 8;

/// The most corners that are taken.
const MAX_CORNERS: usize = 64;

/// Flat indices in ascending order.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Chosen {
    All(usize),
    Listed(Vec<usize>),
}

impl Chosen {
    /// `saved` lists the elements that were saved, if not all were. The sample is drawn from those.
    pub(crate) fn of(shape: &[usize], saved: Option<Vec<usize>>, sample: Option<Sample>) -> Self {
        let available = saved.map_or(Self::All(shape.iter().product()), Self::Listed);
        let Some(sample) = sample.filter(|sample| sample.count < available.len()) else {
            return available;
        };
        let mut random = Random(sample.seed);
        // One from each of equal stretches, so that none is drawn twice and no large part is
        // missed.
        let start =
            |stretch| (stretch as u128 * available.len() as u128 / sample.count as u128) as usize;
        let mut indices: Vec<usize> = (0..sample.count)
            .map(|n| available.get(start(n) + random.below(start(n + 1) - start(n))))
            .collect();
        match available {
            Self::All(_) => indices.extend(edges(shape, &mut random)),
            Self::Listed(_) => {
                indices.extend([available.get(0), available.get(available.len() - 1)])
            }
        }
        indices.sort_unstable();
        indices.dedup();
        Self::Listed(indices)
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::All(count) => *count,
            Self::Listed(indices) => indices.len(),
        }
    }

    pub(crate) fn get(&self, place: usize) -> usize {
        match self {
            Self::All(_) => place,
            Self::Listed(indices) => indices[place],
        }
    }

    /// Where one of the indices is among them.
    pub(crate) fn place_of(&self, index: usize) -> usize {
        match self {
            Self::All(_) => index,
            Self::Listed(indices) => indices.partition_point(|&each| each < index),
        }
    }

    pub(crate) fn block(&self, block: usize) -> Vec<usize> {
        let places = block * BLOCK..self.len().min((block + 1) * BLOCK);
        places.map(|place| self.get(place)).collect()
    }
}

/// The corners, and some elements of each face: tiles that do not fit go wrong there.
fn edges(shape: &[usize], random: &mut Random) -> Vec<usize> {
    let count = shape.iter().product();
    let (mut corners, mut faces) = (vec![0], vec![count - 1]);
    for (&extent, stride) in shape.iter().zip(strides_of(shape)).filter(|(n, _)| **n > 1) {
        let last = (extent - 1) * stride;
        if corners.len() < MAX_CORNERS {
            corners = corners.iter().flat_map(|&at| [at, at + last]).collect();
        }
        for _ in 0..FROM_EACH_FACE {
            let index = random.below(count);
            let first = index - index / stride % extent * stride;
            faces.extend([first, first + last]);
        }
    }
    [corners, faces].concat()
}

/// SplitMix64. A seed must draw the same elements in every release, which no library promises.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((u128::from(mixed ^ mixed >> 31) * bound as u128) >> 64) as usize
    }
}
