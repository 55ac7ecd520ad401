"""Rewrites the switches that naga would misread, and say nothing.

What comes out suits naga alone, which keeps in variables all that crosses blocks, and so needs no OpPhi for the new
branches.
"""

import itertools
from collections.abc import Collection, Mapping

from ...shader.probes.editor import Editor
from ...shader.spirv import Instruction, Op, Storage

_Block = list[Instruction]


def mend_switches(editor: Editor) -> None:
    blocks: list[_Block] = []
    for instruction in editor.body:
        if instruction.op in (Op.Function, Op.Label, Op.FunctionEnd):
            blocks.append([])
        blocks[-1].append(instruction)
    # Inner ones come first, since what leaves one may then have to leave the next.
    for switch in [block for block in reversed(blocks) if block[-1].op == Op.Switch]:
        _mend_cases(editor, blocks, switch)
        _mend_breaks(editor, blocks, switch)
    editor.body = [instruction for block in blocks for instruction in block]


def _mend_cases(editor: Editor, blocks: list[_Block], switch: _Block) -> None:
    """naga puts the default last, whatever falls into it or out of it. So the cases become a row of ifs."""
    by_label, merge, (selector, default, *_) = _by_label(blocks), switch[-2].words[0], switch[-1].words
    targets = _targets(editor, switch)
    cases = [label for label in dict.fromkeys(targets) if label != merge]
    outside = {merge, *_loop_ends(by_label, switch)}
    inner = [case for case in cases if case not in outside]
    falls = [
        (case, by_label[label], target)
        for case in inner
        for label in sorted(_reached(editor, by_label, case, {*outside, *inner}))
        for target in _targets(editor, by_label[label])
        if target in inner and target != case
    ]
    if not falls and (default == merge or targets.count(default) == 1):
        return
    following = {case: target for case, _, target in falls}
    row = []
    for first in (case for case in cases if case not in following.values()):
        row.append(first)
        while row[-1] in following:
            row.append(following[row[-1]])
    # It holds the label of the case that is to run next.
    due, chosen, choosing = editor.variable(Storage.Private, editor.uint), editor.number(default), []
    words, places = switch[-1].words, _places(editor, switch[-1])
    for at in places[1:]:
        literal = editor.constant(Op.Constant, editor.type_of[selector], *words[at + 1 - places.step : at])
        matches, otherwise, chosen = editor.new_id(), chosen, editor.new_id()
        choosing.append(Instruction(Op.IEqual, (editor.bool, matches, selector, literal)))
        choosing.append(Instruction(Op.Select, (editor.uint, chosen, matches, editor.number(words[at]), otherwise)))
    tests, added = [editor.new_id() for _ in range(len(row) + 1)], []
    for case, test, after in zip(row, tests, tests[1:], strict=False):
        label, is_due = editor.new_id(), editor.new_id()
        check = (Op.Load, editor.uint, label, due), (Op.IEqual, editor.bool, is_due, label, editor.number(case))
        added.append(_block(test, *check, (Op.SelectionMerge, after, 0), (Op.BranchConditional, is_due, case, after)))
    for case, block, target in falls:
        marking, after = editor.new_id(), tests[row.index(case) + 1]
        blocks.insert(
            blocks.index(block) + 1, _block(marking, (Op.Store, due, editor.number(target)), (Op.Branch, after))
        )
        _retarget(editor, block, {target: marking})
    # A switch with only a default stays, for each `break` to leave.
    switch[-2:] = [
        *choosing,
        Instruction(Op.Store, (due, chosen)),
        switch[-2],
        Instruction(Op.Switch, (selector, tests[0])),
    ]
    at = blocks.index(switch) + 1
    blocks[at:at] = [*added, _block(tests[-1], (Op.Branch, merge))]


def _mend_breaks(editor: Editor, blocks: list[_Block], switch: _Block) -> None:
    """Leaves a loop from inside a switch in two steps. naga would leave only the switch.

    Slang writes such a switch for each `continue` and each early return of an inlined function.
    """
    by_label, merge = _by_label(blocks), switch[-2].words[0]
    loop_ends = _loop_ends(by_label, switch)
    inside = _reached(editor, by_label, switch[0].words[0], {merge, *loop_ends})
    reached = {target for label in inside for target in _targets(editor, by_label[label])}
    if not (left := [end for end in loop_ends[::2] if end in reached]):
        return
    no, yes = (editor.constant(op, editor.bool) for op in (Op.ConstantFalse, Op.ConstantTrue))
    flag = editor.variable(Storage.Private, editor.bool)
    joined, leaving, staying, is_set = (editor.new_id() for _ in range(4))
    for block in (by_label[label] for label in sorted(inside)):
        marking = editor.new_id()
        if left[0] in _targets(editor, block):
            blocks.insert(blocks.index(block) + 1, _block(marking, (Op.Store, flag, yes), (Op.Branch, joined)))
        _retarget(editor, block, {left[0]: marking, merge: joined})
    switch[-2:-1] = [Instruction(Op.Store, (flag, no)), Instruction(Op.SelectionMerge, (joined, 0))]
    check = (Op.Load, editor.bool, is_set, flag), (Op.SelectionMerge, staying, 0)
    at = blocks.index(by_label[merge])
    blocks[at:at] = [
        _block(joined, *check, (Op.BranchConditional, is_set, leaving, staying)),
        _block(leaving, (Op.Branch, left[0])),
        _block(staying, (Op.Branch, merge)),
    ]


def _by_label(blocks: list[_Block]) -> dict[int, _Block]:
    return {block[0].words[0]: block for block in blocks if block[0].op == Op.Label}


def _loop_ends(by_label: Mapping[int, _Block], switch: _Block) -> list[int]:
    """The merge and then the continue target of each loop that begins before it, and so of all that it lies in."""
    earlier = itertools.takewhile(lambda block: block is not switch, by_label.values())
    return [end for block in earlier for one in block if one.op == Op.LoopMerge for end in one.words[:2]]


def _reached(editor: Editor, by_label: Mapping[int, _Block], start: int, ends: Collection[int]) -> set[int]:
    found, waiting = set(), [start]
    while waiting:
        if (label := waiting.pop()) not in found:
            found.add(label)
            waiting += (target for target in _targets(editor, by_label[label]) if target not in ends)
    return found


def _block(label: int, *instructions: tuple[int, ...]) -> _Block:
    return [Instruction(op, tuple(words)) for op, *words in ((Op.Label, label), *instructions)]


def _places(editor: Editor, branch: Instruction) -> range:
    """Of its targets among its words."""
    if branch.op == Op.Switch:
        return range(1, len(branch.words), 1 + -(-editor.types[editor.type_of[branch.words[0]]].words[1] // 32))
    return range(1) if branch.op == Op.Branch else range(1, 3) if branch.op == Op.BranchConditional else range(0)


def _targets(editor: Editor, block: _Block) -> list[int]:
    return [block[-1].words[at] for at in _places(editor, block[-1])]


def _retarget(editor: Editor, block: _Block, new: dict[int, int]) -> None:
    (op, words), places = block[-1], _places(editor, block[-1])
    block[-1] = Instruction(op, tuple(new.get(word, word) if at in places else word for at, word in enumerate(words)))
