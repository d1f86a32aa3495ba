//! How much of a trace rests on guesses, so that it can be said once.

use halscope_replay::{Basis, Special};

use super::{Place, TracedDispatch};
use crate::plural;

/// What a trace could not be sure of.
#[derive(Clone, Debug, Default)]
pub struct Guesses {
    /// How many tensors were traced.
    pub tensors: u64,
    /// How many of them have a guessed type, shape and place.
    pub guessed: u64,
    /// How many of those have their element type from the values, not from a kernel's name.
    pub from_values: u64,
    /// How many of those could hide a sought value: they are taken for integers, or no kernel's
    /// name mentions their type.
    pub doubtful: u64,
    /// How many dispatches may have written only memory that is not watched.
    pub unwatched: u64,
    /// The first dispatch that wrote a sought value in a type too doubtful to end the search.
    pub first_suspect: Option<(Place, Special)>,
}

impl Guesses {
    /// Whether a search that found nothing may have missed something.
    pub fn leave_doubt(&self) -> bool {
        self.unwatched + self.doubtful > 0 || self.first_suspect.is_some()
    }

    /// A sentence on each way in which the trace may have missed something.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let suspect = self.first_suspect.as_ref().map(|(place, special)| {
            format!(
                "{place} may write the first {}, but only the values suggest its type; --as gives one",
                special.noun()
            )
        });
        let unwatched = (self.unwatched > 0).then(|| {
            format!(
                "{} may have written into constants, which are watched only with the IR that \
                 `halscope record` stores",
                plural(self.unwatched, "dispatch")
            )
        });
        suspect.into_iter().chain(unwatched)
    }

    /// Counts the next dispatch of a trace that searches for `sought`.
    pub fn add(&mut self, traced: &TracedDispatch, sought: &[Special]) {
        self.unwatched += u64::from(!traced.unwatched.is_empty());
        for write in traced.writes.iter().map(|write| &write.tensor) {
            let from_values = matches!(
                write.basis,
                Basis::Values | Basis::ValuesAlone | Basis::Integers(_)
            );
            self.tensors += 1;
            self.guessed += u64::from(from_values || write.basis == Basis::Name);
            self.from_values += u64::from(from_values);
            let is_integer = from_values && !write.ty.dtype().is_float();
            self.doubtful += u64::from(is_integer || write.basis == Basis::ValuesAlone);
            if self.first_suspect.is_none() {
                let suspected = sought.iter().find(|&&special| write.may_have(special));
                self.first_suspect = suspected.map(|&special| (traced.place.clone(), special));
            }
        }
    }
}
