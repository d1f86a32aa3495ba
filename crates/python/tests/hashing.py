"""The two hashes as hashlib computes them, and input for them."""

import hashlib

import numpy as np

LEAF = 16384


def noise(size):
    return np.random.default_rng(size).integers(0, 256, size, np.uint8)


def tree(data):
    shape = dict(digest_size=32, inner_size=32, fanout=0, depth=2, leaf_size=LEAF)
    leaves = [data[at : at + LEAF] for at in range(0, len(data), LEAF)] or [b""]
    root = hashlib.blake2b(**shape, node_depth=1, last_node=True)
    for index, leaf in enumerate(leaves):
        last = index == len(leaves) - 1
        root.update(hashlib.blake2b(leaf, **shape, node_offset=index, last_node=last).digest())
    return root.hexdigest()


def each(data, size):
    records = (data[at : at + size] for at in range(0, len(data), size))
    return b"".join(hashlib.blake2b(record, digest_size=32).digest() for record in records)
