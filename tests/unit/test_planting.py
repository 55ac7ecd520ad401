"""A planted fault counts as caught only by the check that it names."""

import pytest

from ..planting import SOUND, Fault, faults, judge


def gate(size=1, total=1):
    assert size == 1
    if total != 1:
        raise AssertionError(f"the sum is {total}")


@pytest.mark.parametrize("by", ["size == 1", ("the sum", "size == 1")])
def test_a_check_is_named_by_its_source(by):
    judge(Fault("a", "b", by=by), lambda: gate(size=2))


def test_a_check_is_named_by_its_message():
    judge(Fault("a", "b", by="the sum is 2"), lambda: gate(total=2))


def test_another_check_does_not_count_and_is_shown():
    with pytest.raises(pytest.fail.Exception, match=r"'the sum' should .* at .*test_planting.py:\d+: assert size == 1"):
        judge(Fault("a", "b", by="the sum"), lambda: gate(size=2, total=2))


def test_a_fault_must_fail_and_sound_code_must_pass():
    with pytest.raises(pytest.fail.Exception, match="DID NOT RAISE"):
        judge(Fault("a", "b", by="the sum"), gate)
    with pytest.raises(AssertionError, match="the sum"):
        judge(SOUND, lambda: gate(total=2))


@pytest.mark.parametrize("edit", [("a", "b"), Fault("a", "b", by=None), Fault("a", "b", by="")])
def test_a_fault_must_name_its_check(edit):
    with pytest.raises(TypeError, match="name the check"):
        judge(edit, lambda: gate(size=2))


def test_a_faults_own_check_comes_before_that_of_its_group():
    _, usual, own = faults("size", usual=("a", "b"), own=Fault("a", "c", by="sum")).args[1]
    assert (usual, usual.by, own.by) == (("a", "b"), "size", "sum")
