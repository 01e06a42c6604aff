"""The kind `pool`: several boards of one type, under one name."""

from ctrun.targets.kinds.pool.settings import PoolSettings
from ctrun.targets.registry import Kind

KIND = Kind(PoolSettings, f"{__name__}.target:Pool")
