//! The types that the IR gives a program's results.
//!
//! This is hard because IREE's records say neither which function was called nor what it returned.
//! They show the host reading bytes: a loop's conditions, the results of earlier calls, and last
//! those of the last call. A result without elements shows only as a read of a buffer that nothing
//! wrote. So a function's results are matched to the last reads, provided that every size fits. For the other
//! reads, the data flow leads to the tensors that were read.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use halscope_analysis::{DataFlow, Dispatch, Ir, Program, Readback};
use halscope_ir::{Function, HostTensor};
use halscope_rewrite::{StoredIr, StoredResult};
use halscope_tensor::{ShapedType, View};

use crate::Replay;

/// The most steps that are followed back from one read.
const MAX_STEPS_BACK: usize = 1024;

/// A program's results.
#[derive(Debug)]
pub(crate) struct Returned {
    pub(crate) reads: Vec<Readback>,
    /// For each read, how the elements lie in its bytes, if the IR says.
    pub(crate) views: Vec<Option<View>>,
}

impl Returned {
    pub(crate) fn of(replay: &Replay<'_>) -> Self {
        let program = &replay.program;
        let stored = StoredIr::results_in(&replay.capture);
        if !stored.is_empty() {
            return Self::as_stored(program, &stored);
        }
        let mut reads = program.results.clone();
        let Some(ir) = program.ir() else {
            let views = vec![None; reads.len()];
            return Self { reads, views };
        };
        let last_dispatch = (program.dispatch_count().checked_sub(1))
            .and_then(|index| program.dispatch(index))
            .map(|dispatch| dispatch.step);
        let is_after_dispatches = |read: &&Readback| Some(read.step) > last_dispatch;
        let functions = called_functions(ir);
        let mut loads = take_loads(program, ir, &mut reads);
        let mut last_reads = Vec::from_iter(reads.iter().chain(&program.blank_reads));
        last_reads.retain(is_after_dispatches);
        last_reads.sort_by_key(|read| read.step);
        let signature = signature(program, ir, &functions, &last_reads);
        let returned = &last_reads[last_reads.len() - signature.len()..];
        let returned = Vec::from_iter(returned.iter().copied().cloned());
        // A scalar that the function returns may be one of its last loads.
        loads.retain(|load| is_after_dispatches(&load));
        let scalars = functions.iter().map(scalar_count).max().unwrap_or(0);
        reads.extend(loads.drain(loads.len().saturating_sub(scalars)..));
        reads.retain(|read| returned.first().is_none_or(|first| read.step < first.step));
        reads.sort_by_key(|read| read.step);

        let flow = LazyCell::new(|| program.data_flow(&replay.capture));
        let is_reproducer = signature.is_empty() && program.dispatch_count() == 1;
        let view_as_written = |read: &Readback| {
            let origins = origins(program, &flow, read);
            as_written(&origins, read.span.length, is_reproducer)
        };
        let mut views = Vec::from_iter(reads.iter().map(view_as_written));
        views.extend(
            signature
                .into_iter()
                .zip(&returned)
                .map(|(ty, read)| match ty {
                    Some(ty) => View::dense(ty, 0).ok(),
                    None => view_as_written(read),
                }),
        );
        reads.extend(returned);
        Self { reads, views }
    }

    /// A recorded script leaves nothing to work out: each result is read from a buffer of its own.
    fn as_stored(program: &Program<'_>, stored: &[StoredResult]) -> Self {
        let types = BTreeMap::from_iter(stored.iter().map(|result| (result.buffer, &result.ty)));
        let all = program.results.iter().chain(&program.blank_reads);
        let mut reads = Vec::from_iter(
            all.filter(|it| types.contains_key(&it.span.buffer))
                .cloned(),
        );
        reads.sort_by_key(|read| read.step);
        let view = |read: &Readback| {
            let ty: ShapedType = types[&read.span.buffer].parse().ok()?;
            View::dense(ty.stored_in(read.span.length)?, 0).ok()
        };
        let views = reads.iter().map(view).collect();
        Self { reads, views }
    }
}

/// The functions that may have been called last.
fn called_functions(ir: &Ir) -> Vec<Function<'_>> {
    let name = (ir.call().map(|call| &*call.function)).or(ir.last_function());
    let mut functions = Vec::from_iter(ir.module().public_functions());
    let is_named = |function: &Function<'_>| function.op().symbol() == name;
    if functions.iter().any(is_named) {
        functions.retain(is_named);
    }
    functions
}

/// Takes from `reads` those by which the module itself gets a number, such as a loop's condition.
/// The module allocates their memory in queue order, and an application fetching a result does not.
fn take_loads(program: &Program<'_>, ir: &Ir, reads: &mut Vec<Readback>) -> Vec<Readback> {
    let has_loads = (ir.module().ops()).any(|op| op.name() == "stream.resource.load");
    let is_load = |read: &mut Readback| {
        let buffer = program.run.objects.buffer(read.span.buffer);
        has_loads && buffer.is_some_and(|buffer| buffer.queued && buffer.host_local)
    };
    reads.extract_if(.., is_load).collect()
}

fn scalar_count(function: &Function<'_>) -> usize {
    let positions = 0..function.results([]).len();
    positions.filter(|&at| !function.returns_buffer(at)).count()
}

