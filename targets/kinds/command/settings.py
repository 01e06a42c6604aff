"""The keys of a target of kind `command`."""

import os
import re
from hashlib import sha256
from typing import Annotated, Literal

from pydantic import field_serializer, field_validator

from ctrun.targets.config_table import Words, any_case
from ctrun.targets.log import hide
from ctrun.targets.settings import BoardSettings

# As in --token=VALUE, --password VALUE, API_KEY=VALUE and sshpass -p VALUE. NUL separates words.
_SECRET_NAME = "(?:pass(?:word|wd|phrase)?|token|secret|key)"
_SECRET = re.compile(
    rf"(?i)(?:{_SECRET_NAME}=|\0-[\w-]*{_SECRET_NAME}\0|sshpass\0-p\0?)([^\0]{{3,}})"
)


class CommandSettings(BoardSettings):
    address_keys = ("command",)

    kind: Annotated[Literal["command"], any_case] = "command"
    command: Words

    def hide_secrets(self) -> None:
        """A command may repeat its arguments in an error message."""
        super().hide_secrets()
        words = "\0".join(self.command)
        inner_words = re.sub(r"""[\s'";]+""", "\0", words)  # of a script for sh -c
        for secret in _SECRET.findall(f"{words}\0{inner_words}"):
            hide(secret, pieces=False)

    @field_validator("command")
    @classmethod
    def _starts_with_a_program(cls, command: list[str]) -> list[str]:
        if not (command and command[0]):
            raise ValueError('it must start with a program, as in ["ssh", "board"]')
        if re.match(r"\w+=", command[0]):
            raise ValueError("no shell runs this command, so put env before its variables")
        return command

    @field_serializer("command")
    def _command_for_the_record(self, command: list[str]) -> list[str]:
        """Store only a hash of the arguments, because they may hold a password."""
        arguments = os.fsencode("\0".join(command[1:]))
        return [command[0], f"sha256:{sha256(arguments).hexdigest()}"]
