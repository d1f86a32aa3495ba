//! Pairing programs that are written as chains of operations.

use std::rc::Rc;

use super::graph::{Launch, Read, Source, digest};
use super::recipe::{Recipe, Term};
use super::{Likeness, Obstacle, TensorId, ValuePairing};

const INPUT: Source = Source::Input(0);

fn after(dispatch: u64) -> Source {
    Source::Written(TensorId { dispatch, write: 0 })
}

/// A dispatch from this line, which applies `operations` to one tensor. `dot` is with weights.
fn launch(line: u32, source: Source, operations: &str) -> Launch {
    let mut terms = vec![Term::Load(0)];
    for (last, name) in operations.split_whitespace().enumerate() {
        terms.push(match name {
            "dot" | "sum" | "max" => Term::Reduce(name.into(), vec![last]),
            "round" => Term::Round(last),
            "slice" => Term::Pick {
                from: vec![last],
                by: Vec::new(),
            },
            _ => Term::Compute(name.into(), vec![last]),
        });
    }
    let recipe = Recipe {
        stores: vec![terms.len() - 1],
        computes: terms.len() > 1,
        loops: terms.len() as u64,
        terms,
    };
    Launch {
        recipe: Rc::new(recipe),
        site: (line > 0).then_some((line, 1)),
        command: digest((line, operations)),
        reads: vec![Read {
            sources: vec![source],
            is_whole: true,
        }],
        writes: vec!["4x4xf32".parse().unwrap()],
    }
}

/// The dispatches whose tensors are surely the same value.
fn sure(a: &[Launch], b: &[Launch]) -> Vec<[u64; 2]> {
    let pairs = ValuePairing::of(&[a.to_vec(), b.to_vec()], &[]).pairs;
    let sure = pairs.iter().filter(|p| p.likeness > Likeness::Possible);
    sure.map(|p| p.tensors.map(|id| id.dispatch)).collect()
}

fn obstacles(a: &[Launch], b: &[Launch]) -> [Vec<Option<Obstacle>>; 2] {
    let work = ValuePairing::of(&[a.to_vec(), b.to_vec()], &[]).work;
    work.map(|work| work.iter().map(|it| it.obstacle).collect())
}

#[test]
fn an_operation_that_moves_to_the_next_kernel_leaves_its_own_unpaired() {
    let a = [launch(1, INPUT, "dot scale"), launch(3, after(0), "max")];
    let b = [launch(1, INPUT, "dot"), launch(3, after(0), "scale max")];
    assert_eq!(sure(&a, &b), [[1, 1]]);
    let fused_into = |dispatch| vec![Some(Obstacle::FusedInOther { dispatch }), None];
    assert_eq!(
        obstacles(&a, &b),
        [fused_into(Some(1)), fused_into(Some(0))]
    );
    let pairing = ValuePairing::of(&[a.to_vec(), b.to_vec()], &[]);
    assert_eq!(pairing.work[1][1].sources, [0]);
}

#[test]
fn equal_kernels_on_other_weights_are_told_apart_by_their_lines() {
    let a = [launch(1, INPUT, "dot"), launch(2, INPUT, "dot")];
    for moved in [0, 1, 10] {
        let b = [
            launch(2 + moved, INPUT, "dot"),
            launch(1 + moved, INPUT, "dot"),
        ];
        assert_eq!(sure(&a, &b), [[0, 1], [1, 0]], "{moved}");
    }
}

#[test]
fn the_only_stored_values_of_a_class_need_not_be_the_same() {
    let a = [
        launch(1, INPUT, "dot"),
        launch(2, INPUT, "dot add"),
        launch(3, after(0), "add sum"),
    ];
    let b = [
        launch(1, INPUT, "dot add"),
        launch(2, INPUT, "dot"),
        launch(3, after(0), "sum"),
        launch(4, after(1), "add"),
    ];
    assert_eq!(sure(&a, &b), [[1, 3], [2, 2]]);
}

#[test]
fn without_lines_equal_kernels_are_only_possible_pairs() {
    let mut a = [launch(0, INPUT, "dot"), launch(0, INPUT, "dot")];
    a[1].command = 1;
    let b = [a[1].clone(), a[0].clone(), launch(0, after(0), "")];
    assert!(sure(&a, &b).is_empty());
    let pairs = ValuePairing::of(&[a.to_vec(), b.to_vec()], &[]).pairs;
    assert!(pairs.len() >= 4, "{pairs:?}");
    // Both sides store both values, so fusion is not why they are unsure.
    assert_eq!(obstacles(&a, &b), [vec![None; 2], vec![None; 3]]);
}

#[test]
fn a_packed_copy_is_the_value_but_a_part_or_a_rounded_copy_is_not() {
    let a = [launch(1, INPUT, "dot")];
    let b = |copy| [launch(1, INPUT, "dot"), launch(2, after(0), copy)];
    assert_eq!(sure(&a, &b("")), [[0, 0], [0, 1]]);
    assert_eq!(sure(&a, &b("slice")), [[0, 0]]);
    assert_eq!(sure(&a, &b("round")), [[0, 0]]);
}

#[test]
fn an_edited_operation_is_paired_and_so_is_what_follows_in_other_kernels() {
    let a = [
        launch(1, INPUT, "add"),
        launch(2, after(0), "dot exp"),
        launch(4, after(1), "sum"),
    ];
    let b = [
        launch(1, INPUT, "mul"),
        launch(2, after(0), "dot"),
        launch(4, after(1), "exp sum"),
    ];
    assert_eq!(sure(&a, &b), [[0, 0], [2, 2]]);
}

#[test]
fn a_replaced_operation_is_paired_in_a_kernel_with_other_loops() {
    let a = [
        launch(1, INPUT, "dot add"),
        launch(3, INPUT, "dot add"),
        launch(5, after(0), "sum"),
    ];
    for moved in [0, 10] {
        let mut b = [
            launch(3 + moved, INPUT, "dot add"),
            launch(1 + moved, INPUT, "dot sub"),
            launch(5 + moved, after(1), "sum"),
        ];
        Rc::make_mut(&mut b[1].recipe).loops = 99;
        assert_eq!(sure(&a, &b), [[0, 1], [1, 0], [2, 2]], "{moved}");
    }
}

#[test]
fn a_removed_operation_is_what_keeps_its_dispatch_unpaired() {
    let a = [launch(1, INPUT, "dot exp"), launch(3, after(0), "sum")];
    let b = [launch(1, INPUT, "dot"), launch(3, after(0), "sum")];
    assert_eq!(sure(&a, &b), [[1, 1]]);
    assert_eq!(
        obstacles(&a, &b)[0],
        [Some(Obstacle::UnsharedOperation), None]
    );
}

#[test]
fn a_command_that_is_run_again_is_paired_run_by_run() {
    let a = [launch(1, INPUT, "dot exp"), launch(1, INPUT, "dot exp")];
    let b = [0, 2].map(|at| [launch(1, INPUT, "dot"), launch(2, after(at), "exp")]);
    assert_eq!(sure(&a, &b.concat()), [[0, 1], [1, 3]]);
}
