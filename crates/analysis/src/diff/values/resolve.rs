//! From a program's dispatches and data flow to what the graph is built of.

use std::rc::Rc;

use foldhash::HashMap;
use halscope_capture::Capture;
use halscope_tensor::ShapedType;

use super::TensorId;
use super::graph::{Launch, Read, Source, digest};
use super::recipe::Recipe;
use crate::{Dispatch, Program, Role, Tensor, Tensors, Writer};

/// What each step has written so far.
#[derive(Default)]
struct Contents {
    launches: Vec<Launch>,
    /// By step, the index of its dispatch.
    dispatches: HashMap<u64, u64>,
    /// By step, what a transfer brought in or copied.
    transfers: HashMap<u64, Read>,
    input_lengths: HashMap<u64, u64>,
}

pub(super) fn input_count(program: &Program<'_>) -> usize {
    let supplies = program.supplies();
    supplies.filter(|each| each.role == Role::Input).count()
}

/// The dispatches of a program that has IR, by index. `inputs_match` is whether the other side has
/// as many inputs.
pub(super) fn launches<'a>(
    (program, capture): (&Program<'a>, &Capture<'a>),
    inputs_match: bool,
) -> Vec<Launch> {
    let flow = program.data_flow(capture);
    let mut contents = Contents::with_inputs(program, inputs_match);
    let mut recipes = HashMap::default();
    for step in 0..program.steps {
        let writers = flow.writers(step);
        let Some(dispatch) = program.dispatch_at(step) else {
            if let [source] = writers {
                contents.transfers.insert(step, contents.written_by(source));
            }
            continue;
        };
        let tensors = program.tensors(&dispatch);
        let ops = |tensors: &[Tensor]| Vec::from_iter(tensors.iter().map(|tensor| tensor.op));
        let key = (tensors.as_ref()).map(|each| (ops(&each.reads), ops(&each.writes)));
        let recipe = (recipes.entry((dispatch.kernel, key))).or_insert_with_key(|(_, ops)| {
            let known = ops.as_ref().and_then(|ops| recipe(program, &dispatch, ops));
            Rc::new(known.unwrap_or(Recipe {
                computes: true,
                ..Recipe::default()
            }))
        });
        let Tensors { reads, writes } = tensors.unwrap_or_default();
        let read = |(at, writers): (usize, &Vec<Writer>)| {
            let mut read = contents.written_by(writers);
            let ty = reads.get(at).map(|tensor| tensor.view.ty());
            read.is_whole &= ty.is_some_and(|ty| contents.is_all_of(&read.sources, ty));
            read
        };
        let places = Vec::from_iter(dispatch.bindings.iter().map(|b| (b.offset, b.length)));
        let source = program.source(&dispatch).filter(|source| source.is_certain);
        let site = source.map(|source| (source.line, source.column));
        let launch = Launch {
            recipe: recipe.clone(),
            site,
            command: digest((dispatch.kernel, site, &dispatch.constants, places)),
            reads: writers.iter().enumerate().map(read).collect(),
            writes: writes.iter().map(|each| each.view.ty().clone()).collect(),
        };
        contents.launches.push(launch);
        contents.dispatches.insert(step, dispatch.index);
    }
    contents.launches
}

fn recipe(
    program: &Program<'_>,
    dispatch: &Dispatch,
    (loads, stores): &(Vec<usize>, Vec<usize>),
) -> Option<Recipe> {
    let function = program.kernel_ir(dispatch)?.function()?;
    let module = function.module();
    let stores = Vec::from_iter(stores.iter().map(|&index| module.op(index)));
    Some(Recipe::of(function.body(0)?, loads, &stores))
}

impl Contents {
    /// Inputs are numbered in order. Where one side has more, that is among those of one length,
    /// so that an added one shifts few others.
    fn with_inputs(program: &Program<'_>, inputs_match: bool) -> Self {
        let (mut contents, mut seen) = (Self::default(), HashMap::<_, u64>::default());
        // A test keeps its inputs as constants, and without them there would be no graph.
        let has_inputs = input_count(program) > 0;
        for supply in program.supplies() {
            let length = supply.target.length;
            let number = match supply.role {
                Role::Input => {
                    let kind = (!inputs_match).then_some(length);
                    let count = seen.entry(kind).or_default();
                    *count += 1;
                    let number = digest((kind, *count));
                    contents.input_lengths.insert(number, length);
                    number
                }
                Role::Weights if has_inputs => continue,
                Role::Weights => 0,
            };
            let read = Read {
                sources: vec![Source::Input(number)],
                is_whole: true,
            };
            contents.transfers.insert(supply.step, read);
        }
        contents
    }

    /// What some bytes are made of, through any copies.
    fn written_by(&self, writers: &[Writer]) -> Read {
        let mut read = Read {
            sources: Vec::new(),
            is_whole: writers.len() == 1,
        };
        for &Writer { step, write } in writers {
            if let Some(&dispatch) = self.dispatches.get(&step) {
                read.sources
                    .push(Source::Written(TensorId { dispatch, write }));
            } else if let Some(copied) = self.transfers.get(&step) {
                read.sources.extend(&copied.sources);
                read.is_whole &= copied.is_whole;
            }
        }
        read.sources.sort_unstable();
        read.sources.dedup();
        read
    }

    /// Whether a tensor of type `ty` has all the elements of one source.
    fn is_all_of(&self, sources: &[Source], ty: &ShapedType) -> bool {
        match *sources {
            [Source::Input(number)] => self.input_lengths.get(&number) == Some(&ty.byte_len()),
            [Source::Written(TensorId { dispatch, write })] => {
                let written = self.launches[dispatch as usize].writes.get(write);
                written.is_some_and(|it| (it.count(), it.dtype()) == (ty.count(), ty.dtype()))
            }
            _ => false,
        }
    }
}
