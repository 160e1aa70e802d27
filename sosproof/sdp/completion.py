"""Low-rank completion of a positive semidefinite matrix that is known on a chordal graph."""

import heapq
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

MAX_RANK = 30  # the directions of least weight go first


def complete(count: int, cliques: Sequence[list[int]], blocks: Sequence[np.ndarray]) -> np.ndarray:
    """A vector for each of `count` nodes, with the blocks as their inner products on the cliques.

    Node 0 has the first unit vector, and a part of the graph without it has its main direction
    there. Each block is factored, and turned to agree with the nodes that have been placed. Taking
    next the clique with most of those means that they all lie in one earlier clique.
    """
    rank = min(max(map(len, cliques), default=1), MAX_RANK)
    vectors, placed = np.zeros((count, rank)), np.zeros(count, dtype=bool)
    vectors[0, 0] = placed[0] = 1
    holding = defaultdict(list)
    for k, clique in enumerate(cliques):
        for node in clique:
            holding[node].append(k)
    known = [int(0 in clique) for clique in cliques]
    queue = sorted((-number, k) for k, number in enumerate(known))
    while queue:
        k = heapq.heappop(queue)[1]
        if known[k] == len(cliques[k]):
            continue
        nodes, (values, axes) = np.array(cliques[k]), np.linalg.eigh(blocks[k])
        factor, old = np.zeros((len(nodes), rank)), placed[nodes]
        factor[:, : len(nodes)] = (axes * np.sqrt(values.clip(0)))[:, ::-1][:, :rank]
        if old.any():
            left, _, right = np.linalg.svd(factor[old].T @ vectors[nodes[old]])
            factor = factor @ left @ right
        vectors[nodes[~old]], placed[nodes] = factor[~old], True
        for other in (other for node in nodes[~old] for other in holding[node]):
            known[other] += 1
            heapq.heappush(queue, (-known[other], other))
    return vectors
