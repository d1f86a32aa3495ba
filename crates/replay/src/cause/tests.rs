use super::Standing::{Agrees, Differs, Healed};
use super::*;

const F16: Rule = Rule::Noise(DType::F16);

/// Of an f32 tensor, which is beyond the tolerance from a noise of 1e-4 on.
fn noise(noise: f64) -> Measure {
    Measure {
        noise,
        is_equal: noise == 0.0,
        is_within_tolerance: noise < 1e-4,
        has_masks: false,
        is_real: true,
        rounding: DType::F32.rounding(),
        sureness: Sureness::Sure,
    }
}

fn mask() -> Measure {
    Measure {
        has_masks: true,
        ..noise(1.0)
    }
}

fn graph<const N: usize>(nodes: [(&[usize], Measure); N]) -> [Node; N] {
    nodes.map(|(sources, measure)| Node {
        sources: sources.to_vec(),
        measure: Some(measure),
        terms: 0,
    })
}

fn chain(measures: impl IntoIterator<Item = Measure>) -> Vec<Node> {
    let node = |(at, measure): (usize, _)| Node {
        sources: Vec::from_iter(at.checked_sub(1)),
        measure: Some(measure),
        terms: 0,
    };
    measures.into_iter().enumerate().map(node).collect()
}

/// Where equality ends, the first node that differs, and the jump.
fn landmarks(nodes: &[Node], rule: Rule) -> [Option<usize>; 3] {
    let found = diagnose(nodes, rule);
    let first = found.standings.iter().position(|&it| it == Differs);
    [found.first_unequal, first, found.jump.map(|jump| jump.node)]
}

#[test]
fn a_fault_is_named_before_it_crosses_the_tolerance() {
    let nodes = chain([0.0, 1e-7, 2e-7, 3e-5, 6e-5, 2e-4, 1e-3].map(noise));
    assert_eq!(landmarks(&nodes, Rule::Tolerance), [1, 5, 3].map(Some));
}

#[test]
fn an_overflow_is_named_after_rounding_has_crossed_it() {
    let nodes = chain([4e-4, 9e-4, 2e-3, 0.2, 1.0].map(noise));
    assert_eq!(landmarks(&nodes, F16), [0, 3, 3].map(Some));
    assert_eq!(landmarks(&nodes[..3], F16)[1], None);
    assert_eq!(landmarks(&nodes[..3], Rule::Given)[1], Some(0));
}

/// Attention over 1,500 places, which no hook sees, lies between the first two layers of Whisper.
#[test]
fn long_sums_explain_a_jump_but_hide_no_fault() {
    const F32: Rule = Rule::Noise(DType::F32);
    let mut nodes = chain([7e-7, 0.0, 2e-5, 3e-5, 6e-4].map(noise));
    nodes[1].measure = None;
    assert_eq!(landmarks(&nodes, F32)[1..], [Some(2); 2]);
    nodes[1].terms = 3000;
    assert_eq!(landmarks(&nodes[..4], F32)[1], None);
    assert_eq!(landmarks(&nodes, F32)[1..], [Some(4); 2]);
}

#[test]
fn a_nan_that_a_fault_leads_to_is_not_the_cause() {
    let nodes = chain([1e-7, 1e-2, 1.0].map(noise));
    assert_eq!(landmarks(&nodes, Rule::Tolerance)[2], Some(1));
}

#[test]
fn an_error_is_held_against_its_operands_and_not_the_row_above() {
    let nodes = graph([
        (&[], noise(1e-5)),
        (&[], noise(0.0)),
        (&[0, 1], noise(5e-4)),
    ]);
    assert_eq!(landmarks(&nodes, Rule::Tolerance)[2], Some(0));
}

#[test]
fn a_jump_that_leads_to_no_difference_is_not_the_cause() {
    let nodes = graph([(&[], noise(9e-5)), (&[], noise(2e-5)), (&[1], noise(2e-4))]);
    assert_eq!(landmarks(&nodes, Rule::Tolerance)[2], Some(1));
}

#[test]
fn a_mask_that_is_added_later_heals_even_after_a_fault() {
    let healthy = chain([noise(0.0), mask(), mask(), noise(1e-7)]);
    let found = diagnose(&healthy, Rule::Tolerance);
    assert_eq!(found.standings, [Agrees, Healed, Healed, Agrees]);
    assert_eq!(found.first_unequal, Some(3));
    assert_eq!(landmarks(&healthy, Rule::Given), [3, 1, 3].map(Some));

    let faulty = chain([noise(0.0), noise(2e-5), mask(), noise(3e-4)]);
    assert_eq!(landmarks(&faulty, Rule::Tolerance), [1, 3, 1].map(Some));
}

#[test]
fn a_wrong_mask_does_not_heal() {
    for nodes in [chain([mask(), noise(0.3)]), chain([mask()])] {
        assert_eq!(landmarks(&nodes, Rule::Tolerance), [Some(0); 3]);
    }
}

#[test]
fn a_difference_heals_only_if_it_vanishes_where_the_kernels_differ() {
    let standing = |sureness, later| {
        let nodes = chain([
            Measure {
                sureness,
                ..noise(0.5)
            },
            later,
        ]);
        diagnose(&nodes, Rule::Tolerance).standings[0]
    };
    let equal_index = Measure {
        is_real: false,
        ..noise(0.0)
    };
    assert_eq!(standing(Sureness::Likely, noise(1e-7)), Healed);
    assert_eq!(standing(Sureness::Likely, noise(5e-5)), Differs);
    assert_eq!(standing(Sureness::Likely, equal_index), Differs);
    assert_eq!(standing(Sureness::Sure, noise(0.0)), Differs);
}

#[test]
fn each_step_that_was_not_compared_may_add_its_rounding() {
    let mut nodes = chain([0.02; 100].map(noise));
    assert_eq!(landmarks(&nodes, F16)[1], Some(0));
    nodes[..99].iter_mut().for_each(|node| node.measure = None);
    assert_eq!(landmarks(&nodes, F16)[1], None);
}

#[test]
fn noise_cannot_creep_up_until_nothing_is_left() {
    let nodes = chain([0.05, 0.1, 0.2, 0.3, 0.4, 0.5].map(noise));
    assert_eq!(landmarks(&nodes, Rule::Noise(DType::I8))[1], Some(5));
}

#[test]
fn rounding_of_large_values_fails_only_a_given_tolerance() {
    let nodes = chain([Measure {
        is_within_tolerance: false,
        ..noise(1e-6)
    }]);
    assert_eq!(landmarks(&nodes, Rule::Tolerance)[1], None);
    assert_eq!(landmarks(&nodes, Rule::Given)[1], Some(0));
}
