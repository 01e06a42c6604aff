"""The caller's side of a call. A stand-in imports this file alone, and without `site`.

Its start is half of a call's cost, so it uses only modules that are built into Python. Even `os`,
`socket` and `typing` take too long to import.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import posix
import sys

FAILED = 125
FAILURES = "ctrun-failures.log"
UNFINISHED = ".ctrun-unfinished-"
"""The start of the name of a file that lasts as long as one call."""
ACCEPTED = b"+"
Reply = tuple[int, bytes, bytes, str | None]
"""The exit status, stdout, stderr, and what went wrong if ctrun or the lab failed."""
_STARTS = 3
_PRIVATE_FOLDER = 0o040700


class Lock:
    """Held while a server starts, and while one ends, until its board is free."""

    def __init__(self, place: str) -> None:
        self._descriptor = posix.open(place.rpartition("/")[0], posix.O_RDONLY)

    def __enter__(self) -> None:
        import fcntl

        fcntl.flock(self._descriptor, fcntl.LOCK_EX)

    def __exit__(self, *_: object) -> None:
        posix.close(self._descriptor)


def main(
    name: str, config: str, target: str, log: str, idle: float, verbose: int, **call: object
) -> None:
    """Run the program through the server `name`, and exit as it did."""
    if _signal.getsignal(_signal.SIGINT) is _signal.default_int_handler:
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    marker = _mark_as_unfinished(log)
    try:
        message = {"request": describe(sys.argv[1:], **call), "idle": idle}
        place = place_of(name)
        reply = ask(place, message)
        for _ in range(_STARTS):
            reply = reply or ask(place, message, [config, target, str(verbose)])
        reply = reply or failure(f"the server of the stand-ins does not start. See {place}.log.")
    except OSError as error:
        subject = error.filename or "the current folder, or the link to the server"
        reply = failure(f"{subject}: {error.strerror}.")
    try:  # noqa: SIM105 (contextlib takes too long to import)
        posix.unlink(marker)
    except OSError:  # `shim --stop` has listed it already
        pass
    code, problem = finish(reply)
    if problem:
        note_failure(log, sys.argv, problem)
    posix._exit(code)


def _mark_as_unfinished(log: str) -> str:
    """Leave a file that tells `shim --stop` of this call, if the stand-in is killed."""
    marker = f"{log.removesuffix(FAILURES)}{UNFINISHED}{posix.urandom(8).hex()}"
    try:
        with open(marker, "xb") as file:
            file.write("\0".join(sys.argv).encode(errors="backslashreplace"))
    except OSError:  # stand-ins also work in a folder that is read-only
        pass
    return marker


def failure(problem: str) -> Reply:
    return FAILED, b"", b"", problem


def describe(arguments: list[str], **call: object) -> dict[str, object]:
    """Return the fields of a `Request`."""
    while (spare := posix.open("/dev/null", posix.O_RDWR)) <= 2:
        pass  # it fills in for a stream that is closed
    posix.close(spare)
    posix.umask(umask := posix.umask(0o077))
    return call | {
        "arguments": arguments,
        "folder": posix.getcwd(),
        "umask": umask,
        "merges_streams": posix.fstat(1)[1:3] == posix.fstat(2)[1:3],
        "environment": posix.environ,
    }


def place_of(name: str) -> str:
    """Return a server's path, less the extension. No variable moves it, so all calls agree."""
    return f"/tmp/ctrun-shims-{posix.geteuid()}/{name}"