/// The types that a function declares for its results, with the shapes that they were seen to have.
fn declared_results(ir: &Ir, function: Function<'_>) -> Vec<Option<HostTensor>> {
    let mut results = function.results([]);
    for (&position, seen) in ir.call().iter().flat_map(|call| &call.result_shapes) {
        if let Some(Some(tensor)) = results.get_mut(position)
            && tensor.shape.len() == seen.len()
        {
            let extents = tensor.shape.iter_mut().zip(seen);
            extents.for_each(|(extent, &seen)| *extent = extent.or(Some(seen)));
        }
    }
    results
}

/// The types of the tensors that one of `functions` returns, where known, if the last of `reads`
/// can be those. All the functions that fit must agree.
fn signature(
    program: &Program<'_>,
    ir: &Ir,
    functions: &[Function<'_>],
    reads: &[&Readback],
) -> Vec<Option<ShapedType>> {
    // Push constants give the extents that a length leaves open. Each site's last dispatch counts.
    let constants = LazyCell::new(|| {
        let sited = |it: Dispatch| Some((ir.site(it.record)?.index(), it.constants));
        BTreeMap::from_iter(program.dispatches().filter_map(sited))
    });
    let mut fitting = functions.iter().filter_map(|&function| {
        let match_reads = |results: &[Option<HostTensor>], sized: Sizing| {
            let tensors =
                (results.iter().enumerate()).filter(|(at, _)| function.returns_buffer(*at));
            let tensors = Vec::from_iter(tensors.map(|(_, tensor)| tensor));
            let last = &reads[reads.len().checked_sub(tensors.len())?..];
            let types = tensors.iter().zip(last).map(|(tensor, read)| match tensor {
                Some(tensor) => sized(tensor, read.span.length).map(Some),
                None => Some(None),
            });
            (types.collect::<Option<Vec<_>>>()).filter(|all| !all.is_empty())
        };
        let declared = declared_results(ir, function);
        match_reads(&declared, HostTensor::with_len).or_else(|| {
            let dispatched = constants.iter().map(|(&site, words)| (site, &words[..]));
            let worked_out = match_reads(&function.results(dispatched), with_len_or_flat);
            worked_out.or_else(|| match_reads(&declared, with_len_or_flat))
        })
    });
    let first = fitting.next().unwrap_or_default();
    match fitting.all(|other| other == first) {
        true => first,
        false => Vec::new(),
    }
}

/// Gives a declared tensor the type that has so many bytes, if there is one.
type Sizing = fn(&HostTensor, u64) -> Option<ShapedType>;

/// Extents that nothing settles are not made up: the result is then flat.
fn with_len_or_flat(tensor: &HostTensor, length: u64) -> Option<ShapedType> {
    tensor.with_len(length).or_else(|| {
        let count = tensor.dtype.count_in(length as usize) as u64;
        let known = (tensor.shape.iter().flatten()).try_fold(1, |n: u64, &m| n.checked_mul(m))?;
        let fits = tensor.shape.contains(&None) && count.is_multiple_of(known);
        ShapedType::new([count], tensor.dtype).filter(|ty| fits && ty.byte_len() == length)
    })
}

/// The view of `length` bytes that no signature describes, given the tensors that they came from.
fn as_written(origins: &[View], length: u64, is_reproducer: bool) -> Option<View> {
    let first = origins.first()?;
    let (hull, dtype) = (first.hull(), first.ty().dtype());
    // A reproducer reads a tensor back as it lies, with its gaps or in tiles.
    if origins.len() == 1 && hull.end - hull.start == length && (first.is_dense() || is_reproducer)
    {
        return Some(first.in_own_hull());
    }
    let flat = ShapedType::new([dtype.count_in(length as usize) as u64], dtype)?;
    let is_uniform = origins.iter().all(|view| view.ty().dtype() == dtype);
    View::dense(flat, 0)
        .ok()
        .filter(|view| is_uniform && view.ty().byte_len() == length)
}

/// The dispatches' results that a read's bytes came from, through any copies. There are none if a
/// dispatch without IR may have written some.
fn origins(program: &Program<'_>, flow: &DataFlow, read: &Readback) -> Vec<View> {
    let (mut views, mut seen, mut unvisited) = (Vec::new(), BTreeSet::new(), vec![read.step]);
    while let Some(step) = unvisited.pop() {
        for &writer in flow.writers(step).iter().flatten() {
            if !seen.insert(writer) {
                continue;
            }
            match program
                .dispatch_at(writer.step)
                .map(|it| program.tensors(&it))
            {
                _ if seen.len() > MAX_STEPS_BACK => return Vec::new(),
                None => unvisited.push(writer.step),
                Some(None) => return Vec::new(),
                Some(Some(mut tensors)) => {
                    views.push(tensors.writes.swap_remove(writer.write).view)
                }
            }
        }
    }
    views
}

#[cfg(test)]
mod tests {
    use halscope_tensor::DType;

    use super::*;

    #[test]
    fn open_extents_come_from_the_length_and_are_never_made_up() {
        let sized = |shape: &[Option<u64>], length| {
            let (shape, dtype) = (shape.to_vec(), DType::F32);
            with_len_or_flat(&HostTensor { shape, dtype }, length).map(|ty| ty.to_string())
        };
        assert_eq!(sized(&[Some(2), None], 24).unwrap(), "2x3xf32");
        assert_eq!(sized(&[Some(2), None], 0).unwrap(), "2x0xf32");
        assert_eq!(sized(&[None, None], 60).unwrap(), "15xf32");
        assert_eq!(sized(&[Some(2), None], 20), None);
        assert_eq!(sized(&[Some(2)], 0), None);
    }
}
