"""A SOCKS 5 proxy on loopback that leads every name to one `Web`."""

import socket
import socketserver
import threading
from contextlib import suppress


class SocksProxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, web, credentials=None):
        super().__init__(("127.0.0.1", 0), _Conversation)
        self.web, self.credentials = web, credentials
        self.address = f"127.0.0.1:{self.server_address[1]}"
        # The names asked for. A client that sends an address instead is turned away.
        self.names = []
        # By name: the code with which to refuse.
        self.refusals = {}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Conversation(socketserver.StreamRequestHandler):
    def handle(self):
        proxy, read, write = self.server, self.rfile.read, self.wfile.write
        read(read(2)[1])
        write(b"\5\2" if proxy.credentials else b"\5\0")
        if proxy.credentials:
            given = read(read(2)[1]).decode(), read(read(1)[0]).decode()
            write(b"\1\0" if given == proxy.credentials else b"\1\1")
        if read(4) != b"\5\1\0\3":
            return
        name, port = read(read(1)[0]).decode(), int.from_bytes(read(2))
        proxy.names.append(name)
        write(bytes([5, proxy.refusals.get(name, 0), 0, 1]) + bytes(6))
        if name not in proxy.refusals:
            web = proxy.web
            with socket.create_connection((web.address, web.tls_port if port == 443 else web.port)) as onward:
                threading.Thread(target=_copy, args=(self.request, onward), daemon=True).start()
                _copy(onward, self.request)


def _copy(source, sink):
    with suppress(OSError):
        while piece := source.recv(65_536):
            sink.sendall(piece)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
