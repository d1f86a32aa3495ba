//! Which result each expected array is for, and what that makes the result's type.
//!
//! This is hard because a result is only bytes. Sixteen `f32` values may be the reference for 64
//! bytes of `f32` or for 32 bytes of `f16`, and 64 bytes may just as well be integers. So sizes
//! decide first, kernels' names break ties, and a tie that is left is an error and not a guess.
//! Where the IR gives the results' shapes, those come before the names.

#[cfg(test)]
mod tests;
mod types;

use halscope_tensor::{DType, ShapedType};

use self::types::{in_shape_of, possible_types};
use super::RunError;

/// What an array file says of one array, which is called a result's *reference* here.
pub(super) struct ExpectedArray {
    pub(super) name: String,
    pub(super) ty: ShapedType,
    /// Whether `ty` has only the right size of element.
    pub(super) is_untyped: bool,
}

/// What is known of the results before they are there.
pub(super) struct Results<'a> {
    /// The bytes of each.
    pub(super) lengths: Vec<u64>,
    /// The element type that a kernel's name gives a result.
    pub(super) named_dtype: &'a dyn Fn(usize) -> Option<DType>,
    /// The type that the IR gives a result.
    pub(super) exact_type: &'a dyn Fn(usize) -> Option<ShapedType>,
}

/// A result that the options say something about.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Pair {
    pub(super) result: usize,
    /// The index of its reference.
    pub(super) reference: Option<usize>,
    /// The types that it may have, of which there is at least one.
    pub(super) types: Vec<ShapedType>,
}

/// The options that say something about results.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub(super) result: Option<usize>,
    pub(super) given: Option<&'a ShapedType>,
    pub(super) references: &'a [ExpectedArray],
}

/// The pairs, in the order of their results.
pub(super) fn pair(results: &Results<'_>, request: Request<'_>) -> Result<Vec<Pair>, RunError> {
    if request.result.is_none() && request.given.is_none() && request.references.is_empty() {
        return Ok(Vec::new());
    }
    let count = results.lengths.len();
    let last = count.checked_sub(1).ok_or(RunError::NoResults)?;
    let chosen = request.result.unwrap_or(last);
    if chosen > last {
        return Err(RunError::NoSuchResult {
            index: chosen,
            count,
        });
    }
    let pairing = Pairing {
        results,
        request,
        chosen,
    };
    Ok(match (request.references.len(), request.result) {
        (0, _) => Vec::from_iter(
            request
                .given
                .map(|given| pairing.typed(given))
                .transpose()?,
        ),
        (1, None) => vec![pairing.result_for_only_reference()?],
        (_, Some(_)) => vec![pairing.reference_for_chosen()?],
        (_, None) => pairing.results_for_all_references()?,
    })
}

struct Pairing<'a> {
    results: &'a Results<'a>,
    request: Request<'a>,
    /// The result that the request names, or else the last.
    chosen: usize,
}

