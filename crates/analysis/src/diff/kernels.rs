//! Which kernel of one capture is which of the other.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use halscope_hash::{Digest, Fingerprinter, fingerprint};
use memchr::memmem;

use super::matcher::{Groups, Matcher};
use super::side::Detail;
use super::{Fingerprints, Side};
use crate::{Kernel, Objects, align, unnumbered};

/// A kernel that is dispatched. One that is loaded several times counts once.
#[derive(Clone, Debug)]
pub struct KernelUse {
    /// Its name.
    pub name: Arc<str>,
    /// The first of [`Objects::kernels`] that it stands for.
    pub index: usize,
    /// How often it is dispatched.
    pub dispatches: u64,
    /// The bytes of its own code, unless that cannot be told from the rest of its executable.
    pub code_size: Option<u64>,
    /// Its name without running numbers, or nothing if it has no name.
    pub(super) stem: String,
    pub(super) code: Digest,
}

/// What a dispatch runs, and on how many threads.
#[derive(Clone, Copy, Debug)]
pub struct Launched {
    /// Equal for kernels of the same code, whatever they are called.
    pub code: Digest,
    /// `None` if the device reads the count from a buffer.
    pub workgroups: Option<[u32; 3]>,
    /// Zeros if it is unknown.
    workgroup_size: [u32; 3],
}

impl Launched {
    /// Whether the workgroups are known to differ in number or size.
    pub fn differs_in_workgroups(&self, other: &Self) -> bool {
        let sizes = [self.workgroup_size, other.workgroup_size];
        self.workgroups != other.workgroups || (sizes[0] != sizes[1] && !sizes.contains(&[0; 3]))
    }
}

impl Side<'_> {
    /// What one of its steps launches, if that is a dispatch.
    pub fn launched(&self, step: u64) -> Option<Launched> {
        let Detail::Launch(launch) = self.operation(step as usize).detail else {
            return None;
        };
        Some(Launched {
            code: self.kernels.get(launch.kernel).code,
            workgroups: launch.workgroups,
            workgroup_size: launch.workgroup_size,
        })
    }
}

/// The kernels that one capture dispatches.
#[derive(Debug, Default)]
pub(super) struct Dispatched {
    pub(super) list: Vec<KernelUse>,
    /// The place in `list` of each of [`Objects::kernels`] that is dispatched.
    pub(super) places: HashMap<usize, usize>,
    pub(super) targets: Vec<String>,
    /// The fingerprints of their executables, each with its specialisation constants.
    pub(super) executables: BTreeSet<Digest>,
}

impl Dispatched {
    pub(super) fn get(&self, kernel: usize) -> &KernelUse {
        &self.list[self.places[&kernel]]
    }
}

pub(super) fn dispatched(
    objects: &Objects<'_>,
    counts: &[u64],
    data: &mut impl Fingerprints,
) -> Dispatched {
    let mut found = Dispatched::default();
    let (mut known, mut executables) = (HashMap::default(), HashMap::default());
    let mut targets = BTreeSet::new();
    for (kernel, &count) in objects.kernels().iter().zip(counts) {
        if count == 0 {
            continue;
        }
        let executable_digest = *executables.entry(kernel.executable).or_insert_with(|| {
            let executable = objects.executable(kernel.executable)?;
            targets.insert(executable.format().into_owned());
            let bytes = data.embedded(executable.prepare.data);
            let constants = executable.prepare.constants.as_flattened();
            Some(fingerprint(&[bytes.as_bytes(), constants].concat()))
        });
        let kernel_use = describe(kernel, objects, executable_digest);
        let identity = (kernel_use.name.clone(), kernel_use.code);
        let place = *known.entry(identity).or_insert_with(|| {
            found.list.push(kernel_use);
            found.list.len() - 1
        });
        found.list[place].dispatches += count;
        found.places.insert(kernel.index, place);
    }
    found.targets = targets.into_iter().collect();
    found.executables = executables.into_values().flatten().collect();
    found
}

