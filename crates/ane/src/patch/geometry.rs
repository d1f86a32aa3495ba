//! How a port's elements lie in its buffer, and how they would at another size.

use halscope_artifact::apple::hwx::Port;
use halscope_tensor::DType;

use super::{Result, unsupported};

/// The engine addresses memory in lines of this many bytes.
pub(super) const LINE: u64 = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Geometry {
    shape: [u64; 4],
    /// In bytes, of N, C, H and W. No stride is 0.
    pub(super) strides: [u64; 4],
    /// Of all batches.
    pub(super) size: u64,
}

impl Geometry {
    pub(super) fn of(port: &Port) -> Result<Self> {
        let geometry = Self {
            shape: port.shape.map(|extent| extent.value.into()),
            strides: port.strides.map(|stride| stride.value),
            size: port.size(),
        };
        if port.interleave > 1
            || geometry.strides.contains(&0)
            || !matches!(geometry.strides[3], 1 | 2 | 4)
        {
            return Err(unsupported(format!(
                "the elements of `{}` do not lie side by side in rows",
                port.name
            )));
        }
        Ok(geometry)
    }

    /// What the compiler chooses unless it is told otherwise: rows padded to whole lines.
    fn default_for(shape: [u64; 4], element: u64) -> Option<Self> {
        let [n, c, h, w] = shape;
        let row = (w * element).next_multiple_of(LINE);
        let channel = row.checked_mul(h)?;
        let batch = channel.checked_mul(c)?;
        Some(Self {
            shape,
            strides: [batch, channel, row, element],
            size: batch.checked_mul(n)?,
        })
    }

    /// The compiler's default geometry becomes its default for `dtype`. Any other geometry is scaled,
    /// which keeps its padding in proportion.
    pub(super) fn with_element(self, dtype: DType) -> Result<Self> {
        let (old, new) = (self.strides[3], dtype.size() as u64);
        let scale = |bytes: u64| {
            let scaled = bytes
                .is_multiple_of(old)
                .then(|| (bytes / old).checked_mul(new))??;
            (scaled.is_multiple_of(LINE) || !bytes.is_multiple_of(LINE)).then_some(scaled)
        };
        let scaled = || {
            let [n, c, h, _] = self.strides.map(scale);
            Some(Self {
                strides: [n?, c?, h?, new],
                size: scale(self.size)?,
                ..self
            })
        };
        let changed = if Self::default_for(self.shape, old) == Some(self) {
            Self::default_for(self.shape, new)
        } else {
            scaled()
        };
        changed.ok_or_else(|| {
            unsupported(format!(
                "the strides {:?} have no counterpart for {dtype}",
                self.strides
            ))
        })
    }

    /// The size in `other` that corresponds to `size` here: that of all batches, or of one.
    pub(super) fn resized(self, size: u64, other: Self) -> Option<u64> {
        if size == self.size {
            Some(other.size)
        } else {
            (size == self.strides[0]).then_some(other.strides[0])
        }
    }

    /// The end of the last element.
    pub(super) fn end(self) -> Option<u64> {
        let mut axes = self.shape.into_iter().zip(self.strides);
        axes.try_fold(self.strides[3], |end, (extent, stride)| {
            extent.checked_sub(1)?.checked_mul(stride)?.checked_add(end)
        })
    }

    /// The distance in `other` that spans the same elements as `distance` does here. This serves
    /// for offsets and for the strides of any view.
    pub(super) fn translate(self, mut distance: u64, other: Self) -> Option<u64> {
        let mut translated = 0_u64;
        for (own, others) in self.strides.into_iter().zip(other.strides) {
            translated = (distance / own)
                .checked_mul(others)?
                .checked_add(translated)?;
            distance %= own;
        }
        (distance == 0).then_some(translated)
    }
}
