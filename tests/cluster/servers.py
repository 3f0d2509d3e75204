"""servers.py PORT: healthy and unhealthy servers for the probe table. HTTP is at PORT, and gRPC at the next one."""

import socket
import sys
import threading
import time
from collections.abc import Callable

PORT = int(sys.argv[1])
ANSWERS = {
    "/garbage": "\x00\x01 not HTTP\r\n\r\n",
    "/closes": "",
    "/hints": "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n",
    "/short": "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nok",
}
ENDLESS = {"/endless-body": "HTTP/1.1 200 OK\r\n\r\n", "/endless-headers": "HTTP/1.1 200 OK\r\n"}


def http(client: socket.socket) -> None:
    """The header `Want` names the only target that is healthy, and `To` where `/redirect` leads."""
    lines = client.recv(65536).decode("latin-1").split("\r\n")
    target = lines[0].split(" ", 1)[-1].rsplit(" ", 1)[0]
    headers = dict(line.split(": ", 1) for line in lines[1:] if ": " in line)
    if target == "/silent":
        time.sleep(5)
    elif target in ENDLESS:
        client.sendall(ENDLESS[target].encode())
        while True:
            client.sendall(b"A: b\r\n" * 100)
            time.sleep(0.01)
    elif target in ANSWERS:
        client.sendall(ANSWERS[target].encode())
    else:
        status = target[1:] if target[1:].isdigit() else "200" if target == headers.get("Want") else "404"
        if target == "/redirect":
            status = f"302 Found\r\nLocation: {headers['To']}\r\nA:"
        client.sendall(f"HTTP/1.1 {status} X\r\nContent-Length: 0\r\nConnection: close\r\n\r\n".encode())


def frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return len(payload).to_bytes(3, "big") + bytes([kind, flags]) + stream.to_bytes(4, "big") + payload


def header(name: bytes, value: bytes) -> bytes:
    return bytes([0, len(name)]) + name + bytes([len(value)]) + value


def grpc(client: socket.socket) -> None:
    """Only the service `up` is serving, and `down` is not. Any other gets no answer."""
    client.sendall(frame(4, 0, 0, b""))
    received = b""
    # The client's answer to the settings may come in the same read, after its request.
    while b"\x02up" not in received and b"\x04down" not in received:
        received += (more := client.recv(65536))
        if not more:
            return
    status = 1 if b"\x02up" in received else 2
    client.sendall(
        frame(4, 1, 0, b"")
        + frame(1, 4, 1, header(b":status", b"200") + header(b"content-type", b"application/grpc"))
        + frame(0, 0, 1, bytes([0, 0, 0, 0, 2, 8, status]))
        + frame(1, 5, 1, header(b"grpc-status", b"0"))
    )
    while client.recv(65536):
        pass


def serve(port: int, answer: Callable[[socket.socket], None]) -> None:
    def one(client: socket.socket) -> None:
        with client:
            try:
                answer(client)
            except OSError:
                pass

    server = socket.create_server(("0.0.0.0", port))
    while True:
        threading.Thread(target=one, args=(server.accept()[0],), daemon=True).start()


threading.Thread(target=serve, args=(PORT, http), daemon=True).start()
threading.Thread(target=serve, args=(PORT + 1, grpc), daemon=True).start()
sys.stdin.read()
