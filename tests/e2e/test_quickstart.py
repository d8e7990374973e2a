import subprocess
import sys

from lab import PATIENCE
from lab.proxy import ROOT


def test_the_demonstration_shows_each_rewrite_side_by_side() -> None:
    shown = subprocess.run(
        [sys.executable, "-m", "lab.demo", ROOT / "deploy/quickstart.yaml"],
        cwd=ROOT / "tests",
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        timeout=PATIENCE,
    )
    assert [" ".join(line.split()) for line in shown.stdout.splitlines()[-6:]] == [
        "Role * spark",
        "Agents spark-1 spark-1 web-1",
        "Offer cpus:8 mem:4096 cpus:6 cpus(spark):2 mem:4096",
        "Task cpus:3 mem:512 cpus:1 cpus(spark):2 mem:512",
        "Container DOCKER example/spark:3.5 MESOS example/spark:3.5",
        "State TASK_RUNNING TASK_RUNNING",
    ]