fn describe<'a>(
    kernel: &Kernel<'a>,
    objects: &Objects<'a>,
    executable_digest: Option<Digest>,
) -> KernelUse {
    let compiled = kernel.compiled(objects);
    let name = kernel.is_named.then_some(&*kernel.name);
    let code = compiled.and_then(|compiled| compiled.code.as_deref());

    let mut digest = Fingerprinter::new();
    if let Some(code) = code {
        // PTX, SPIR-V and Metal spell out the kernel's name, running number and all.
        let mut from = 0;
        for at in name.iter().flat_map(|name| memmem::find_iter(code, name)) {
            digest.update(&code[from..at]);
            from = at + name.map_or(0, str::len);
        }
        digest.update(&code[from..]);
    } else {
        executable_digest.inspect(|executable| digest.update(executable.as_bytes()));
        digest.update(&kernel.ordinal.to_le_bytes());
    }
    KernelUse {
        name: (*kernel.name).into(),
        index: kernel.index,
        dispatches: 0,
        code_size: code.map(|code| code.len() as u64),
        stem: unnumbered(name.unwrap_or_default()).into_owned(),
        code: digest.finish(),
    }
}

/// A kernel and its counterpart, of which one may be missing.
#[derive(Clone, Copy, Debug)]
pub struct KernelPair<'s>(pub [Option<&'s KernelUse>; 2]);

impl KernelPair<'_> {
    /// Whether both are there and their code differs, or their executables if they have no code
    /// of their own.
    pub fn code_differs(&self) -> bool {
        matches!(self.0, [Some(a), Some(b)] if a.code != b.code)
    }

    /// Whether both have a name, and those differ in more than running numbers.
    pub fn is_renamed(&self) -> bool {
        matches!(self.0, [Some(a), Some(b)]
            if a.stem != b.stem && !a.stem.is_empty() && !b.stem.is_empty())
    }

    /// How often each is dispatched.
    pub fn dispatches(&self) -> [u64; 2] {
        self.0.map(|kernel| kernel.map_or(0, |k| k.dispatches))
    }

    pub(super) fn differs(&self) -> bool {
        let [a, b] = self.dispatches();
        a != b || self.code_differs() || self.is_renamed()
    }
}

/// Every kernel of both sides, by its place in their lists.
pub(super) fn pair(sides: [&Side<'_>; 2]) -> Vec<[Option<usize>; 2]> {
    let lists = sides.map(|side| &side.kernels.list);
    let stem = |side: usize, place: usize| &lists[side][place].stem;
    let code = |side: usize, place: usize| lists[side][place].code;
    let size = |side: usize, place: usize| lists[side][place].code_size;

    // Many kernels share a stem, such as `main_dispatch_elementwise_8_f32`. Their order tells them
    // apart only while none is added or removed.
    let mut matcher = Matcher::new(lists.map(|list| (0..list.len()).collect()));
    matcher.pair_by(Groups::Any, |s, k| Some((stem(s, k), code(s, k))));
    matcher.pair_by(Groups::EqualInSize, |s, k| Some(stem(s, k)));
    matcher.pair_by(Groups::Any, |s, k| Some((stem(s, k), size(s, k)?)));
    if matcher.unpaired.iter().all(|left| !left.is_empty()) {
        let in_place_of = dispatched_in_place_of(sides, &matcher.unpaired);
        matcher.pair_by(Groups::Any, |side, place| match side {
            0 => Some(place),
            _ => in_place_of.get(&place).copied(),
        });
    }
    matcher.pair_by(Groups::Any, |s, k| Some(stem(s, k)));
    matcher.pair_by(Groups::Any, |s, k| Some(code(s, k)));

    let [removed, added] = matcher.unpaired;
    let mut pairs: Vec<_> = matcher.pairs.iter().map(|pair| pair.map(Some)).collect();
    pairs.extend(removed.into_iter().map(|a| [Some(a), None]));
    pairs.sort_unstable();
    pairs.extend(added.into_iter().map(|b| [None, Some(b)]));
    pairs
}

/// For the kernels that are `left` on the second side, one that is left on the first, has the
/// same stem, and is dispatched between the same neighbours.
fn dispatched_in_place_of(sides: [&Side<'_>; 2], left: &[Vec<usize>; 2]) -> HashMap<usize, usize> {
    let places = sides.map(|side| side.dispatched().collect::<Vec<_>>());
    let [a, b] = [0, 1].map(|side| {
        let stem = |&place: &usize| &sides[side].kernels.list[place].stem;
        places[side].iter().map(stem).collect::<Vec<_>>()
    });
    let mut found = HashMap::default();
    for (a, b) in align(&a, &b).pairs() {
        let (a, b) = (places[0][a], places[1][b]);
        if left[0].binary_search(&a).is_ok() {
            found.entry(b).or_insert(a);
        }
    }
    found
}
