"""HTTP/2 frames, for tests that must send what no client library would."""

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"  # with empty SETTINGS


def frame(kind: int, flags: int, stream: int, payload: bytes = b"") -> bytes:
    return len(payload).to_bytes(3, "big") + bytes([kind, flags]) + stream.to_bytes(4, "big") + payload


def post(stream: int, path: str, headers: dict[str, str]) -> bytes:
    """The HEADERS frame of a request whose body is yet to come."""
    fields = {":method": "POST", ":scheme": "http", ":path": path, ":authority": "proxy"} | headers
    block = b"".join(b"\0%c%b%c%b" % (len(k), k.encode(), len(v), v.encode()) for k, v in fields.items())
    return frame(1, 4, stream, block)
