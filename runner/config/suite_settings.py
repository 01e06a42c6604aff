"""What a suite's own table of the config tells the core."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ctrun.targets.config_table import Table


class SuiteSettings(Table):
    """The `[NAME]` table of the suite NAME."""

    def data_paths(self) -> Sequence[Path | None]:
        """Vectors and the like. If they lie inside the IUT's source, a build leaves them out."""
        return ()

    def helper_targets(self) -> Mapping[str, str]:
        """By key, the targets that run the suite's own programs in place of the IUT."""
        return {}
