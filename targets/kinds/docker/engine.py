"""Using a Docker engine: connecting, explaining errors, and removing dead runs' containers."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, Self

import docker
import paramiko
import urllib3
from docker.constants import MINIMUM_DOCKER_API_VERSION
from docker.errors import APIError, DockerException, ImageNotFound

from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.lifecycle.owner import is_alive

logging.getLogger("paramiko").addHandler(logging.NullHandler())

OWNER_LABEL = "ctrun.owner"
ENGINE_ERRORS = (
    *(OSError, EOFError, DockerException, urllib3.exceptions.HTTPError),
    paramiko.SSHException,  # DOCKER_HOST=ssh://
)
_STARTING_SECONDS = 600


class DockerEngine:
    def __init__(self, timeout: float) -> None:
        self.address = os.environ.get("DOCKER_HOST") or "its default address"
        with self.explaining(), closing(_client(timeout, MINIMUM_DOCKER_API_VERSION)) as asking:
            self._client = _client(timeout, asking.version(api_version=False)["ApiVersion"])
        self.api = self._client.api

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.api.close()

    @property
    def is_local(self) -> bool:
        return self.api.base_url == "http+docker://localhost"

    def find_image(self, name: str) -> dict[str, Any] | None:
        with self.explaining():
            try:
                return self._client.images.get(name).attrs
            except ImageNotFound:
                return None
            except APIError as error:
                raise SetupError(f"the image {name}: {error.explanation}.") from None

    def image(self, name: str, setting: str) -> dict[str, Any]:
        """Find an image. Pull it if the engine lacks it, as `docker run` does."""
        if found := self.find_image(name):
            return found
        with self.explaining():
            try:
                events = self.api.pull(name, stream=True, decode=True)
                problem = next((event["error"] for event in events if "error" in event), None)
            except APIError as error:
                problem = error.explanation
        if found := self.find_image(name):
            return found
        raise SetupError(
            f"the engine has no image {name}, and cannot pull it: {problem}.\n"
            f"Load or build the image, or change {setting}."
        )

    def remove(self, container: str) -> None:
        """Remove a container and its volumes. If the engine is away, a later run removes it."""
        with suppress(*ENGINE_ERRORS):
            try:
                self.api.remove_container(container, v=True, force=True)
            except APIError:  # it is removing itself
                self.api.wait(container, timeout=self.api.timeout, condition="removed")

    def remove_abandoned(self) -> None:
        with self.explaining():
            containers = self.api.containers(all=True, filters={"label": OWNER_LABEL})
        for container in containers:
            if _is_abandoned(container):
                self.remove(container["Id"])

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except APIError as error:
            raise LabFault(f"the Docker engine refused: {error.explanation}.") from None
        except ENGINE_ERRORS as error:
            raise self._explain(_root_cause(error)) from None

    def _explain(self, cause: BaseException) -> SetupError | LabFault:
        engine = f"the Docker engine at {self.address}"
        if isinstance(cause, PermissionError):
            return SetupError(
                f"you have no permission to use {engine}.\n"
                "Join the group that owns its socket, usually docker, and log in again."
            )
        if isinstance(cause, DockerException):
            return SetupError(f"{engine}: {cause}.\nCheck DOCKER_HOST and DOCKER_CERT_PATH.")
        problem = getattr(cause, "strerror", None) or str(cause) or "the connection closed"
        return LabFault(f"cannot reach {engine}: {problem}.\nStart it, or set DOCKER_HOST.")


def _client(timeout: float, version: str) -> docker.DockerClient:
    client = docker.from_env(timeout=max(1, round(timeout)), version=version)
    client.api.trust_env = False  # or REQUESTS_CA_BUNDLE takes the place of the engine's CA
    return client


def _is_abandoned(container: dict[str, Any]) -> bool:
    if (alive := is_alive(container["Labels"][OWNER_LABEL])) is not None:
        return not alive
    # It belongs to another machine or user. If it is running, it may be in use.
    if container["State"] == "created":
        return bool(time.time() - container["Created"] > _STARTING_SECONDS)
    return container["State"] in ("exited", "dead")


def _root_cause(error: BaseException) -> BaseException:
    """Find the system's error. The SDK, requests and urllib3 each wrap it in their own."""
    while (deeper := error.__cause__ or error.__context__) and isinstance(deeper, ENGINE_ERRORS):
        error = deeper
    return error
