use halscope_hash::{Backend, Fingerprinter, Hasher, Verifier, fingerprint};

const LEAF: usize = 16384;

fn pattern(len: usize) -> Vec<u8> {
    (0..len).map(|i| (i % 251) as u8).collect()
}

fn params() -> blake2b_simd::Params {
    let mut params = blake2b_simd::Params::new();
    params
        .hash_length(32)
        .inner_hash_length(32)
        .fanout(0)
        .max_depth(2)
        .max_leaf_length(16384);
    params
}

/// The digests of the leaves, one node at a time.
pub(crate) fn reference_leaves(data: &[u8]) -> Vec<u8> {
    let (count, mut digests) = (data.len().div_ceil(LEAF).max(1), Vec::new());
    for i in 0..count {
        let leaf = &data[i * LEAF..data.len().min((i + 1) * LEAF)];
        let digest = params()
            .node_offset(i as u64)
            .last_node(i + 1 == count)
            .hash(leaf);
        digests.extend(digest.as_bytes());
    }
    digests
}

fn reference(data: &[u8]) -> String {
    let root = params()
        .node_depth(1)
        .last_node(true)
        .hash(&reference_leaves(data));
    root.to_hex().to_string()
}

#[test]
fn matches_pythons_hashlib() {
    let expected = [
        (
            0,
            "02e3151ad3b859e9cb7cd152f9199fbb0a3b921bceb40885348534a1b38669dc",
        ),
        (
            1,
            "de476bb86d6067815b227eceb5440bce3102999c16beec204f47a075058f1290",
        ),
        (
            16384,
            "1af757a1530e6b7ef268e4081ec67d410c62710cf17ad7ad0d1623810d82691c",
        ),
        (
            16385,
            "d367e24edb4c8cb57d76e325c1c60045c8c2e0f175fad0a58ab40a90b60b6d55",
        ),
        (
            131072,
            "b50615ed8701d9d86facad84aea0d9d6b7ee50fad13627d06089c5ccc0247072",
        ),
        (
            1000000,
            "d4608bcdc4a87bd740925dc6ea91cd91b791cfaff525002f91e1ac2538aeb8d8",
        ),
    ];
    for (len, hex) in expected {
        let (data, digest) = (pattern(len), fingerprint(&pattern(len)));
        assert_eq!(digest.to_string(), hex, "{len} bytes");
        let verifier = Verifier::of_tree(&data);
        assert_eq!(verifier.check(digest.as_bytes()).unwrap().count, 0);
        assert_eq!(verifier.check(&[0; 32]).unwrap().count, 1);
    }
}

#[test]
fn every_variant_agrees_either_side_of_each_boundary() {
    let data = pattern(41 * LEAF);
    let mut hasher = Hasher::new(Backend::Cpu).unwrap();
    for variant in hasher.variants() {
        hasher.set_variant(variant).unwrap();
        for leaves in [1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 40] {
            for len in leaves * LEAF - 1..=leaves * LEAF + 1 {
                let mut tree = hasher.fingerprinter().unwrap();
                tree.update(&data[..len]);
                assert_eq!(
                    tree.finish().to_string(),
                    reference(&data[..len]),
                    "{variant}, {len} bytes"
                );
            }
        }
    }
}

#[test]
fn the_size_of_the_pieces_does_not_matter() {
    for len in [0, 24 * LEAF, 30 * LEAF + 5] {
        let data = pattern(len);
        for piece in [
            1,
            1000,
            LEAF,
            8 * LEAF - 1,
            8 * LEAF,
            8 * LEAF + 1,
            17 * LEAF,
        ] {
            let mut tree = Fingerprinter::new();
            for piece in data.chunks(piece) {
                tree.update(piece);
                tree.update(&[]);
            }
            assert_eq!(
                tree.finish(),
                fingerprint(&data),
                "{len} bytes in pieces of {piece}"
            );
        }
    }
}

#[test]
fn leaves_are_numbered_across_windows() {
    let data = pattern(4098 * LEAF);
    assert_eq!(fingerprint(&data).to_string(), reference(&data));
}
