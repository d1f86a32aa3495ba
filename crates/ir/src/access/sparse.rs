//! Which loads and stores touch only some of their tensor.

use std::collections::{HashMap, HashSet};

use super::need::{self, Need, SCATTER};
use super::rows::{RowFinder, Rows};
use super::walk::{Candidate, Walk};
use super::{Access, Unsupported};

/// The accesses that `walk` found, with their rows.
pub(super) fn narrow(walk: &Walk) -> Result<Vec<Access>, Unsupported> {
    let loads: HashMap<_, _> = (walk.reads.iter().enumerate())
        .filter(|(_, read)| !read.slice.is_widened)
        .map(|(place, read)| (read.tensor.index(), (place, read.access.view.ty().dtype())))
        .collect();
    let mut narrowing = Narrowing {
        walk,
        finder: RowFinder {
            integers: &walk.integers,
            loads: &loads,
        },
        in_place: HashSet::new(),
    };
    let writes = walk.writes.iter().map(|write| narrowing.write(write));
    let writes = writes.collect::<Result<Vec<_>, _>>()?;
    let reads = walk.reads.iter().map(|read| Access {
        rows: narrowing.rows_read(read),
        ..read.access.clone()
    });
    let mut accesses: Vec<Access> = reads.chain(writes).collect();
    // A row of a tiled tensor is no view.
    for access in accesses.iter_mut().filter(|a| a.view.tiling().is_some()) {
        access.rows = None;
    }
    Ok(accesses)
}

struct Narrowing<'a> {
    walk: &'a Walk<'a, 'a>,
    finder: RowFinder<'a>,
    /// The scatters that leave all other rows where they are. Any other copies its whole target.
    in_place: HashSet<usize>,
}

impl Narrowing<'_> {
    fn write(&mut self, write: &Candidate) -> Result<Access, Unsupported> {
        let mut access = write.access.clone();
        let original = need::before_updates(write.tensor);
        let is_same_place = (self.finder.loads.get(&original.index()))
            .map(|&(place, _)| &self.walk.reads[place].access)
            .is_some_and(|read| (read.binding, &read.view) == (access.binding, &access.view));
        let is_undefined = (original.producer()).is_some_and(|op| op.name() == "tensor.empty");
        access.is_partial |= is_same_place || is_undefined;
        if write.slice.is_widened {
            let rows = write.slice.rows(self.finder);
            access.rows = Some(rows.ok_or(Unsupported::UnknownPlace)?);
        } else if let Some(scatter) = write.tensor.producer().filter(|op| op.name() == SCATTER)
            && is_same_place
            && scatter.operands().last() == Some(original)
        {
            let target = scatter.operands().len() - 1;
            access.rows = self.finder.of_operand(scatter, target);
            if write.tensor.uses().len() == 1 {
                self.in_place.insert(scatter.index());
            }
        }
        Ok(access)
    }

    /// The rows on which all uses of a load agree.
    fn rows_read(&self, read: &Candidate) -> Option<Rows> {
        if read.slice.is_widened {
            return read.slice.rows(self.finder);
        }
        let mut of_uses = (read.tensor.uses())
            .filter(|&(op, position)| self.walk.needs.of_operand(op, position) != Need::Nothing)
            .map(|(op, position)| {
                let copies_all = op.name() == SCATTER && !self.in_place.contains(&op.index());
                self.finder.of_operand(op, position).filter(|_| !copies_all)
            });
        let first = of_uses.next()??;
        (of_uses.all(|other| other.as_ref() == Some(&first))).then_some(first)
    }
}
