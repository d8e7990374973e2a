"""A certificate authority for one test."""

import ssl
import subprocess
from pathlib import Path
from typing import NamedTuple


class Identity(NamedTuple):
    certificate: Path
    key: Path


class Authority:
    def __init__(self, folder: Path, name: str = "ca") -> None:
        self.folder = folder / name
        self.folder.mkdir()
        self._own = self._make("authority")
        self.certificate = self._own.certificate

    def _make(self, name: str, *arguments: object) -> Identity:
        made = Identity(self.folder / f"{name}.pem", self.folder / f"{name}.key")
        subprocess.run(
            [
                "openssl",
                "req",
                "-x509",
                "-newkey",
                "ec",
                "-pkeyopt",
                "ec_paramgen_curve:P-256",
                "-nodes",
                "-days",
                "2",
                "-subj",
                f"/CN={name}",
                "-out",
                made.certificate,
                "-keyout",
                made.key,
                *map(str, arguments),
            ],
            check=True,
            capture_output=True,
        )
        return made

    def issue(self, name: str, alternatives: str = "IP:127.0.0.1,DNS:localhost") -> Identity:
        """For a server or a client; `name` is the common name."""
        return self._make(
            name,
            "-CA",
            self.certificate,
            "-CAkey",
            self._own.key,
            "-addext",
            "basicConstraints=critical,CA:FALSE",
            "-addext",
            f"subjectAltName={alternatives}",
        )

    def client(self, identity: Identity | None = None) -> ssl.SSLContext:
        """Trusts this authority, and presents `identity`."""
        context = ssl.create_default_context(cafile=self.certificate)
        if identity:
            context.load_cert_chain(*identity)
        return context

    def server(self, identity: Identity) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*identity)
        return context