impl Pairing<'_> {
    /// The chosen result with the given type, and no reference.
    fn typed(&self, given: &ShapedType) -> Result<Pair, RunError> {
        let length = self.results.lengths[self.chosen];
        let flat = || {
            ShapedType::new(
                [given.dtype().count_in(length as usize) as u64],
                given.dtype(),
            )
        };
        let ty = if given.shape().is_empty() {
            flat()
        } else {
            None
        };
        let ty = ty.unwrap_or_else(|| given.clone());
        let stored = ty.stored_in(length).ok_or_else(|| self.wrong_size(ty))?;
        Ok(Pair {
            result: self.chosen,
            reference: None,
            types: vec![stored],
        })
    }

    fn result_for_only_reference(&self) -> Result<Pair, RunError> {
        // The program's own result is the last, so it gets the reference whatever kernels' names say.
        if let Some(last) = self
            .fit(self.chosen, 0)
            .filter(|pair| self.is_convincing(pair))
        {
            return Ok(last);
        }
        let mut best = self.best_results_for(0, |_| true);
        match best.pop() {
            None => Err(self.misfit(0)),
            Some(pair) if best.is_empty() || pair.result == self.chosen => Ok(pair),
            Some(pair) => Err(self.ambiguous(0, best.iter().chain([&pair]))),
        }
    }

    fn reference_for_chosen(&self) -> Result<Pair, RunError> {
        let count = self.request.references.len();
        let in_order = (self.chosen + count).checked_sub(self.results.lengths.len());
        let in_order = in_order.and_then(|reference| self.fit(self.chosen, reference));
        if let Some(pair) = in_order.filter(|pair| !self.has_other_shape(pair)) {
            return Ok(pair);
        }
        let fits = (0..count).filter_map(|reference| self.fit(self.chosen, reference));
        match <[Pair; 1]>::try_from(self.best(fits)) {
            Ok([only]) => Ok(only),
            Err(_) if count == 1 => Err(self.misfit(0)),
            Err(fits) => Err(RunError::NoOneArray {
                index: self.chosen,
                fitting: fits.len(),
                count,
            }),
        }
    }

    /// In order, with the last results. Failing that, each with the first result that is still
    /// free among those that it fits best, since a `.safetensors` file sorts its arrays by type.
    fn results_for_all_references(&self) -> Result<Vec<Pair>, RunError> {
        let (arrays, results) = (self.request.references.len(), self.results.lengths.len());
        let first =
            (results.checked_sub(arrays)).ok_or(RunError::TooManyArrays { arrays, results })?;
        let in_order: Option<Vec<Pair>> = (0..arrays).map(|at| self.fit(first + at, at)).collect();
        if let Some(pairs) =
            in_order.filter(|pairs| pairs.iter().all(|pair| self.is_convincing(pair)))
        {
            return Ok(pairs);
        }
        let (mut pairs, mut is_free) = (Vec::new(), vec![true; results]);
        for reference in 0..arrays {
            let mut best = self.best_results_for(reference, |result| is_free[result]);
            // The earlier results of a loop are not the program's own.
            if best.iter().any(|pair| pair.result >= first) {
                best.retain(|pair| pair.result >= first);
            }
            let pair = best
                .into_iter()
                .next()
                .ok_or_else(|| self.unpaired(reference))?;
            is_free[pair.result] = false;
            pairs.push(pair);
        }
        pairs.sort_by_key(|pair| pair.result);
        Ok(pairs)
    }

    fn best_results_for(&self, reference: usize, is_free: impl Fn(usize) -> bool) -> Vec<Pair> {
        let free = (0..self.results.lengths.len()).filter(|&result| is_free(result));
        self.best(free.filter_map(|result| self.fit(result, reference)))
    }

    /// The least doubtful of these pairs. The gravest doubt is that the IR gives another shape, then
    /// that a kernel's name gives another kind of type, and last that the type is not usual.
    fn best(&self, pairs: impl Iterator<Item = Pair>) -> Vec<Pair> {
        let doubts = |pair: &Pair| {
            let named = (self.results.named_dtype)(pair.result);
            let is_float = pair.types[0].dtype().is_float();
            (
                self.has_other_shape(pair),
                named.is_some_and(|named| named.is_float() != is_float),
                !self.is_usual(pair),
            )
        };
        let ranked = Vec::from_iter(pairs.map(|pair| (doubts(&pair), pair)));
        let least = ranked.iter().map(|&(doubts, _)| doubts).min();
        let best = ranked
            .into_iter()
            .filter(|&(doubts, _)| Some(doubts) == least);
        best.map(|(_, pair)| pair).collect()
    }

    /// Whether a pair is so likely that no other need be tried.
    fn is_convincing(&self, pair: &Pair) -> bool {
        self.is_usual(pair) && !self.has_other_shape(pair)
    }

    /// Whether the IR gives the result another shape than its reference has. Exporters add and
    /// drop extents of 1 freely.
    fn has_other_shape(&self, pair: &Pair) -> bool {
        let extents =
            |ty: &ShapedType| Vec::from_iter(ty.shape().iter().copied().filter(|&n| n != 1));
        let both = (self.results.exact_type)(pair.result).zip(pair.reference);
        both.is_some_and(|(own, at)| extents(&own) != extents(&self.request.references[at].ty))
    }

    /// The IR's type of a result, if that and the reference are both of floats but differ in their
    /// number of elements. Equal sizes in bytes are then a coincidence.
    fn type_if_count_differs(&self, result: usize, reference: usize) -> Option<ShapedType> {
        let array = &self.request.references[reference].ty;
        let is_real = |ty: &ShapedType| ty.dtype().is_float() && !ty.dtype().is_complex();
        (self.results.exact_type)(result)
            .filter(|own| is_real(own) && is_real(array) && own.count() != array.count())
    }

    /// Whether the result has the given type, its reference's type, or a type of 32 bits. The last
    /// is usual too, since NumPy computes its references in 64 bits by default.
    fn is_usual(&self, pair: &Pair) -> bool {
        let dtype = pair.types[0].dtype();
        let is_given = self.request.given.is_some() && self.is_given_for(pair.result);
        let reference = pair
            .reference
            .map(|at| self.request.references[at].ty.dtype());
        let is_own = reference.is_some_and(|own| own == dtype || own == DType::I1);
        is_given || is_own || dtype.part().bits() == 32
    }

    /// With several arrays, the given type is for the chosen result alone.
    fn is_given_for(&self, result: usize) -> bool {
        result == self.chosen || self.request.references.len() == 1
    }

    /// The pair of these two, if their sizes and the result's named type allow it.
    fn fit(&self, result: usize, reference: usize) -> Option<Pair> {
        let given = self.request.given.filter(|_| self.is_given_for(result));
        if given.is_none() && self.type_if_count_differs(result, reference).is_some() {
            return None;
        }
        let types = possible_types(
            &self.request.references[reference],
            given,
            self.results.lengths[result],
        );
        let bits = types.first()?.dtype().bits();
        let pair = Pair {
            result,
            reference: Some(reference),
            types,
        };
        // An array of twice the size is more likely the wrong file than the name is wrong.
        let is_named_otherwise =
            || (self.results.named_dtype)(result).is_some_and(|named| named.bits() != bits);
        (self.is_usual(&pair) || !is_named_otherwise()).then_some(pair)
    }

    /// Why the chosen result does not fit a reference.
    fn misfit(&self, reference: usize) -> RunError {
        let array = &self.request.references[reference].ty;
        let given = self.request.given.map(|given| in_shape_of(given, array));
        let ty = given.unwrap_or_else(|| array.clone());
        match ty.stored_in(self.results.lengths[self.chosen]) {
            Some(ty) => RunError::WrongShape {
                index: self.chosen,
                ty: (self.type_if_count_differs(self.chosen, reference))
                    .filter(|_| self.request.given.is_none())
                    .unwrap_or(ty),
                array: array.clone(),
            },
            None => self.wrong_size(ty),
        }
    }

    fn wrong_size(&self, ty: ShapedType) -> RunError {
        let lengths = &self.results.lengths;
        RunError::WrongSize {
            index: self.chosen,
            length: lengths[self.chosen],
            of_that_size: lengths.iter().position(|&length| length == ty.byte_len()),
            ty,
        }
    }

    fn ambiguous<'p>(&self, reference: usize, pairs: impl Iterator<Item = &'p Pair>) -> RunError {
        RunError::SeveralResultsFit {
            array: self.request.references[reference].ty.clone(),
            results: pairs.map(|pair| pair.result).collect(),
        }
    }

    fn unpaired(&self, reference: usize) -> RunError {
        let ExpectedArray { name, ty, .. } = &self.request.references[reference];
        RunError::NoResultFits {
            name: name.clone(),
            array: ty.clone(),
        }
    }
}
