"""What deploy/release makes: one static program, in a tarball, an RPM and a .deb."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import lab.proxy as program
from lab import Lab, amounts, run_command
from lab.packaging import BUILD, build_folder_lock, on_linux_3_10, output_of, script_for

POLICY = "rules: [{name: spark, role: spark, constraints: [appclass == spark]}]"
NOTICES = "share/doc/mesos-policy-proxy/notices"
OPENSSL_FIPS = b"""
openssl_conf = init
[init]
alg_section = algorithms
[algorithms]
default_properties = fips=yes
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory: pytest.TempPathFactory) -> Path:
    cache = BUILD / "CMakeCache.txt"
    if not cache.exists() or "\nMPP_SANITIZE:STRING=\n" not in cache.read_text():
        pytest.skip("needs PROXY_BIN in a build folder without sanitizers")
    base = tmp_path_factory.getbasetemp()
    # One for all of pytest's workers.
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "the release"
    with build_folder_lock():
        if not list(folder.glob("*.deb")):
            output_of("env", f"BUILD_DIR={BUILD}", program.ROOT / "deploy/release", folder)
    return folder


def only(release: Path, pattern: str) -> Path:
    (found,) = release.glob(pattern)
    return found


@pytest.fixture
def root(release: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """Makes the test's folder the program's root: the tarball, with no library, /etc, /dev or /proc."""
    output_of("tar", "-C", tmp_path, "--strip-components=1", "-xf", only(release, "*.tar.gz"))
    # So that the test's paths mean the same inside.
    (inside := tmp_path / tmp_path.relative_to("/")).parent.mkdir(parents=True)
    inside.symlink_to("/")
    as_root = ["--map-root-user"] if os.geteuid() else []
    command = ["unshare", *as_root, f"--root={tmp_path}", "/bin/mesos-policy-proxy"]
    monkeypatch.setattr(program, "PROXY_BIN", script_for(tmp_path / "in-root", *command))
    for variable in "SSL_CERT_FILE", "SSL_CERT_DIR", "TZDIR":
        monkeypatch.delenv(variable, raising=False)
    return tmp_path


def put(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def test_the_program_governs_frameworks_in_an_empty_root_on_linux_3_10(root, lab, cluster, monkeypatch):
    monkeypatch.setattr(program, "PROXY_BIN", on_linux_3_10(root, program.PROXY_BIN))
    cluster.add_agent("one", "appclass:spark", "cpus(spark):2;mem:1024")
    cluster.add_agent("web", "appclass:web")
    proxy = lab.proxy(POLICY)
    assert ".so" not in Path(f"/proc/{proxy.process.pid}/maps").read_text()
    for subscribe, name in (lab.framework, "v1"), (lab.driver, "v0"):
        framework = subscribe(name)
        framework.run(name, "cpus:1;mem:32", refuse=3600)
        assert amounts(cluster.task(name)) == {"cpus(spark)": 1, "mem": 32}
        assert framework.hosts_ever() == {"one"}
    assert proxy.metric("frameworks", rule="spark") == 2
    metrics = proxy.admin("/metrics").text
    subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)
    proxy.reload(POLICY.replace("== spark", "== web"))
    proxy.restart()


@pytest.mark.simulated
@pytest.mark.parametrize("bundle", ["etc/pki/tls/certs/ca-bundle.crt", "etc/ssl/certs/ca-certificates.crt"])
def test_the_release_uses_host_names_and_ca_roots_but_no_plug_in(root: Path, lab: Lab, bundle: str) -> None:
    cluster = lab.start_cluster(tls=lab.authority.issue("master", "DNS:master.test"))
    put(root / "etc/hosts", b"127.0.0.1 master.test\n")
    put(root / "etc/nsswitch.conf", b"hosts: sss myhostname\n")
    put(root / "usr/lib/ssl/openssl.cnf", OPENSSL_FIPS)
    put(root / "policy.yaml", b"version: 1\n")
    check = ["check", "/policy.yaml", "--master", f"https://master.test:{cluster.port}"]
    assert "the certificate is not accepted" in run_command(*check).stderr
    put(root / bundle, lab.authority.certificate.read_bytes())
    assert (result := run_command(*check)).returncode == 0, result.stderr


def test_the_release_reads_utf_16_and_says_when_the_host_lacks_time_zones(root: Path) -> None:
    def check(zone: str) -> tuple[int, str]:
        put(root / "policy.yaml", f"version: 1\ntimezone: {zone}\n".encode("utf-16"))
        result = run_command("check", "/policy.yaml")
        return result.returncode, result.stderr

    assert check("UTC") == (0, "")
    status, error = check("Europe/Berlin")
    assert status == 1 and error.startswith("/policy.yaml:2:") and "install tzdata" in error
    shutil.copytree("/usr/share/zoneinfo/Europe", root / "usr/share/zoneinfo/Europe")
    assert check("Europe/Berlin") == (0, "")


def test_the_tarball_has_the_notices_of_the_libraries(root: Path) -> None:
    notices = {path.stem: path.read_text() for path in (root / NOTICES).glob("*.txt")}
    assert notices.keys() >= {
        "abseil", "boost1.74", "cli11", "fmtlib", "gcc-12", "glibc", "jemalloc", "libevent", "nghttp2",
        "openssl", "prometheus-cpp", "protobuf", "rapidjson", "re2", "spdlog", "yaml-cpp", "zlib",
        "zookeeper",
    }
    cited = set(re.findall(r"/usr/share/common-licenses/([\w.-]*\w)", "".join(notices.values())))
    assert "LGPL-2.1" in cited and cited <= set(os.listdir(root / NOTICES / "common-licenses"))


def test_the_deb_needs_no_library_and_passes_lintian(release: Path, root: Path) -> None:
    deb = only(release, "*.deb")
    assert output_of("dpkg-deb", "--field", deb, "Depends") == "adduser, tzdata\n"
    output_of("dpkg-deb", "--extract", deb, root / "deb")
    output_of("cmp", root / "deb/usr/bin/mesos-policy-proxy", root / "bin/mesos-policy-proxy")
    output_of("diff", "-r", root / "deb/usr" / NOTICES, root / NOTICES)
    # The project has not chosen a licence.
    errors = re.findall(r"^E: \S+ (.*)", output_of("lintian", "--fail-on", "none", deb), re.M)
    assert errors == ["no-copyright-file"]


def test_the_rpm_has_the_same_program_and_suits_rhel_7(release: Path, root: Path) -> None:
    def query(fields: str) -> list[str]:
        rpm = only(release, "*.rpm")
        return output_of("rpm", "--dbpath", root / "db", "-qp", "--qf", fields, rpm).splitlines()

    assert set(query("[%{REQUIRENAME}\n]")) == {
        "/bin/sh", "ca-certificates", "coreutils", "shadow-utils", "tzdata",
        "rpmlib(CompressedFileNames)", "rpmlib(FileDigests)", "rpmlib(PayloadFilesHavePrefix)",
    }
    flags = dict(line.split(" ") for line in query("[%{FILENAMES} %{FILEFLAGS:fflags}\n]"))
    assert [path for path in flags if "mesos-policy-proxy" not in path] == []
    kept_at_upgrades = {path for path in flags if flags[path] == "cn"}
    assert kept_at_upgrades == {"/etc/mesos-policy-proxy/config.yaml", "/etc/mesos-policy-proxy/policy.yaml"}
    assert flags.keys() >= {"/usr/lib/systemd/system/mesos-policy-proxy.service", f"/usr/{NOTICES}/glibc.txt"}
    digest = output_of("sha256sum", root / "bin/mesos-policy-proxy").split()[0]
    assert f"/usr/bin/mesos-policy-proxy {digest}" in query("[%{FILENAMES} %{FILEDIGESTS}\n]")
