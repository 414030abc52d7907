"""A relay to a port on loopback, which can fall silent."""

import socket
import threading
from contextlib import suppress


class Relay:
    def __init__(self, to):
        self.to, self.is_held = to, False
        self.sockets = [socket.create_server(("127.0.0.1", 0))]
        self.port = self.sockets[0].getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while True:
                ends = self.sockets[0].accept()[0], socket.create_connection(("127.0.0.1", self.to))
                self.sockets += ends
                for pair in (ends, ends[::-1]):
                    pair[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self.pass_on, args=pair, daemon=True).start()

    def pass_on(self, origin, destination):
        with suppress(OSError):
            while data := origin.recv(1 << 16):
                if not self.is_held:
                    destination.sendall(data)
            destination.shutdown(socket.SHUT_RDWR)

    def hold(self):
        """From now on, nothing gets through."""
        self.is_held = True

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for each in self.sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()
