"""DDTree: the likeliest prefixes under a draft's marginals, found best first, and decoding that verifies them all."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from .drafting import dflash, distribution, sample
from .jit import compiled
from .kernels import Array
from .model import Model
from .paged import Pages, fork, paged_step, roll_back
from .weights import CONTEXT, LOOKAHEAD, START

#: For `relevance`, in place of a table by depth, token before and token.
UNSCREENED = np.zeros((0, 0, 0), f32)


class Tree(NamedTuple):
    """By node, in the order in which they were found. Node 0 is the root, and outside the budget."""

    parent: Array
    token: Array
    depth: Array
    score: Array
    #: The scores of the children that are not yet in the tree, and the token of the best.
    waiting: Array
    favourite: Array
    #: The marginals' logarithms.
    logs: Array


def tree_of(budget: int, depth: int, vocabulary: int) -> Tree:
    parent, token, depths, favourite = np.zeros((4, budget + 1), np.int64)
    score, waiting = np.zeros(budget + 1, f32), np.zeros((budget + 1, vocabulary), f32)
    return Tree(parent, token, depths, score, waiting, favourite, np.zeros((depth, vocabulary), f32))


@compiled
def highest(values: Array) -> int:
    best, most = 0, values[0]
    for i in range(len(values)):
        if values[i] > most:
            best, most = i, values[i]
    return best


@compiled
def build(tree: Tree, marginals: Array, root: int, chain: bool, relevance: Array) -> int:
    """The count of nodes, with the root. With `chain`, the greedy path goes in first."""
    levels, vocabulary = marginals.shape
    for depth in range(levels):
        for token in range(vocabulary):
            tree.logs[depth, token] = np.log(marginals[depth, token])
    tree.token[0] = root
    for node in range(len(tree.parent)):
        if node:
            parent, score = node - 1, tree.waiting[node - 1, tree.favourite[node - 1]]
            chain = chain and score > -np.inf
            if not chain:
                for other in range(node - 1):
                    if tree.waiting[other, tree.favourite[other]] > score:
                        parent, score = other, tree.waiting[other, tree.favourite[other]]
            if score == -np.inf:
                return node
            tree.parent[node], tree.token[node] = parent, tree.favourite[parent]
            tree.depth[node], tree.score[node] = tree.depth[parent] + 1, score
            tree.waiting[parent, tree.token[node]] = -np.inf
            tree.favourite[parent] = highest(tree.waiting[parent])
        depth, children = tree.depth[node], tree.waiting[node]
        for token in range(vocabulary):
            children[token] = tree.score[node] + tree.logs[depth, token] if depth < levels else -np.inf
        if len(relevance) and depth < levels:
            for token in range(vocabulary):
                children[token] += np.log(relevance[depth, tree.token[node], token])
        tree.favourite[node] = highest(children)
    return len(tree.parent)


@compiled
def decode_trees(
    target: Model,
    draft: Model,
    pages: Pages,
    tree: Tree,
    chain: bool,
    relevance: Array,
    draws: Array,
    p: Array,
    q: Array,
    tokens: Array,
    counts: Array,
) -> None:
    """The target passes over every node, each a fork of its parent, then samples for as long as it stays in the tree.

    Every token is the target's own sample, so the tree decides only how many a round yields.
    """
    for sequence in range(len(tokens)):
        row = tokens[sequence]
        row[0] = START
        roll_back(pages, 0, 0)
        position = rounds = passes = 0
        while position < CONTEXT:
            marginals = q[: min(LOOKAHEAD, CONTEXT - 1 - position)]
            dflash(draft, row[position], position, marginals)
            size = build(tree, marginals, row[position], chain, relevance)
            for node in range(size):
                if node:
                    fork(pages, tree.parent[node], node, position + tree.depth[node])
                paged_step(target, pages, node, tree.token[node], target.logits)
                distribution(target.logits, p[node])

            reached = 0
            token = row[position + 1] = sample(p[0], draws[sequence, position, -1])
            position += 1
            # A child always comes after its parent.
            for node in range(1, size):
                if tree.parent[node] == reached and tree.token[node] == token:
                    reached = node
                    token = row[position + 1] = sample(p[node], draws[sequence, position, -1])
                    position += 1
            if reached:
                fork(pages, reached, 0, position)
            for node in range(1, size):
                roll_back(pages, node, 0)
            rounds += 1
            passes += size
        counts[sequence, 0], counts[sequence, 1] = rounds, passes


@compiled
def build_trees(tree: Tree, marginals: Array, roots: Array, chain: bool, relevance: Array, nodes: Array) -> None:
    """For each root, its nodes' parents and tokens."""
    for row in range(len(roots)):
        for node in range(build(tree, marginals[row], roots[row], chain, relevance)):
            nodes[row, node, 0], nodes[row, node, 1] = tree.parent[node], tree.token[node]
