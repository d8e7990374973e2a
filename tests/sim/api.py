"""The checks that the scheduler and operator APIs share."""

import base64

from . import codec
from .codec import JSON, PROTOBUF, Invalid, Message
from .server import Reply, Request


def authenticate(request: Request, credentials: dict[str, str], realm: str) -> str | None:
    """The caller's principal, or None where the master asks for none."""
    if not credentials:
        return None
    for principal, secret in credentials.items():
        if request.headers.get("authorization") == basic(principal, secret):
            return principal
    raise Reply(401, "401 Unauthorized.", {"WWW-Authenticate": f'Basic realm="mesos-master-{realm}"'})


def basic(principal: str, secret: str) -> str:
    return "Basic " + base64.b64encode(f"{principal}:{secret}".encode()).decode()


def read_call(request: Request, kind: str) -> Message:
    if request.method != "POST":
        raise Reply(
            405,
            f"405 Method Not Allowed. Expecting one of {{ 'POST' }}, but received " f"'{request.method}'.",
            {"Allow": "POST"},
        )
    if "content-type" not in request.headers:
        raise Reply(400, "Expecting 'Content-Type' to be present")
    if request.headers["content-type"] not in (JSON, PROTOBUF):
        raise Reply(415, f"Expecting 'Content-Type' of {JSON} or {PROTOBUF}")
    try:
        return codec.decode(kind, request.body, request.headers["content-type"])
    except Invalid as error:
        raise Reply(400, str(error)) from error


def accepted_encoding(request: Request) -> str:
    """JSON wins whenever it is allowed at all."""
    entries = [
        entry.replace(" ", "").partition(";q=") for entry in request.headers.get("accept", "*/*").split(",")
    ]
    weights = {name: float(weight or 1) for name, _, weight in entries}
    for encoding in JSON, PROTOBUF:
        if next((weights[name] for name in (encoding, "application/*", "*/*") if name in weights), 0):
            return encoding
    raise Reply(406, f"Expecting 'Accept' to allow '{PROTOBUF}' or '{JSON}'")
