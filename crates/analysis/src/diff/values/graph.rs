//! A program as the model that it computes: scalar operations, with no kernels and no layouts.

use std::hash::{BuildHasher, Hash};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use halscope_tensor::ShapedType;

use super::recipe::{Recipe, Term};
use super::{TensorId, Work};

/// A line and a column of the model. The file's name is left out, since copies have other names.
pub(super) type Position = Option<(u32, u32)>;

/// Stands for a computation from the model's inputs. It means the same on both sides.
pub(super) type Class = u64;

pub(super) fn digest(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

/// A dispatch, with all that pairing needs to know of it.
#[derive(Clone, Debug, Default)]
pub(super) struct Launch {
    /// Of a kernel without IR, it is empty.
    pub(super) recipe: Rc<Recipe>,
    pub(super) site: Position,
    /// Equal where a loop or another call runs the same command again.
    pub(super) command: u64,
    /// For each tensor that it reads, what that is made of.
    pub(super) reads: Vec<Read>,
    pub(super) writes: Vec<ShapedType>,
}

/// Where the elements of a tensor that is read come from. Weights and fills are not listed.
#[derive(Clone, Debug, Default)]
pub(super) struct Read {
    pub(super) sources: Vec<Source>,
    /// Whether it is all of one source, and nothing else.
    pub(super) is_whole: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Source {
    /// An input of the model, by a number that it has on both sides.
    Input(u64),
    Written(TensorId),
}

/// One operation of the model, as one dispatch applies it.
#[derive(Debug)]
pub(super) struct Node {
    pub(super) class: Class,
    /// Like the class, but blind to which elementwise operations are applied. An edit that replaces
    /// one operation by another changes the classes from there on, and leaves the outlines.
    pub(super) outline: u64,
    /// The index of the dispatch that applies it.
    pub(super) dispatch: u64,
    /// The site of the last reduction that leads to it. Fusion moves an elementwise operation from
    /// site to site, but a reduction gives its own position to its dispatch.
    pub(super) anchor: Position,
    pub(super) site: Position,
    pub(super) command: u64,
}

/// What some elements hold. Those that depend on no input have no value, since one build computes
/// what the other has folded.
#[derive(Clone, Copy, Debug)]
pub(super) struct Value {
    pub(super) node: usize,
    /// Whether they are all of the node's elements, and no others.
    pub(super) is_whole: bool,
    /// How often they have been cast to a narrower float since.
    pub(super) roundings: u32,
}

/// A tensor that is written.
#[derive(Debug)]
pub(super) struct Stored {
    pub(super) id: TensorId,
    pub(super) ty: ShapedType,
    pub(super) value: Option<Value>,
    pub(super) site: Position,
    pub(super) command: u64,
    /// Equal where all the kernels that lead to it have the same loops, whatever they compute.
    pub(super) layout: u64,
}

#[derive(Debug, Default)]
pub(super) struct Graph {
    pub(super) nodes: Vec<Node>,
    /// In the order of their ids.
    pub(super) stored: Vec<Stored>,
    pub(super) work: Vec<Work>,
    pub(super) classes: HashSet<Class>,
    inputs: HashMap<u64, usize>,
    /// By site, the node of the reduction there, unless there are several.
    reductions: HashMap<Position, Option<usize>>,
}

/// A node's class and outline.
#[derive(Clone, Copy)]
struct Identity {
    class: Class,
    outline: u64,
}

impl Identity {
    /// Of a value that is computed from nothing that the graph knows.
    fn of_leaf(name: impl Hash) -> Self {
        let class = digest(name);
        Self {
            class,
            outline: class,
        }
    }
}

/// What a node does to its operands.
#[derive(Clone, Copy, Hash)]
enum Operation<'n> {
    Elementwise(&'n str),
    Reduce(&'n str),
    Pick,
    Join,
}

impl Graph {
    /// The graphs of both sides.
    pub(super) fn both(launches: &[Vec<Launch>; 2], share_positions: bool) -> [Self; 2] {
        let a = Self::new(&launches[0], None);
        let b = Self::new(&launches[1], share_positions.then_some(&a));
        [a, b]
    }

    /// One operation that differs gives another class to all that follows it. So a reduction that
    /// `reference` lacks takes the class of the one that `reference` has at the same site.
    fn new(launches: &[Launch], reference: Option<&Self>) -> Self {
        let mut graph = Self::default();
        for launch in launches {
            graph.add_launch(launch, reference);
        }
        graph
    }

    /// The tensors that one dispatch writes, as indices into `stored`.
    pub(super) fn stored_by(&self, dispatch: u64) -> std::ops::Range<usize> {
        let start = |dispatch| (self.stored).partition_point(|each| each.id.dispatch < dispatch);
        start(dispatch)..start(dispatch + 1)
    }

    fn find(&self, id: TensorId) -> Option<&Stored> {
        let at = self.stored.binary_search_by_key(&id, |each| each.id);
        at.ok().map(|at| &self.stored[at])
    }

    /// The index of the dispatch that is being added.
    fn next_dispatch(&self) -> u64 {
        self.work.len() as u64
    }

    fn add_launch(&mut self, launch: &Launch, reference: Option<&Self>) {
        let (dispatch, recipe) = (self.next_dispatch(), &launch.recipe);
        let reference = reference.filter(|_| recipe.reductions() == 1 && launch.site.is_some());
        let mut values: Vec<Option<Value>> = Vec::with_capacity(recipe.terms.len());
        for term in &recipe.terms {
            let of = |terms: &[usize]| Vec::from_iter(terms.iter().filter_map(|&at| values[at]));
            let value = match term {
                Term::Constant => None,
                Term::Load(read) => self.load(&launch.reads[*read], launch),
                Term::Round(operand) => values[*operand].map(|value| Value {
                    roundings: value.roundings + 1,
                    ..value
                }),
                Term::Pick { from, by } if of(by).is_empty() => self.join(of(from), launch),
                Term::Pick { from, by } => {
                    self.apply(Operation::Pick, &[of(from), of(by)].concat(), launch)
                }
                // Choosing between two tensors by position is how a concatenation is fused.
                Term::Select(operands) => match operands.map(|at| values[at]) {
                    [None, Some(first), Some(second)] => self.join(vec![first, second], launch),
                    _ => self.apply(Operation::Elementwise("select"), &of(operands), launch),
                },
                Term::Compute(name, operands) => {
                    self.apply(Operation::Elementwise(name), &of(operands), launch)
                }
                Term::Reduce(name, operands) => self.reduce(name, &of(operands), launch, reference),
            };
            values.push(value);
        }

        let written = launch.reads.iter().flat_map(|read| &read.sources);
        let written = written.filter_map(|source| match source {
            Source::Written(id) => Some(*id),
            Source::Input(_) => None,
        });
        let layouts = written.clone().map(|id| Some(self.find(id)?.layout));
        let layout = digest((recipe.loops, Vec::from_iter(layouts)));
        self.work.push(Work {
            computes: recipe.computes,
            obstacle: None,
            sources: written.map(|id| id.dispatch).collect(),
        });
        for (write, (ty, &term)) in launch.writes.iter().zip(&recipe.stores).enumerate() {
            self.stored.push(Stored {
                id: TensorId { dispatch, write },
                ty: ty.clone(),
                value: values[term],
                site: launch.site,
                command: launch.command,
                layout: digest((layout, write, ty.shape())),
            });
        }
    }

    fn load(&mut self, read: &Read, launch: &Launch) -> Option<Value> {
        let values = read.sources.iter().filter_map(|&source| match source {
            Source::Input(number) => Some(self.input(number)),
            Source::Written(id) => match self.find(id) {
                Some(stored) => stored.value,
                None => Some(self.add_node(Identity::of_leaf("without IR"), None, launch)),
            },
        });
        match Vec::from_iter(values) {
            values if read.is_whole => values.first().copied(),
            values => self.join(values, launch),
        }
    }

    fn input(&mut self, number: u64) -> Value {
        let node = match self.inputs.get(&number) {
            Some(&node) => node,
            None => {
                (self.add_node(
                    Identity::of_leaf(("input", number)),
                    None,
                    &Launch::default(),
                ))
                .node
            }
        };
        self.inputs.insert(number, node);
        Value::whole(node)
    }

    /// Some elements of each of `parts`, as a slice, padding or a concatenation has them.
    fn join(&mut self, mut parts: Vec<Value>, launch: &Launch) -> Option<Value> {
        parts.sort_by_key(|part| part.node);
        parts.dedup_by_key(|part| part.node);
        let value = match parts[..] {
            [only] => only,
            _ => self.apply(Operation::Join, &parts, launch)?,
        };
        Some(Value {
            is_whole: false,
            ..value
        })
    }

    fn apply(
        &mut self,
        operation: Operation<'_>,
        operands: &[Value],
        launch: &Launch,
    ) -> Option<Value> {
        let identity = self.identity_of(operation, operands)?;
        let anchors = operands.iter().map(|value| self.nodes[value.node].anchor);
        Some(self.add_node(identity, anchors.max().flatten(), launch))
    }

    fn reduce(
        &mut self,
        name: &str,
        operands: &[Value],
        launch: &Launch,
        reference: Option<&Self>,
    ) -> Option<Value> {
        let own = self.identity_of(Operation::Reduce(name), operands)?;
        let borrowed = (reference.filter(|reference| !reference.classes.contains(&own.class)))
            .and_then(|reference| reference.reduction_at(launch.site));
        let value = self.add_node(borrowed.unwrap_or(own), launch.site, launch);
        (self.reductions.entry(launch.site))
            .and_modify(|only| *only = None)
            .or_insert(Some(value.node));
        Some(value)
    }

    fn reduction_at(&self, site: Position) -> Option<Identity> {
        let Node { class, outline, .. } = self.nodes[(*self.reductions.get(&site)?)?];
        Some(Identity { class, outline })
    }

    /// The operands' order is left out. That can only make a class larger, and so less certain.
    fn identity_of(&self, operation: Operation<'_>, operands: &[Value]) -> Option<Identity> {
        let sorted = |key: fn(&Node) -> u64| {
            let mut keys = Vec::from_iter(operands.iter().map(|it| key(&self.nodes[it.node])));
            keys.sort_unstable();
            keys
        };
        let unnamed = match operation {
            Operation::Elementwise(_) => Operation::Elementwise(""),
            other => other,
        };
        (!operands.is_empty()).then(|| Identity {
            class: digest((operation, sorted(|node| node.class))),
            outline: digest((unnamed, sorted(|node| node.outline))),
        })
    }

    fn add_node(&mut self, identity: Identity, anchor: Position, launch: &Launch) -> Value {
        self.classes.insert(identity.class);
        self.nodes.push(Node {
            class: identity.class,
            outline: identity.outline,
            dispatch: self.next_dispatch(),
            anchor,
            site: launch.site,
            command: launch.command,
        });
        Value::whole(self.nodes.len() - 1)
    }

    /// For each node that is stored, the tensors that hold it, as indices into `stored`.
    pub(super) fn holders(&self) -> HashMap<usize, Vec<usize>> {
        let mut holders = HashMap::<usize, Vec<usize>>::default();
        for (at, stored) in self.stored.iter().enumerate() {
            if let Some(value) = stored.value {
                holders.entry(value.node).or_default().push(at);
            }
        }
        holders
    }

    /// The class of what a tensor holds.
    pub(super) fn class(&self, stored: &Stored) -> Option<Class> {
        stored.value.map(|value| self.nodes[value.node].class)
    }
}

impl Value {
    fn whole(node: usize) -> Self {
        Self {
            node,
            is_whole: true,
            roundings: 0,
        }
    }
}

/// Whether a position means the same on both sides, as it does unless an edit has moved lines. The
/// test is that one build has all its reductions at positions where the other has a reduction too.
pub(super) fn share_positions(launches: &[Vec<Launch>; 2]) -> bool {
    let [a, b] = launches.each_ref().map(|launches| {
        let reducing = launches.iter().filter(|each| each.recipe.reductions() > 0);
        HashSet::from_iter(reducing.map(|each| each.site))
    });
    a.is_subset(&b) || b.is_subset(&a)
}
