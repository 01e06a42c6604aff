"""Using a Docker engine: connecting, explaining errors, and removing dead runs' containers."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Self

import docker
import urllib3
from docker.constants import MINIMUM_DOCKER_API_VERSION
from docker.errors import APIError, DockerException, ImageNotFound

from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.kinds.docker.endpoint import find_endpoint
from ctrun.targets.kinds.docker.over_ssh import SshAdapter
from ctrun.targets.lifecycle.owner import is_alive

OWNER_LABEL = "ctrun.owner"
ENGINE_ERRORS = (OSError, EOFError, DockerException, urllib3.exceptions.HTTPError)
_STARTING_SECONDS = 600


class DockerEngine:
    def __init__(self, timeout: float) -> None:
        self._endpoint = find_endpoint()
        self.address = self._endpoint.host
        self._ssh = SshAdapter(self.address, timeout) if self.address.startswith("ssh:") else None
        with ExitStack() as on_error, self.explaining():
            asking = on_error.enter_context(self._client(timeout, MINIMUM_DOCKER_API_VERSION))
            about = asking.version(api_version=False)
            self.api = self._client(timeout, about["ApiVersion"])
            if self._ssh:  # both clients share its login
                on_error.pop_all()
        self.is_podman = any("Podman" in part["Name"] for part in about.get("Components") or ())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.api.close()

    @property
    def is_local(self) -> bool:
        return self.address.startswith(("unix:", "http+unix:"))

    def find_image(self, name: str) -> dict[str, Any] | None:
        with self.explaining():
            try:
                return dict(self.api.inspect_image(name))  # type: ignore[no-untyped-call]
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

    def _client(self, timeout: float, version: str) -> docker.APIClient:
        # To the SDK, the socket to `ssh` is a Unix socket. The adapter ignores this path.
        host = "unix:///dev/null" if self._ssh else self.address
        api = docker.APIClient(host, version, max(1, round(timeout)), self._endpoint.tls() or False)
        if self._ssh:
            api.mount("http+docker://", self._ssh)
        api.trust_env = False  # or REQUESTS_CA_BUNDLE takes the place of the engine's CA
        return api

    def _explain(self, cause: BaseException) -> SetupError | LabFault:
        engine = f"the Docker engine at {self.address}"
        if self._ssh and (refusal := self._ssh.explain(engine)):
            return refusal
        setting = self._endpoint.setting
        if isinstance(cause, PermissionError):
            return SetupError(
                f"you have no permission to use {engine}.\n"
                "Join the group that owns its socket, usually docker, and log in again."
            )
        if isinstance(cause, DockerException):
            return SetupError(f"{engine}: {cause}.\nCheck {setting}, and any certificates.")
        problem = getattr(cause, "strerror", None) or str(cause) or "the connection closed"
        return LabFault(f"cannot reach {engine}: {problem}.\nStart it, or check {setting}.")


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
