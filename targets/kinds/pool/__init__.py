"""The kind `pool`: several boards of one type, under one name."""

from collections.abc import Mapping
from typing import cast

from ctrun.targets.kinds.pool.settings import PoolSettings
from ctrun.targets.program import Program
from ctrun.targets.registry import Kind, make_target
from ctrun.targets.target import Target


def _make(name: str, settings: PoolSettings, programs: Mapping[str, Program]) -> Target:
    from ctrun.targets.lifecycle.board_pool import Board, Pool

    boards = [make_target(*member, programs) for member in settings.members.items()]
    return Pool(name, settings, programs, cast(list[Board], boards))


KIND = Kind(PoolSettings, _make)
