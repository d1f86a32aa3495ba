//! Which buffers a group of steps involves, in a few bytes, so that a search can find the group.

use serde::Serialize;

const MAX_COUNTED: usize = 6;

/// The buffers with the lowest ids are counted: they are the oldest, which most groups share. The
/// others are mostly the group's own, so that their ids lie close together.
#[derive(Default, Serialize)]
pub(super) struct Involved {
    /// In the order of their ids.
    counted: Vec<Uses>,
    /// The lowest and the highest id of the others.
    others: Option<(u64, u64)>,
}

/// A buffer's id, how many steps involve it, and the last of them.
#[derive(Serialize)]
struct Uses(u64, u64, #[serde(skip)] u64);

impl Involved {
    /// Notes that `step` involves `buffer`. Steps come in order, and may name a buffer twice.
    pub(super) fn add(&mut self, step: u64, buffer: u64) {
        match self.counted.binary_search_by_key(&buffer, |uses| uses.0) {
            Ok(at) => {
                let Uses(_, count, last) = &mut self.counted[at];
                *count += u64::from(*last != step);
                *last = step;
            }
            Err(at) => self.counted.insert(at, Uses(buffer, 1, step)),
        }
        if self.counted.len() > MAX_COUNTED
            && let Some(Uses(id, ..)) = self.counted.pop()
        {
            let (low, high) = self.others.unwrap_or((id, id));
            self.others = Some((low.min(id), high.max(id)));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_oldest_buffers_are_counted_once_a_step_and_the_others_bounded() {
        let mut involved = Involved::default();
        for step in 0..10 {
            for buffer in [100 - step, 7, 7] {
                involved.add(step, buffer);
            }
        }
        let counted = [[7, 10], [91, 1], [92, 1], [93, 1], [94, 1], [95, 1]];
        assert_eq!(
            json!(involved),
            json!({"counted": counted, "others": [96, 100]})
        );
    }
}
