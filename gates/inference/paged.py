"""A paged KV cache: sequences share pages until one of them writes."""

from typing import NamedTuple

import numpy as np

from .jit import compiled
from .kernels import Array, matvec, project, softmax
from .model import MIXED, SPARE, Model, begin, finish, store
from .weights import Weights

PAGE = 16


class Pages(NamedTuple):
    #: Each page is a flat cache of 16 slots.
    pool: Array
    #: By sequence: its pages in order, and its count of positions.
    tables: Array
    lengths: Array
    #: By page: how many tables name it.
    references: Array
    #: A stack of the unused pages, and its height.
    free: Array
    free_count: Array


def pages_of(weights: Weights, sequences: int, count: int | None = None) -> Pages:
    """By default, with enough pages for every sequence to fill the context alone."""
    context, width = weights.position.shape
    each = -(-context // PAGE)
    count = count or sequences * each
    pool = np.zeros((count, 2, weights.heads, width // weights.heads, PAGE), np.float32)
    tables, lengths, references = (np.zeros(shape, np.int64) for shape in [(sequences, each), (sequences,), (count,)])
    return Pages(pool, tables, lengths, references, np.arange(count), np.array([count]))


@compiled
def pages_in(length: int) -> int:
    """A page that is partly filled counts."""
    return (length + PAGE - 1) // PAGE


@compiled
def roll_back(pages: Pages, sequence: int, length: int) -> None:
    if not 0 <= length <= pages.lengths[sequence]:
        raise ValueError("a sequence can be rolled back only to a length that it has")
    for entry in range(pages_in(length), pages_in(pages.lengths[sequence])):
        page = pages.tables[sequence, entry]
        pages.references[page] -= 1
        if not pages.references[page]:
            pages.free[pages.free_count[0]] = page
            pages.free_count[0] += 1
    pages.lengths[sequence] = length


@compiled
def fork(pages: Pages, parent: int, child: int, length: int) -> None:
    """Replaces the child by the parent's first `length` positions, and copies nothing."""
    if child == parent or not 0 <= length <= pages.lengths[parent]:
        raise ValueError("a fork takes another sequence, at a length that it has")
    roll_back(pages, child, 0)
    for entry in range(pages_in(length)):
        page = pages.tables[child, entry] = pages.tables[parent, entry]
        pages.references[page] += 1
    pages.lengths[child] = length


@compiled
def append(pages: Pages, sequence: int, qkv: Array) -> None:
    entry, slot = divmod(pages.lengths[sequence], PAGE)
    if entry == pages.tables.shape[1]:
        raise IndexError("the sequence is full")
    old = pages.tables[sequence, entry]
    if slot == 0 or pages.references[old] > 1:
        if not pages.free_count[0]:
            raise MemoryError("no page is free")
        pages.free_count[0] -= 1
        page = pages.tables[sequence, entry] = pages.free[pages.free_count[0]]
        pages.references[page] = 1
        if slot:
            source, target = pages.pool[old].flat, pages.pool[page].flat
            for i in range(pages.pool[old].size):
                target[i] = source[i]
            pages.references[old] -= 1
    store(qkv, pages.pool[pages.tables[sequence, entry]], slot)
    pages.lengths[sequence] += 1


@compiled
def paged_step(model: Model, pages: Pages, sequence: int, token: int, logits: Array) -> None:
    count, table = pages.lengths[sequence] + 1, pages.tables[sequence]
    if count > len(model.weights.position):
        raise IndexError("the sequence is full")
    begin(model, token, count - 1)
    append(pages, sequence, model.qkv)
    _, _, heads, size, _ = pages.pool.shape
    scores, weights = model.scores[0][:count], model.scores[1][:count]
    mixed, spare = model.vectors[MIXED], model.vectors[SPARE]
    for head in range(heads):
        query = model.qkv[head * size : (head + 1) * size]
        for start in range(0, count, PAGE):
            project(pages.pool[table[start // PAGE], 0, head], query, scores[start : start + PAGE])
        softmax(scores, np.float32(1 / np.sqrt(size)), weights)
        for start in range(0, count, PAGE):
            matvec(pages.pool[table[start // PAGE], 1, head], weights[start : start + PAGE], spare, False)
            for i in range(size):
                mixed[head * size + i] = spare[i] + (mixed[head * size + i] if start else np.float32(0))
    finish(model, logits)


@compiled
def paged_passes(model: Model, pages: Pages, shared: Array, tokens: Array, logits: Array) -> None:
    """Each sequence forks its first `shared` positions from the one before, and computes only the rest."""
    for number in range(len(tokens)):
        own = number % 2
        fork(pages, 1 - own, own, shared[number])
        for position in range(shared[number], tokens.shape[1]):
            paged_step(model, pages, own, tokens[number, position], logits[number, position])
        roll_back(pages, 1 - own, 0)
