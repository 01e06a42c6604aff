import socket
import threading
from contextlib import suppress


class FaultyLink:
    """A TCP relay to a loopback port, which a test can cut, silence or take down.

    It counts the bytes, and passes them through `tamper` if that is set.
    """

    def __init__(self, server_port):
        self._server_port = server_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets = []
        self._silenced = set()
        self.down = False
        self.cut_after = None
        """Cut every connection once, when this many more bytes have passed."""
        self.tamper = None
        self._carried = {"up": 0, "down": 0}
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def url(self):
        return f"socket://127.0.0.1:{self.port}"

    @property
    def carried(self):
        return sum(self._carried.values())

    def cut(self):
        """All at once: nothing passes on one connection after another has ended."""
        ends = list(self._sockets)
        self._silenced.update(ends)
        for end in ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def silence(self):
        """As a pulled cable: the open connections carry nothing more, not even their end."""
        self._silenced.update(self._sockets)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self.cut()
        for end in (self._listener, *self._sockets):
            end.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                if self.down:
                    client.close()
                    continue
                try:
                    server = socket.create_connection(("127.0.0.1", self._server_port))
                except ConnectionError:
                    client.close()
                    continue
                self._sockets += [client, server]
                if self.down:  # since the check above
                    self.cut()
                for ends in ((client, server, "up"), (server, client, "down")):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._relay, args=ends, daemon=True).start()

    def _relay(self, source, sink, way):
        with suppress(OSError):
            while data := source.recv(65536):
                self._carried[way] += len(data)
                if self.tamper:
                    data = self.tamper(data, way)
                if self.cut_after is not None:
                    self.cut_after -= len(data)
                    if self.cut_after < 0:
                        self.cut_after = None
                        self.cut()
                if source not in self._silenced:
                    sink.sendall(data)
        if source not in self._silenced:
            with suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)
