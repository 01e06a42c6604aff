"""The search by halves finds exactly what a test needs, with few tests."""

from functools import cache
from math import ceil, log2

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctrun.runner.vectors.bisect.search import smallest

ITEMS = range(200)


def search(is_enough):
    """Returns what was found, and the number of different tests."""
    test = cache(is_enough)
    return smallest(ITEMS, lambda items: test(frozenset(items))), test.cache_info().currsize


@given(st.sets(st.sampled_from(ITEMS), max_size=12))
def test_it_finds_every_culprit_and_no_other_item(guilty):
    found, _ = search(lambda items: guilty <= items)
    assert found == sorted(guilty)


def test_one_culprit_takes_a_test_for_each_halving_and_two_more():
    tests = [search(lambda items, guilty=guilty: guilty in items)[1] for guilty in ITEMS]
    assert max(tests) <= ceil(log2(len(ITEMS))) + 2


@given(st.sampled_from(ITEMS), st.sampled_from(ITEMS[:-3]))
def test_neighbours_that_only_build_together_are_not_blamed(guilty, first):
    together = {first, first + 1, first + 2}

    def is_enough(items):
        return guilty in items if together <= items or not together & items else None

    assert search(is_enough)[0] == (sorted(together) if guilty in together else [guilty])


@pytest.mark.parametrize("answer", [False, None])
def test_it_names_nothing_that_no_test_has_confirmed(answer):
    assert search(lambda _: answer)[0] is None
