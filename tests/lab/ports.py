"""Other ways to a serial line that is served on a loopback port."""

import os
import select
import socket
import threading
import tty
from contextlib import contextmanager, suppress
from functools import partial
from types import SimpleNamespace

import serial
import serial.rfc2217


@contextmanager
def as_device(port):
    master, device = os.openpty()
    tty.setraw(device)
    with socket.create_connection(("127.0.0.1", port)) as link, _copying(master, link.fileno()):
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield os.ttyname(device)
    os.close(master)
    os.close(device)


@contextmanager
def as_rfc2217(port):
    """Through pyserial's own server, for one connection. As ser2net may, it confirms no DTR."""

    def send(client, answer):
        if answer[3:5] != serial.rfc2217.SERVER_SET_CONTROL + serial.rfc2217.SET_CONTROL_DTR_ON:
            client.sendall(answer)

    def serve():
        with listener.accept()[0] as client, suppress(OSError):
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            manager = serial.rfc2217.PortManager(line, SimpleNamespace(write=partial(send, client)))
            while ready := select.select([client, line], [], [])[0]:
                if line in ready:
                    client.sendall(b"".join(manager.escape(line.read(4096))))
                elif received := client.recv(4096):
                    line.write(b"".join(manager.filter(received)))
                else:
                    return

    line = serial.serial_for_url(f"socket://127.0.0.1:{port}", timeout=0)
    with line, socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"rfc2217://127.0.0.1:{listener.getsockname()[1]}"


@contextmanager
def _copying(one, other):
    def copy():
        with suppress(OSError):
            while not done.is_set():
                for source in select.select([one, other], [], [], 0.05)[0]:
                    os.write(other if source == one else one, os.read(source, 1024))

    done, thread = threading.Event(), threading.Thread(target=copy, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
