//! Damaged copies of a file of any format.

/// Truncations of `file`, and copies with a few bytes overwritten: 100 of each, or as many as
/// `HALSCOPE_MUTATIONS` says. The damage falls near bytes that are not zero, where the structure is.
pub fn damaged(file: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let rounds = std::env::var("HALSCOPE_MUTATIONS").map_or(100, |rounds| rounds.parse().unwrap());
    let live = Vec::from_iter((0..file.len()).filter(|&at| file[at] != 0));
    (0..rounds).flat_map(move |seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let torn = file[..live[rng.usize(..live.len())]].to_vec();
        let mut mutant = file.to_vec();
        for _ in 0..rng.usize(1..=3) {
            let width = [1, 1, 4, 8][rng.usize(..4)];
            let at = live[rng.usize(..live.len())] / width * width;
            let value = match rng.u8(..4) {
                0 => u64::MAX - rng.u64(..2),
                1 => 1 << rng.usize(..8 * width),
                2 => rng.u64(..20),
                _ => file[live[rng.usize(..live.len())]].into(),
            };
            mutant[at..]
                .iter_mut()
                .zip(&value.to_le_bytes()[..width])
                .for_each(|(old, new)| *old = *new);
        }
        [torn, mutant]
    })
}
