"""A TCP relay between two services, which can stall."""

import socket
import threading
import time
from contextlib import suppress


class Link:
    def __init__(self, port: int) -> None:
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self.listener.getsockname()[1]
        self.requests, self.answers = threading.Event(), threading.Event()
        self.requests.set()
        self.answers.set()
        self.open: set[socket.socket] = set()
        threading.Thread(target=self.accept, args=(port,), daemon=True).start()

    def accept(self, port: int) -> None:
        while True:
            caller = self.listener.accept()[0]
            threading.Thread(target=self.join, args=(caller, port), daemon=True).start()

    def join(self, caller: socket.socket, port: int) -> None:
        with (
            suppress(OSError),
            caller,
            socket.create_connection(("127.0.0.1", port)) as callee,
        ):
            for end in (caller, callee):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.open |= {caller, callee}
            back = threading.Thread(
                target=pump, args=(callee, caller, self.answers), daemon=True
            )
            back.start()
            pump(caller, callee, self.requests)
            back.join()
            self.open -= {caller, callee}

    def stall(self, only_answers: bool) -> None:
        """With `only_answers`, calls take effect and their callers cannot know."""
        self.answers.clear()
        if not only_answers:
            self.requests.clear()

    def resume(self, after: float, cut: bool) -> None:
        """What was held back arrives late or, with `cut`, never."""
        time.sleep(after)
        for end in self.open.copy() if cut else ():
            hang_up(end)
        self.requests.set()
        self.answers.set()


def pump(source: socket.socket, sink: socket.socket, flowing: threading.Event) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            flowing.wait()
            sink.sendall(data)
    flowing.wait()
    hang_up(sink)


def hang_up(end: socket.socket) -> None:
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
