"""Real Marathon on a real master, where MARATHON_HOME and MESOS_NATIVE_JAVA_LIBRARY are set."""

import os
import tempfile
from pathlib import Path

import pytest

from e2e.test_baseline import BASELINE
from e2e.test_zookeeper import await_active
from lab import Cluster, Lab, amounts, fetch, run_command
from lab.balancer import start_balancer
from lab.cluster import master_version
from lab.jvm import ended, host_of, in_time, running
from lab.marathon import Marathon, app, needs_marathon, pod, resident
from lab.steps import cpus, explain, grab
from sim.state import Options

pytestmark = [pytest.mark.real, needs_marathon]

RULE = """
rules:
  - name: marathon
    match: {principal: marathon}
    role: {services: production}
    constraints: [env == prod]
    limits: {per_framework: {cpus: 3}}
"""


@pytest.fixture
def tmp_path():
    """Unlike pytest's own, one in which a task that is not root can reach its sandbox."""
    with tempfile.TemporaryDirectory(prefix="marathon-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture
def cluster(lab: Lab, request) -> Cluster:
    outages = getattr(request, "param", "") == "outages"
    cluster = lab.start_cluster(outages=outages, switch_user=os.geteuid() == 0, allocation_interval=0.5)
    cluster.add_agent("dev", "env:dev")
    cluster.add_agent("prod", "env:prod")
    return cluster


@pytest.fixture
def new_marathon(lab, zookeeper, path):
    def make(*flags: str, role: str = "services") -> Marathon:
        return Marathon(lab, f"zk://127.0.0.1:{zookeeper.port}{path}-marathon", "--mesos_role", role, *flags)

    return make


def roles_of(task) -> set[str]:
    return {resource["allocation_info"]["role"] for resource in task["resources"]}


def starts_on_the_volume(lab: Lab) -> list[str]:
    """The resident app's tasks, as they wrote themselves down. There must be no second volume."""
    volumes = list(lab.folder.glob("agent-*/volumes/roles/*/*"))
    assert len(volumes) == 1, volumes
    return (volumes[0] / "starts").read_text().split() if (volumes[0] / "starts").exists() else []


class Services:
    """An app, a pod and a resident app, and the proof that an outage did them no harm."""

    def __init__(self, lab: Lab, marathon: Marathon) -> None:
        self.lab, self.cluster = lab, lab.cluster
        marathon.deploy(app("/web", 2), pod("/pair"), resident("/db"))
        self.ids = self.running_ids()
        assert len(self.ids) == 5
        self.starts = sorted(marathon.task_ids("/db"))
        in_time("the first write to the volume", lambda: starts_on_the_volume(lab) == self.starts)

    def running_ids(self) -> set[str]:
        return {task["task_id"]["value"] for task in running(self.cluster)}

    def assert_unharmed(self, marathon: Marathon) -> None:
        """Marathon restarts the resident task on its volume when asked, and has restarted no other."""
        in_time("the tasks at the master", lambda: self.running_ids() == self.ids)
        [old] = marathon.task_ids("/db")
        marathon.api("DELETE", "/v2/apps/db/tasks")
        [new] = in_time("the resident task's restart", lambda: marathon.task_ids("/db") - {old})
        self.starts.append(new)
        in_time("a write to the same volume", lambda: starts_on_the_volume(self.lab) == self.starts)
        self.ids = self.ids - {old} | {new}
        assert self.running_ids() == self.ids
        assert marathon.task_ids("/web") == {name for name in self.ids if name.startswith("web.")}
        assert ended(self.cluster) <= set(self.starts)


def test_an_app_a_pod_and_a_resident_task_run_under_a_rule_and_the_baseline(lab, cluster, new_marathon):
    proxy = lab.proxy(BASELINE + RULE)
    marathon = new_marathon("--mesos_user", "nobody").start(proxy.address)
    services = Services(lab, marathon)
    assert cluster.roles("marathon") == ["production"]
    for task in running(cluster):
        assert (host_of(cluster, task), roles_of(task)) == ("prod", {"production"})
    [database] = running(cluster, "db.")
    assert amounts(database).items() >= {"cpus(production)": 0.5, "disk(production)": 16}.items()
    services.assert_unharmed(marathon)
    users = [file.read_text() for file in lab.folder.glob("agent-*/slaves/**/containers/*/user")]
    assert users == 2 * ["nobody\n"] or os.geteuid() != 0
    assert not any(proxy.series("refusals_total", rule="baseline"))

    # What Marathon's web page reads to find a task's sandbox.
    info = marathon.api("GET", "/v2/info")["marathon_config"]
    assert info["mesos_leader_ui_url"] == f"http://{proxy.address}/"
    assert database["agent_id"]["value"] in fetch(proxy.port, "/master/state?jsonp=f").text

    marathon.api("DELETE", "/v2/apps/db")
    whole = {"cpus", "mem", "disk", "ports"}
    in_time("the volume's end", lambda: set(amounts(cluster.agent("prod")["total_resources"])) == whole)
    assert "production" not in marathon.log()


def test_under_the_baseline_a_root_marathons_tasks_run_as_nobody_or_are_refused(lab, cluster, new_marathon):
    proxy = lab.proxy(BASELINE + RULE)
    marathon = new_marathon("--mesos_user", "root").start(proxy.address)
    marathon.deploy(app("/web", cmd="id -un > user && sleep 1000"), resident("/db"))
    in_time("a write to the volume", lambda: starts_on_the_volume(lab))
    [user] = in_time("the app's file", lambda: list(lab.folder.glob("agent-*/slaves/**/runs/*-*/user")))
    assert user.read_text() == "nobody\n" or os.geteuid() != 0

    host_path = {"containerPath": "host", "hostPath": "/etc", "mode": "RO"}
    marathon.submit(app("/nosy", container={"type": "MESOS", "volumes": [host_path]}))
    failure = marathon.await_failure("/nosy")
    assert failure["state"] == "TASK_FAILED" and "/etc" in failure["message"]
    assert "https://wiki.example/mesos" in failure["message"]

    marathon.submit(pod("/pair"))
    marathon.await_page("the pod's refusal", "/v2/pods/pair::status", lambda page: page["terminationHistory"])
    assert "--mesos_user=nobody" in marathon.log()
    assert {name.partition(".")[0] for name in cluster.tasks()} == {"web", "db"}


def test_two_teams_roles_get_two_rules(lab, cluster, new_marathon):
    proxy = lab.proxy("""
        rules:
          - {name: shop, match: {role: shop}, role: prod-shop, constraints: [env == prod]}
          - {name: labs, match: {role: labs}, constraints: [env == dev], limits: {per_role: {cpus: 1}}}
        """)
    marathon = new_marathon(role="shop").start(proxy.address)
    marathon.submit(app("/labs/trial", 3, role="labs"))
    marathon.submit(app("/shop/web", 3, role="shop"))
    in_time("the shop's tasks", lambda: len(marathon.task_ids("/shop/web")) == 3)
    assert [(host_of(cluster, t), roles_of(t)) for t in running(cluster, "shop")] == 3 * [
        ("prod", {"prod-shop"})
    ]
    if Options(version=master_version()).is_before(1, 9):
        # Marathon adds a role by UPDATE_FRAMEWORK, which this master would drop without the proxy too.
        assert cluster.roles("marathon") == ["prod-shop"] and not running(cluster, "labs")
        return
    in_time("the labs' tasks", lambda: len(marathon.task_ids("/labs/trial")) == 2)
    proxy.await_metric("limited_frameworks", 1, rule="labs")
    assert [(host_of(cluster, t), roles_of(t)) for t in running(cluster, "labs")] == 2 * [("dev", {"labs"})]
    assert cluster.roles("marathon") == ["labs", "prod-shop"]


def test_scaling_and_rolling_deployments_at_the_limit(lab, cluster, new_marathon):
    proxy = lab.proxy(RULE)
    marathon = new_marathon().start(proxy.address)

    def versions() -> list[str]:
        tasks = running(cluster)
        assert cpus(tasks) <= limit
        return [label["value"] for task in tasks for label in task["labels"]["labels"]]

    def web(version: str, instances: int = 3, **fields):
        return app("/web", instances, cpus=1, labels={"version": version}, **fields)

    def await_limit() -> None:
        proxy.await_metric("limited_frameworks", 1, rule="marathon")
        in_time("explain to name the limit", lambda: "per_framework" in explain(proxy, "marathon"))

    limit = 3
    marathon.deploy(web("a", 1))
    marathon.submit(web("a", 5))
    in_time("three tasks", lambda: versions() == 3 * ["a"])
    await_limit()
    assert not ended(cluster)
    marathon.deploy(web("a"))
    in_time("three tasks", lambda: len(marathon.task_ids("/web")) == len(versions()) == 3)

    # This strategy stops a task first, so it needs no room.
    marathon.submit(web("b", upgradeStrategy={"minimumHealthCapacity": 0.5, "maximumOverCapacity": 0}))
    in_time("the new version", lambda: versions() == 3 * ["b"])
    marathon.await_deployments()

    # Marathon's default starts a task first, so it waits until there is room for one.
    marathon.submit(web("c", upgradeStrategy={"minimumHealthCapacity": 1, "maximumOverCapacity": 1}))
    marathon.await_page("it wants offers", "/v2/queue", lambda page: page["queue"])
    await_limit()
    assert versions() == 3 * ["b"]
    limit = 4
    proxy.reload(RULE.replace("cpus: 3", "cpus: 4"))
    in_time("the new version", lambda: versions() == 3 * ["c"])
    marathon.await_deployments()
    assert not any(proxy.series("refusals_total", rule="marathon"))


def test_marathon_restarts_what_max_run_time_ended_and_keeps_the_volume(lab, cluster, new_marathon):
    proxy = lab.proxy(RULE)
    marathon = new_marathon().start(proxy.address)
    services = Services(lab, marathon)
    proxy.reload(RULE + "guards: [{name: brief, tasks: {max_run_time: 30s}}]")
    in_time("the end of every task", lambda: services.ids <= ended(cluster))
    proxy.reload(RULE)
    assert proxy.metric("tasks_ended_total", rule="brief", reason="max_run_time") >= 4
    assert "TASK_KILLED (Ended by guard 'brief'" in marathon.log()

    in_time("five new tasks", lambda: len(services.running_ids()) == 5)
    [database] = running(cluster, "db.")
    name = database["task_id"]["value"]
    in_time("a write to the same volume", lambda: name in starts_on_the_volume(lab))
    assert starts_on_the_volume(lab)[0] == services.starts[0] != name
    in_time("only the new pod's executor", lambda: len(cluster.executors()) == 1)


def test_marathon_restarts_what_reclaim_ended_and_its_resident_task_is_spared(lab, cluster, new_marathon):
    proxy = lab.proxy("""
        rules:
          - name: shared
            constraints: [env == prod]
            limits: {total: {cpus: 3}, reclaim: {among: framework, after: 2s}}
        """)
    marathon = new_marathon().start(proxy.address)
    marathon.deploy(app("/web", 5))
    marathon.deploy(resident("/db"))  # the youngest, which would go first but for its volume
    web, database = marathon.task_ids("/web"), marathon.task_ids("/db")

    newcomer = lab.framework("newcomer")
    grab(cluster, [newcomer], 1.5)
    in_time("Marathon to miss three tasks", lambda: len(marathon.task_ids("/web")) == 2)
    marathon.await_page("it wants offers", "/v2/queue", lambda page: page["queue"])
    lab.settle()
    assert len(ended(cluster)) == 3 and ended(cluster) < web and cpus(running(cluster)) == 3

    newcomer.send("TEARDOWN")
    in_time("five tasks again", lambda: len(marathon.task_ids("/web")) == 5)
    assert proxy.metric("tasks_ended_total", rule="shared", reason="reclaim") == 3
    assert marathon.task_ids("/db") == database == set(starts_on_the_volume(lab))


@pytest.mark.parametrize("cluster", ["outages"], indirect=True)
def test_marathon_notices_neither_a_crash_of_the_proxy_nor_a_master_failover(lab, cluster, new_marathon):
    proxy = lab.proxy(RULE)
    marathon = new_marathon().start(proxy.address)
    services = Services(lab, marathon)
    for outage in (lambda: proxy.restart(kill=True), cluster.fail_over, proxy.restart):
        outage()
        proxy.await_metric("frameworks", 1, rule="marathon")
        services.assert_unharmed(marathon)
    assert marathon.log().count("Registered as") == 1


def test_a_standby_marathon_takes_over(lab, cluster, new_marathon):
    proxy = lab.proxy(RULE)
    first = new_marathon().start(proxy.address)
    services = Services(lab, first)
    second = new_marathon().start(proxy.address)
    first.kill()
    second.await_lead()
    services.assert_unharmed(second)
    assert len(cluster.frameworks()) == 1


def start_pair(lab: Lab, zookeeper, path: str, more: str = ""):
    """An active proxy and its standby."""
    config = f"high_availability: {{zookeeper: 'zk://127.0.0.1:{zookeeper.port}{path}'}}\n{more}"
    active, standby = lab.proxy(RULE, config), lab.new_proxy(RULE, config).start("/health")
    in_time("the standby's znode", lambda: len(zookeeper.members(path)) == 2)
    return active, standby


def test_with_the_proxies_zookeeper_address_a_handover_ends_marathons_leader(
    lab, cluster, new_marathon, zookeeper, path
):
    group = f"zk://127.0.0.1:{zookeeper.port}{path}"
    active, standby = start_pair(lab, zookeeper, path)
    marathon = new_marathon().start(group)
    services = Services(lab, marathon)
    active.stop()
    await_active(standby)
    in_time("Marathon's exit", lambda: not marathon.alive)
    marathon.start(group)
    services.assert_unharmed(marathon)


def test_with_one_address_for_both_proxies_marathon_notices_no_handover(
    lab, cluster, new_marathon, zookeeper, path
):
    address = f"127.0.0.9:{lab.free_port()}"
    config = (
        f"listeners: [{{name: default, address: '127.0.0.1:$port', advertise: '{address}'}}]\n"
        "drivers: {dial_back: [127.0.0.1/32]}"
    )
    first, second = start_pair(lab, zookeeper, path, config)
    start_balancer(lab, address, first, second)
    marathon = new_marathon().start(address)
    services = Services(lab, marathon)
    for leave, old, new in ((first.stop, first, second), (second.kill, second, first)):
        leave()
        await_active(new)
        new.await_metric("frameworks", 1, rule="marathon")
        services.assert_unharmed(marathon)
        old.start("/health")
    assert marathon.log().count("Registered as") == 1


def move_in(lab: Lab, marathon: Marathon, policy: str):
    """The manual's steps for a running framework."""
    proxy = lab.new_proxy(policy)
    checked = run_command("check", proxy.policy_file, "--master", lab.cluster.address)
    assert checked.returncode == 0, checked.stdout + checked.stderr
    proxy.start()
    proxy.await_metric("ungoverned_frameworks", 1)
    marathon.stop()
    marathon.start(proxy.address)
    proxy.await_metric("ungoverned_frameworks", 0)
    return proxy


def move_out(lab: Lab, marathon: Marathon, proxy) -> None:
    proxy.stop()
    marathon.stop()
    marathon.start(lab.cluster.address)
    assert lab.cluster.framework("marathon")["framework_info"]["failover_timeout"] == 604800


def test_a_marathon_with_a_volume_moves_behind_the_proxy_and_out_again(lab, cluster, new_marathon):
    marathon = new_marathon().start(cluster.address)
    services = Services(lab, marathon)
    mapping = lab.new_proxy(RULE).policy_file
    refused = run_command("check", mapping, "--master", cluster.address)
    assert "volume" in refused.stdout + refused.stderr

    proxy = move_in(lab, marathon, "rules: [{name: marathon, limits: {per_framework: {cpus: 3}}}]")
    services.assert_unharmed(marathon)
    move_out(lab, marathon, proxy)
    services.assert_unharmed(marathon)


def test_a_marathon_without_a_role_moves_into_one_and_out_again(lab, cluster, new_marathon):
    marathon = new_marathon(role="*").start(cluster.address)
    marathon.deploy(app("/before"))

    proxy = move_in(lab, marathon, "rules: [{name: marathon, role: production, constraints: [env == prod]}]")
    marathon.deploy(app("/behind"))
    [behind] = running(cluster, "behind.")
    assert (host_of(cluster, behind), roles_of(behind)) == ("prod", {"production"})

    move_out(lab, marathon, proxy)
    marathon.deploy(app("/after"))
    assert [roles_of(task) for task in running(cluster)] == [{"*"}, {"*"}, {"production"}]
    assert cluster.roles("marathon") == ["*"] and not ended(cluster)
