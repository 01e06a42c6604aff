"""What a suite's own table of the config tells the core."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ctrun.targets.config_table import Table


class SuiteSettings(Table):
    """The `[NAME]` table of the suite NAME."""

    def data_paths(self) -> Sequence[Path | None]:
        """List the suite's data. If it lies inside the IUT's source, a build leaves it out."""
        return ()

    def helper_targets(self) -> Mapping[str, str]:
        """List, by key, the targets that run the suite's own programs and not the IUT."""
        return {}
