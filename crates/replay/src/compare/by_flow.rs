//! Comparing the tensors that the IR shows to be the same value of the model.

use std::collections::{BTreeMap, HashMap};

use halscope_analysis::diff::{Likeness, TensorPair, ValuePairing};

use super::{
    Comparison, Items, Pair, Reading, Side, TensorDifference, by_name, have_same_kernels, measure,
    order,
};
use crate::cause::{Rule, Sureness};
use crate::{Result, Traced, Write};

/// Small values agree within the absolute tolerance whatever they are. So tensors that only their
/// values pair must also have this signal-to-noise ratio in dB, which is an error of 5%. Unlike the
/// relative error it leaves out masks, which each type spells with another number.
const MIN_SNR_OF_POSSIBLE: f64 = 26.0;

/// For each pair of dispatches, the tensors to compare. The list is empty if either has no IR.
type Agenda = BTreeMap<[u64; 2], Vec<TensorPair>>;

/// One side's trace. The sides order their work differently, so dispatches are held until their
/// last pair.
struct Held<'s> {
    trace: Items<'s, Result<Traced>>,
    traced: HashMap<u64, Traced>,
    /// By dispatch index, the number of its pairs that have not been compared yet.
    uses: Vec<u32>,
}

pub(super) fn compare(
    comparison: &mut Comparison,
    sides: [&dyn Side; 2],
    pairing: &ValuePairing,
    aligned: &[[u64; 2]],
    reading: Reading<'_>,
) -> Result<()> {
    let agenda = agenda(sides, pairing, aligned);
    let mut held = [0, 1].map(|side| {
        let mut uses = vec![0; sides[side].dispatch_count()];
        agenda
            .keys()
            .for_each(|pair| uses[pair[side] as usize] += 1);
        let chosen = uses.iter().map(|&uses| uses > 0).collect();
        Held {
            trace: sides[side].traced(chosen, reading.given),
            traced: HashMap::new(),
            uses,
        }
    });
    let in_step = have_same_kernels(sides);
    'agenda: for (indices, tensors) in &agenda {
        for (side, held) in held.iter_mut().enumerate() {
            while !held.traced.contains_key(&indices[side]) {
                let Some(traced) = comparison.unless_dead(side, held.trace.next())? else {
                    break 'agenda;
                };
                held.traced.insert(traced.dispatch.index, traced);
            }
        }
        let [a, b] = [0, 1].map(|side| &held[side].traced[&indices[side]]);
        comparison.pairs.extend(match tensors[..] {
            [] => by_name::pair(a, b, reading).filter(|pair| in_step || pair.agrees()),
            _ => pair([a, b], tensors, pairing.is_in_step, reading),
        });
        for (held, &index) in held.iter_mut().zip(indices) {
            held.uses[index as usize] -= 1;
            if held.uses[index as usize] == 0 {
                held.traced.remove(&index);
            }
        }
    }
    Ok(())
}

fn agenda(sides: [&dyn Side; 2], pairing: &ValuePairing, aligned: &[[u64; 2]]) -> Agenda {
    let mut agenda = Agenda::new();
    for pair in &pairing.pairs {
        let dispatches = pair.tensors.map(|tensor| tensor.dispatch);
        agenda.entry(dispatches).or_default().push(*pair);
    }
    for &[a, b] in aligned {
        // A torn capture runs fewer dispatches than it holds.
        let are_run = a < sides[0].dispatch_count() as u64 && b < sides[1].dispatch_count() as u64;
        if are_run && !(sides[0].has_ir(a) && sides[1].has_ir(b)) {
            agenda.entry([a, b]).or_default();
        }
    }
    agenda
}

/// Compares two dispatches, unless none of their `tensors` turn out to correspond.
fn pair(
    [a, b]: [&Traced; 2],
    tensors: &[TensorPair],
    is_in_step: bool,
    reading: Reading<'_>,
) -> Option<Pair> {
    let measured = tensors.iter().filter_map(|pair| {
        let [ours, theirs] = pair.tensors.map(|tensor| tensor.write);
        let writes = [a.writes.get(ours)?, b.writes.get(theirs)?];
        let sureness = match pair.likeness {
            _ if is_in_step => Sureness::Sure,
            Likeness::Possible | Likeness::Correlated => Sureness::Guessed,
            Likeness::SameValue | Likeness::SameOrder => Sureness::Likely,
        };
        let found = difference(writes, pair.likeness, reading)?;
        Some(TensorDifference { sureness, ..found })
    });
    Some(Pair::new([a, b], measured, reading.rule)).filter(|pair| pair.worst.is_some())
}

fn difference(
    [a, b]: [&Write; 2],
    likeness: Likeness,
    reading: Reading<'_>,
) -> Option<TensorDifference> {
    let Reading {
        tolerance, rule, ..
    } = reading;
    if a.ty.count() != b.ty.count() {
        return None;
    }
    let tensors = [(&a.ty, &*a.values), (&b.ty, &*b.values)];
    let mut found = measure(&a.ty, &a.values, (b.ty.dtype(), &b.values), reading);
    let is_close = |found: &TensorDifference| {
        rule.allows(&found.difference) && found.difference.snr() >= MIN_SNR_OF_POSSIBLE
    };
    if matches!(likeness, Likeness::SameOrder | Likeness::Correlated) || is_close(&found) {
        return Some(found);
    }
    if let Some(transposed) = order::best_transposition(tensors, tolerance)
        && match rule {
            Rule::Noise(_) => transposed.noise_level() <= found.difference.noise_level(),
            _ => transposed.beyond <= found.difference.beyond,
        }
    {
        (found.difference, found.is_transposed) = (transposed, true);
    }
    let do_correspond = match likeness {
        Likeness::Possible => is_close(&found),
        _ => {
            rule.allows(&found.difference)
                || !order::is_rearrangement(tensors, &found.difference, tolerance)
        }
    };
    do_correspond.then_some(found)
}