def ask(place: str, message: object, server: list[str] | None = None) -> Reply | None:
    """Return None if no server took the message. With `server`, start one if there is none."""
    link = _socket.socket(_socket.AF_UNIX)
    try:
        try:
            if server:
                _start_server(place, link, server)
            else:
                _connect(place, link)
            _check_user(link, place)
            data = marshal.dumps(message)  # type: ignore[arg-type]
            stdin = [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, bytes(4))]
            link.sendmsg([len(data).to_bytes(8, "big")], stdin)
            link.sendall(data)
            if link.recv(1) != ACCEPTED:
                return None
        except (FileNotFoundError, ConnectionError):
            return None
        try:
            reply: Reply = marshal.loads(receive(link, int.from_bytes(receive(link, 8), "big")))
        except (EOFError, ConnectionError):
            return failure(f"the server ended during the call. See {place}.log.")
        return reply
    finally:
        link.close()


def receive(link: _socket.socket, size: int) -> bytearray:
    rest = memoryview(data := bytearray(size))
    while rest:
        if not (count := link.recv_into(rest)):
            raise EOFError
        rest = rest[count:]
    return data


def is_this_user(link: _socket.socket) -> bool:
    credentials = link.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)
    return int.from_bytes(credentials[4:8], sys.byteorder) == posix.geteuid()


def finish(reply: Reply) -> tuple[int, str | None]:
    """Print a reply. Return the exit status, and what went wrong if ctrun or the lab failed."""
    code, stdout, stderr, problem = reply
    _signal.signal(_signal.SIGPIPE, _signal.SIG_IGN if problem else _signal.SIG_DFL)
    try:
        _write(1, stdout)
        _write(2, stderr)
    except OSError as error:
        code, problem = FAILED, f"cannot pass on what the program printed: {error.strerror}."
    if problem:
        try:
            _write(2, f"ctrun: {problem}\n".encode(errors="backslashreplace"))
        except OSError:
            return code, problem
    return code, problem


def _write(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[posix.write(descriptor, rest) :]
        except BlockingIOError:
            import select

            select.select([], [descriptor], [])


def note_failure(log: str, command: list[str], problem: str) -> None:
    """Many scripts hide stderr and ignore the status. An old output could then pass as new."""
    try:
        with open(log, "a", errors="backslashreplace") as file:
            print(failure_line(command, problem), file=file)
    except OSError as error:
        print(f"ctrun: {log}: {error.strerror}.", file=sys.stderr, flush=True)


def failure_line(command: list[str], problem: str, when: float | None = None) -> str:
    import shlex
    import time

    line = f"{time.strftime('%F %T', time.localtime(when))} {shlex.join(command)}: {problem}"
    return " ".join(line.splitlines())


def _connect(place: str, link: _socket.socket) -> None:
    _check_private(place)
    link.connect(f"{place}.socket")


def _check_private(place: str) -> None:
    status = posix.lstat(folder := place.rpartition("/")[0])
    if (status.st_uid, status.st_mode & ~0o7000) != (posix.geteuid(), _PRIVATE_FOLDER):
        raise PermissionError(1, "it must be a folder of yours with the mode 700", folder)


def _check_user(link: _socket.socket, place: str) -> None:
    if not is_this_user(link):
        raise PermissionError(1, "another user listens there", f"{place}.socket")


def _start_server(place: str, link: _socket.socket, arguments: list[str]) -> None:
    """Connect, and start the server first if need be. It gets a socket that listens already."""
    import socket
    import subprocess
    from contextlib import suppress
    from pathlib import Path

    Path(place).parent.mkdir(0o700, exist_ok=True)
    _check_private(place)
    with Lock(place):
        with suppress(FileNotFoundError, ConnectionRefusedError):
            return _connect(place, link)
        Path(f"{place}.socket").unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX) as listener, open(f"{place}.log", "w") as log:
            listener.bind(f"{place}.socket")
            listener.listen(socket.SOMAXCONN)
            _connect(place, link)
            # It must hold none of the caller's pipes, or CTest would wait for it.
            subprocess.run(
                [sys.executable, "-P", "-m", "ctrun.runner.exec.server", place, *arguments],
                stdin=listener.fileno(),
                stdout=log,
                stderr=log,
                cwd="/",
                start_new_session=True,
            )
    return None
