"""Leaves a loop from inside a switch in two steps. naga would leave only the switch, and say nothing.

Slang writes such a switch for each `continue` and each early return of an inlined function. What comes out here suits
naga alone, which keeps in variables all that crosses blocks, and so needs no OpPhi for the new branches.
"""

from ...shader.probes.editor import Editor
from ...shader.spirv import Instruction, Op, Storage

_Block = list[Instruction]


def mend_breaks(editor: Editor) -> None:
    blocks: list[_Block] = []
    for instruction in editor.body:
        if instruction.op in (Op.Function, Op.Label, Op.FunctionEnd):
            blocks.append([])
        blocks[-1].append(instruction)
    # Inner ones come first, since what leaves one may then have to leave the next.
    for switch in [block for block in reversed(blocks) if block[-1].op == Op.Switch]:
        _mend(editor, blocks, switch)
    editor.body = [instruction for block in blocks for instruction in block]


def _mend(editor: Editor, blocks: list[_Block], switch: _Block) -> None:
    by_label = {block[0].words[0]: block for block in blocks if block[0].op == Op.Label}
    loops = {label: one.words[:2] for label, block in by_label.items() for one in block if one.op == Op.LoopMerge}
    merge, inside, waiting = switch[-2].words[0], set(), [switch[0].words[0]]
    outside = {merge, *(label for ends in loops.values() for label in ends)}
    while waiting:
        if (label := waiting.pop()) not in inside:
            inside.add(label)
            outside -= set(loops.get(label, ()))
            waiting += (target for target in _targets(editor, by_label[label]) if target not in outside)
    reached = {target for label in inside for target in _targets(editor, by_label[label])}
    if not (left := [end for end, _ in loops.values() if end in outside and end in reached]):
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
