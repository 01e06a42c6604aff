"""The keys of a target of kind `pool`."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PrivateAttr

from ctrun.targets.config_table import any_case
from ctrun.targets.errors import SetupError, nearest
from ctrun.targets.settings import COST_KEYS, PROGRAM_KEYS, BoardSettings, TargetSettings


class PoolSettings(TargetSettings):
    kind: Annotated[Literal["pool"], any_case] = "pool"
    boards: Annotated[list[str], Field(min_length=1, max_length=256)]
    _members: dict[str, TargetSettings] = PrivateAttr(default_factory=dict)

    @property
    def members(self) -> dict[str, TargetSettings]:
        return self._members

    def resolved(self, name: str, targets: Mapping[str, TargetSettings]) -> Self:
        """Add the boards' tables. A key that the pool sets applies to all of its boards."""
        usable = {n: each for n, each in targets.items() if isinstance(each, BoardSettings)}
        place = f"targets.{name}.boards"
        for board in self.boards:
            if board not in usable:
                problem = (
                    f"{board} is not a board" if board in targets else f"there is no target {board}"
                )
                raise SetupError(f"{place}: {problem}. {nearest(board, usable)}")
        boards = {board: usable[board] for board in self.boards}
        unset = [key for key in PROGRAM_KEYS if not getattr(self, key)]
        if len(unset) < len(PROGRAM_KEYS):  # a row does not go with any other of these keys
            unset = [] if self.row else [key for key in unset if key != "row"]
        pool = self.model_copy()
        for key in unset:
            first, *others = (getattr(board, key) for board in boards.values())
            if any(other != first for other in others):
                raise SetupError(f"{place} name different programs.\nSet targets.{name}.{key}.")
            pool = pool.model_copy(update={key: first})
        if not self.byte_order and (orders := {b.byte_order for b in boards.values()}) != {None}:
            if "big" in orders and len(orders) > 1:
                raise SetupError(f"{place} differ in byte order.\nSet targets.{name}.byte_order.")
            pool = pool.model_copy(update={"byte_order": "big" if "big" in orders else "little"})
        given = {key: getattr(pool, key) for key in pool.model_fields_set - {"kind", "boards"}}
        pool._members = {name: board.model_copy(update=given) for name, board in boards.items()}
        return pool

    def affecting_results(self) -> dict[str, Any]:
        """Leave out which boards there are, since that may change before `--resume`."""
        hiding = any(board.launcher_hides_status for board in self.members.values())
        unused = {"kind"} if hiding else {"kind", "launcher_hides_status"}  # a later key
        unused |= set() if self.byte_order == "big" else {"byte_order"}
        unused |= {"programs"}
        shared = [key for key in TargetSettings.model_fields if key not in {*unused, *COST_KEYS}]
        tables = (board.affecting_results() for board in self.members.values())
        return {"boards": sorted({repr([each.get(key) for key in shared]) for each in tables})}
