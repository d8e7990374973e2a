"""The ordinary build's .deb, unpacked outside the checkout, and the commands of the unit and the image."""

import gzip
import json
import re
import shlex
from pathlib import Path

import pytest

import lab.proxy as program
from lab import Cluster, Lab, amounts, run_command
from lab.packaging import BUILD, build_folder_lock, output_of

UNIT = "lib/systemd/system/mesos-policy-proxy.service"


def service_command(root: Path) -> list[str]:
    return shlex.split(re.findall(r"^ExecStart=(.*)", (root / UNIT).read_text(), re.M)[0])


def check_main_job(root: Path, lab: Lab, cluster: Cluster, monkeypatch: pytest.MonkeyPatch) -> None:
    binary, command, *arguments = [re.sub("^/", f"{root}/", word) for word in service_command(root)]
    assert command == "serve"
    monkeypatch.setattr(program, "PROXY_BIN", binary)
    monkeypatch.chdir(root)
    cluster.add_agent("one", "appclass:spark", "cpus(spark):2;mem:1024")
    proxy = lab.new_proxy()
    proxy.arguments[:2] = arguments  # the package's files; flags give the ports and the master
    proxy.start()
    assert proxy.admin("/status.js").status == 200

    # As its comments invite: uncomment the example, and enforce it.
    policy = root / "etc/mesos-policy-proxy/policy.yaml"
    head, example = policy.read_text().split("# rules:")
    policy.write_text(head + "rules:" + re.sub(r"^# |mode: audit", "", example, flags=re.M))
    proxy.await_metric("policy_reloads_total", 1, result="ok")
    lab.framework("Spark job").run("t", "cpus:1;mem:32")
    assert amounts(cluster.task("t")) == {"cpus(spark)": 1, "mem": 32}


def check_units(root: Path) -> None:
    service = (root / UNIT).read_text()
    assert "\nType=notify\n" in service
    # systemd 219 has no groups of system calls, and would allow none from a list of them.
    assert all(calls.startswith("~") for calls in re.findall(r"^SystemCallFilter=(.*)", service, re.M))
    (address,) = re.findall(r"^ListenStream=(.*)", (root / UNIT).with_suffix(".socket").read_text(), re.M)
    assert f'address: "{address}"' in (root / "etc/mesos-policy-proxy/config.yaml").read_text()


def check_manual_page(root: Path) -> None:
    page = gzip.decompress((root / "usr/share/man/man1/mesos-policy-proxy.1.gz").read_bytes()).decode()
    commands = ["serve", "check", "test", "explain", "usage", "run", "hold", "evict", "reserve", "lift"]
    usage = "".join(run_command(name, "--help").stdout for name in commands)
    flag = r"--[a-z][a-z-]*"
    assert set(re.findall(flag, page.replace("\\-", "-"))) == {"--version", *re.findall(flag, usage)}


def check_image_runs_the_same_command(root: Path) -> None:
    lists = re.findall(r"^(?:ENTRYPOINT|CMD) (.*)", (program.ROOT / "deploy/Dockerfile").read_text(), re.M)
    assert [word for text in lists for word in json.loads(text)] == service_command(root)


# One test, because packing is slow and writes into the build folder.
def test_the_package(lab: Lab, cluster: Cluster, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    with build_folder_lock():
        output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path / "packed")
    (package,) = (tmp_path / "packed").glob("*.deb")
    output_of("dpkg-deb", "--raw-extract", package, root := tmp_path / "root")

    assert "libevent" in (root / "DEBIAN/control").read_text()
    in_etc = {f"/{path.relative_to(root)}" for path in (root / "etc").rglob("*") if path.is_file()}
    assert set((root / "DEBIAN/conffiles").read_text().split()) == in_etc
    shared = {path.name for path in (root / "usr/share/mesos-policy-proxy").iterdir()}
    assert shared == {"alerts.yaml", "dashboard.json", "examples", "schemas"}
    output_of("systemd-analyze", "security", "--offline=true", "--threshold=20", root / UNIT)
    check_units(root)
    check_manual_page(root)
    check_image_runs_the_same_command(root)
    check_main_job(root, lab, cluster, monkeypatch)
