"""Reading ctrun.toml."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import Field, ValidationError
from pydantic_core import ErrorDetails

from ctrun.runner.suites.evs.settings import EvsSettings
from ctrun.runner.text import nearest
from ctrun.targets.errors import SetupError
from ctrun.targets.job import MIB
from ctrun.targets.settings import KINDS, HostPath, LocalSettings, Table, TargetSettings, any_case

MAX_CONFIG_BYTES = MIB
T = TypeVar("T", bound=Table)


class Implementation(Table):
    name: str = "IUT"
    arithmetic: Annotated[Literal["float", "fixed"], any_case] = "float"
    encoder: HostPath | None = None
    decoder: HostPath | None = None
    compiler: str | None = None
    flags: str | None = None


class _File(Table):
    implementation: Implementation = Field(default_factory=Implementation)
    evs: EvsSettings = Field(default_factory=EvsSettings)
    targets: dict[str, dict[str, Any]] = Field(default_factory=dict)


class Config:
    def __init__(self, path: Path) -> None:
        self.path = path
        file = self._validate(_File, _read_toml(path))
        self.implementation = file.implementation
        self.evs = file.evs
        self.targets: dict[str, TargetSettings] = {"local": LocalSettings()}
        for name, table in file.targets.items():
            self.targets[name] = self._target_settings(name, table)

    def target(self, name: str) -> TargetSettings:
        if name not in self.targets:
            raise SetupError(
                f"{self.path}: there is no target {name}. {nearest(name, self.targets)}"
            )
        return self.targets[name]

    def program(self, target: str, role: str) -> tuple[Path, str] | None:
        """The host file that plays a role on a target, and the key that a user would change."""
        own = getattr(self.target(target), role)
        path = own or getattr(self.implementation, role)
        table = "implementation" if target == "local" and not own else f"targets.{target}"
        return (path, f"{table}.{role} in {self.path.name}") if path else None

    def _target_settings(self, name: str, table: dict[str, Any]) -> TargetSettings:
        if name.strip(".") == "" or "/" in name or not name.isprintable() or len(name) > 64:
            raise SetupError(
                f"{self.path}: the target name {name!r} cannot name a folder. "
                "Use at most 64 characters, and no slash."
            )
        given = {key.lower(): value for key, value in table.items()}.get("kind")
        kind = str(given or ("local" if name == "local" else "")).lower()
        if kind not in KINDS:
            problem = f"is {given!r}" if given else "is missing"
            raise SetupError(f"{self.path}: targets.{name}.kind {problem}. {nearest(kind, KINDS)}")
        return self._validate(KINDS[kind], table, "targets", name)

    def _validate(self, model: type[T], table: dict[str, Any], *place: str) -> T:
        try:
            return model.model_validate(table, context={"folder": self.path.parent})
        except ValidationError as invalid:
            problems = (_explain(model, error, place) for error in invalid.errors())
            raise SetupError("\n".join(f"{self.path}: {text}" for text in problems)) from None


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            raise SetupError(f"{path}: a config may be at most {MAX_CONFIG_BYTES // MIB} MiB.")
        return tomllib.loads(content.decode("utf-8-sig"))
    except FileNotFoundError:
        raise SetupError(f"{path}: no such file.\nRun `ctrun init`, or pass --config.") from None
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SetupError(f"{path}: not UTF-8 text.\nSave it as UTF-8.") from None
    except RecursionError:
        raise SetupError(f"{path}: its values are nested too deeply.") from None
    except ValueError as error:
        raise SetupError(f"{path}: not valid TOML: {error}.") from None


def _explain(model: type[Table], error: ErrorDetails, place: tuple[str, ...]) -> str:
    key = ".".join(map(str, (*place, *error["loc"])))
    match error["type"]:
        case "extra_forbidden":
            *tables, unknown = map(str, error["loc"])
            for table in tables:
                annotation: Any = model.model_fields[table].annotation
                model = (get_args(annotation) or [annotation])[0]
            return f"unknown key {key}. {nearest(unknown, model.model_fields)}"
        case "missing":
            return f"{key} is missing."
        case "path_type":
            return f"{key} should be a path in quotes."
        case "literal_error":
            return f"{key} is {error['input']!r}. {error['msg']}."
        case "model_type" | "dict_type":
            return f"{key} should be a table."
    return f"{key}: {error['msg'].removeprefix('Value error, ')}.".removeprefix(": ")
