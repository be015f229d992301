"""A Bolt client for what no driver lets one do: pipelines, resets at any moment, and wrong bytes."""

import io
import os
import socket
import struct
import subprocess
import time
from contextlib import contextmanager

import psutil

HELLO, GOODBYE, RESET, RUN, BEGIN, COMMIT, ROLLBACK = 0x01, 0x02, 0x0F, 0x10, 0x11, 0x12, 0x13
DISCARD, PULL, LOGON, LOGOFF = 0x2F, 0x3F, 0x6A, 0x6B
RESPONSES = {0x70: "success", 0x71: "record", 0x7E: "ignored", 0x7F: "failure"}
MAGIC = b"\x60\x60\xb0\x17"
ENDLESS = "UNWIND range(1, 1000000) AS a UNWIND range(1, 1000000) AS b RETURN sum(a % b)"
ENDLESS_ROWS = "UNWIND range(1, 1000000) AS a UNWIND range(1, 1000000) AS b RETURN a, b"


class Raw(bytes):
    """Bytes that are sent as they are, in place of a value."""


def pack(value):
    if isinstance(value, Raw):
        return value
    if isinstance(value, int):
        return struct.pack(">Bq", 0xCB, value)
    if isinstance(value, str):
        return struct.pack(">BI", 0xD2, len(text := value.encode())) + text
    return struct.pack(">BI", 0xDA, len(value)) + b"".join(pack(key) + pack(item) for key, item in value.items())


def unpack(source):
    def number(code):
        return struct.unpack(">" + code, source.read(struct.calcsize(">" + code)))[0]

    marker = number("B")
    if marker < 0x80 or marker >= 0xF0:
        return marker if marker < 0x80 else marker - 256
    if 0xC0 <= marker < 0xCC:
        code = {0xC1: "d", 0xC8: "b", 0xC9: "h", 0xCA: "i", 0xCB: "q"}.get(marker)
        return number(code) if code else {0xC0: None, 0xC2: False, 0xC3: True}[marker]
    kind, size = (marker // 16 - 8, marker % 16) if marker < 0xC0 else (marker % 16 // 4, number("BHI"[marker % 4]))
    if kind == 0:
        return source.read(size).decode()
    if kind == 2:
        return {unpack(source): unpack(source) for _ in range(size)}
    return [unpack(source) for _ in range(size)] if kind == 1 else (number("B"), *(unpack(source) for _ in range(size)))


def message(tag, *fields):
    body = bytes([0xB0 + len(fields), tag]) + b"".join(map(pack, fields))
    chunks = (body[start : start + 0xFFFF] for start in range(0, len(body), 0xFFFF))
    return b"".join(struct.pack(">H", len(chunk)) + chunk for chunk in chunks) + b"\0\0"


def query(text, /, **parameters):
    return message(RUN, text, parameters, {}) + message(PULL, {"n": -1})


def connect(url):
    host, port = url.split("://")[1].split(":")
    return socket.create_connection((host, int(port)), timeout=60)


class Client:
    def __init__(self, url, minor=4, log_in=True):
        self.socket = connect(url)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.input = self.socket.makefile("rb")
        self.send(MAGIC + bytes([0, 0, minor, 5]) + bytes(12))
        assert self.input.read(4) == bytes([0, 0, minor, 5])
        if log_in:
            self.ask(HELLO, {})
            self.ask(LOGON, {})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.input.close()
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data)

    def receive(self):
        """The kind of the next message and its field, or ("closed", None)."""
        body = b""
        try:
            while size := int.from_bytes(self.input.read(2), "big"):
                body += self.input.read(size)
        except ConnectionResetError:
            pass
        if not body:
            return "closed", None
        tag, *fields = unpack(io.BytesIO(body))
        return RESPONSES[tag], fields[0] if fields else None

    def rows(self):
        """The records up to a success, and its metadata."""
        rows = []
        while (response := self.receive())[0] == "record":
            rows.append(response[1])
        assert response[0] == "success", response
        return rows, response[1]

    def ask(self, tag, *fields):
        self.send(message(tag, *fields))
        return self.rows()

    def run(self, text, /, **parameters):
        self.send(query(text, **parameters))
        self.rows()
        return self.rows()[0]

    def failure(self):
        """The last part of the next message's code, and its text."""
        kind, metadata = self.receive()
        assert kind == "failure", (kind, metadata)
        return metadata["code"].split(".")[-1], metadata["message"]


@contextmanager
def serving(manifest, *options, **environment):
    """Runs `dfcypher serve` on a free port, and gives its process, with its address as `url`."""
    command = [os.environ["DFCYPHER"], "serve", manifest, "--listen", "127.0.0.1:0", *options]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        try:
            process.url = process.stderr.readline().removeprefix("Listening on ").strip()
            yield process
        finally:
            if process.poll() is None:
                process.kill()


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_idle(process):
    before = sum(process.cpu_times()[:2])
    time.sleep(0.2)
    return sum(process.cpu_times()[:2]) == before
