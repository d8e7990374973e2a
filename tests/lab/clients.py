"""Frameworks built on other people's Mesos libraries."""

import os
import subprocess
from pathlib import Path

CLIENTS = Path(__file__).parents[1] / "clients"


def build_go(source: Path, folder: Path) -> Path:
    """Builds the program in `source` against Debian's mesos-go; Go's cache makes later builds quick."""
    program = folder / source.name
    subprocess.run(
        ["go", "build", "-o", program, "."],
        cwd=source,
        check=True,
        env=os.environ | {"GO111MODULE": "off", "GOPATH": "/usr/share/gocode", "CGO_ENABLED": "0"},
    )
    return program
