"""Whom a limit bounds, and what counts as use."""

import pytest

from lab import Cluster, Lab, amounts, eventually, executor, reserved, resources, tagged, task, volume
from lab.cluster import master_version
from lab.scheduler import LONG, Scheduler
from lab.steps import cpus, explain, grab, live_tasks, offer_such, recover, stand_aside, turned_down
from sim.state import Options

LIMIT = "rules: [{name: all, limits: {%s: {cpus: %s}}}]"
FIVE = LIMIT % ("total", 5)
PEOPLE = 'rules: [{name: people, role: "dev/{principal}"}]\n'


@pytest.fixture
def cluster(lab: Lab) -> Cluster:
    made = lab.start_cluster(outages=True)
    made.add_agent("a1")
    made.add_agent("a2")
    return made


def test_a_greedy_framework_gets_its_limit_with_no_refusal_and_gets_it_again(lab, cluster, subscribe):
    proxy = lab.proxy(LIMIT % ("per_framework", 10))
    spark = subscribe()
    grab(cluster, [spark], 10)
    assert "10" in explain(proxy, spark.id) and "limit" in explain(proxy, spark.id).lower()
    spark.kill(live_tasks(cluster, spark)[0]["task_id"]["value"])
    grab(cluster, [spark], 10)


@pytest.mark.parametrize(
    "scope, first, second, other",
    [
        ("per_principal", {"principal": "ann"}, {"principal": "ann"}, {"principal": "bo"}),
        ("per_principal", {}, {}, {"principal": "bo"}),
        ("per_user", {"user": "ann"}, {"user": "ann"}, {"user": "bo"}),
        ("per_role", {"role": "eng"}, {"role": "eng"}, {"role": "ops"}),
    ],
    ids=["per_principal", "no-principal", "per_user", "per_role"],
)
def test_frameworks_with_the_same_owner_share_a_limit(lab, cluster, scope, first, second, other):
    lab.proxy(LIMIT % (scope, 3))
    grab(cluster, [lab.framework("first", **first), lab.driver("second", **second)], 3)
    grab(cluster, [lab.framework("other", **other)], 3)


def test_each_framework_has_its_own_limit_and_all_share_the_total(lab, cluster):
    lab.proxy("rules: [{name: all, limits: {per_framework: {cpus: 3}, total: {cpus: 7}}}]")
    for name, expected in ("first", 3), ("second", 3), ("third", 1):
        grab(cluster, [lab.framework(name)], expected)


def test_a_limit_bounds_only_the_frameworks_and_roles_that_its_entry_governs(lab, cluster):
    lab.proxy("rules: [{name: dev, match: {role: dev}, limits: {per_framework: {cpus: 2}}}]")
    job = lab.new_framework(roles=["dev", "prod"]).subscribe(suppressed_roles=["dev"])
    job.run("large", "cpus:8;mem:32")
    stand_aside(cluster, job)
    job.send("REVIVE", roles=["dev"])
    grab(cluster, [job], 10)


@pytest.mark.parametrize("of_rule, of_guard", [(3, 6), (6, 3)])
def test_the_stricter_of_a_rule_and_a_guard_holds(lab, cluster, of_rule, of_guard):
    guard = f"guards: [{{name: cap, match: {{rule: all}}, limits: {{total: {{cpus: {of_guard}}}}}}}]"
    lab.proxy(LIMIT % ("total", of_rule) + "\n" + guard)
    grab(cluster, [lab.framework()], 3)


def test_a_limit_cuts_only_the_resources_that_it_names(lab, cluster):
    lab.proxy("rules: [{name: all, constraints: [agent.hostname == a1], limits: {total: {mem: 100}}}]")
    assert amounts(lab.framework().offer()) == {"cpus": 8, "mem": 100, "disk": 4096, "ports": 20}


def test_a_launch_cannot_take_what_was_cut_from_its_offer(lab, cluster, subscribe):
    lab.proxy(FIVE)
    job = subscribe()
    job.launch(offer := job.offer(), task(offer, "t", "cpus:6;mem:32"))
    assert turned_down(job, "t") and not cluster.tasks()
    grab(cluster, [job], 5)


def assert_room_for_a_newcomer(lab: Lab, room: float) -> None:
    grab(lab.cluster, [lab.framework("newcomer")], room)


def user_of_three(lab: Lab, **info) -> Scheduler:
    job = lab.framework("user", checkpoint=True, failover_timeout=LONG, **info)
    job.run("t", "cpus:3;mem:32", "a1")
    stand_aside(lab.cluster, job)
    return job


def test_tasks_that_were_launched_before_the_limit_count(lab, cluster):
    proxy = lab.proxy()
    user_of_three(lab)
    proxy.reload(FIVE)
    assert_room_for_a_newcomer(lab, 2)


@pytest.mark.parametrize("restart", [False, True], ids=["same-proxy", "restarted"])
def test_the_tasks_of_a_framework_that_is_away_count(lab, cluster, restart):
    proxy = lab.proxy(FIVE)
    user_of_three(lab).close()
    if restart:
        proxy.restart(kill=True)
    assert_room_for_a_newcomer(lab, 2)


@pytest.mark.parametrize("restart", [False, True], ids=["same-proxy", "restarted"])
@pytest.mark.since("1.9", "UPDATE_FRAMEWORK")
def test_tasks_in_a_role_that_the_framework_has_dropped_count(lab, cluster, restart):
    proxy = lab.proxy(FIVE)
    job = user_of_three(lab, roles=["old"])
    assert job.update({"roles": ["new"]}).status == 200
    if restart:
        proxy.restart(kill=True)
        recover(cluster, job)
    grab(cluster, [job], 5)


@pytest.mark.parametrize("restart", [False, True], ids=["same-proxy", "restarted"])
def test_an_executor_counts_until_it_ends(lab, cluster, restart):
    proxy = lab.proxy(FIVE)
    job = lab.driver()
    job.launch(offer := job.offer(), task(offer, "t", executor=executor("e", "cpus:3;mem:32")))
    job.status("t")
    job.kill("t")
    if restart:
        proxy.restart(kill=True)
        recover(cluster, job)
    grab(cluster, [job], 2)
    cluster.end_executor(offer["hostname"], "e")
    grab(cluster, [job], 5)


def test_bursting_above_a_request_does_not_count(lab, cluster):
    lab.proxy(FIVE)
    job = lab.framework()
    job.run("t", "cpus:1;mem:32", limits={"cpus": {"value": 8}})
    grab(cluster, [job], 5)


def test_unreachable_tasks_do_not_count(lab, cluster):
    lab.proxy(FIVE)
    user_of_three(lab)
    cluster.partition_agent("a1")
    assert_room_for_a_newcomer(lab, 5)


@pytest.mark.parametrize("restart", [False, True], ids=["same-proxy", "restarted"])
def test_the_last_known_use_stands_while_an_agent_has_yet_to_return(lab, cluster, restart):
    proxy = lab.proxy(FIVE)
    job = user_of_three(lab)
    keys = b"use_is_whole/", b"agent_use/" + cluster.agent_ids["a1"]["value"].encode()
    state = proxy.state_dir / "state"
    eventually("the use to be stored", lambda: all(key in state.read_bytes() for key in keys))
    cluster.fail_over(missing=["a1"])
    if restart:
        proxy.restart(kill=True)
    newcomer = lab.new_framework("newcomer").resubscribe()
    proxy.await_metric("cluster_view_known", 1)
    newcomer.offer()
    lab.settle(newcomer)
    assert cpus(newcomer.offers.values()) <= 2
    # Until the next snapshot, the agent's tasks count beside its stored use, and offers are rescinded.
    stand_aside(cluster, newcomer)
    cluster.return_agent("a1")
    eventually("the proxy to see the agent", lambda: "2  in the cluster" in explain(proxy, "newcomer"))
    lab.settle(newcomer)
    newcomer.send("REVIVE")
    grab(cluster, [newcomer], 2)
    assert cpus(live_tasks(cluster, job)) == 3


def test_offers_wait_while_no_use_is_known(lab):
    cluster = lab.start_cluster(operator_credentials={"operator": "secret"})
    cluster.add_agent("a1")
    proxy = lab.proxy("rules: [{name: all, match: {name: limited}, limits: {total: {cpus: 5}}}]")
    limited = lab.framework("limited")
    lab.settle()
    assert not limited.seen("OFFERS")
    proxy.await_metric("policy_in_force", 0)
    lab.framework("free").run("t")


def test_an_audited_limit_on_tasks_reports_and_refuses_nothing(lab, cluster):
    proxy = lab.proxy("guards: [{name: few, mode: audit, limits: {per_framework: {tasks: 1}}}]")
    proxy.await_metric("cluster_view_known", 1)
    job = lab.framework()
    job.run("first")
    job.run("second")
    proxy.logged("it brings use to 2 tasks")


def test_lowering_a_limit_takes_offers_back_and_kills_nothing(lab, cluster, subscribe):
    proxy = lab.proxy(LIMIT % ("total", 8))
    job = subscribe()
    job.run("t", "cpus:3;mem:32")
    job.offer()
    proxy.reload(LIMIT % ("total", 2))
    job.wait("its offers to be rescinded", lambda: not job.offers)
    grab(cluster, [job], 3)
    job.kill("t")
    grab(cluster, [job], 2)


def test_raising_a_limit_brings_offers(lab, cluster, subscribe):
    proxy = lab.proxy(LIMIT % ("total", 2))
    grab(cluster, [job := subscribe()], 2)
    proxy.reload(FIVE)
    grab(cluster, [job], 5)


@pytest.mark.parametrize("state", ["offered", "idle", "busy"])
def test_a_frameworks_own_reservation_counts_once(lab, cluster, state):
    lab.proxy(FIVE)
    job, claim = lab.framework(role="db", principal="ann"), reserved("cpus:3;mem:32", "db", "ann", True)
    job.accept(job.offer(), tagged("RESERVE", {"resources": claim}))
    offer = offer_such(job, "the reservation", lambda offer: "cpus(db)" in amounts(offer))
    if state == "offered":
        job.wait("offers of the whole limit", lambda: cpus(job.offers.values()) == 5)
        return
    if state == "busy":
        job.launch(offer, task(offer, "t", claim))
        job.status("t")
    stand_aside(cluster, job)
    assert_room_for_a_newcomer(lab, 2)


def test_an_unreserve_that_the_master_drops_lets_no_launch_pass_the_limit(lab, cluster):
    lab.proxy(LIMIT % ("per_framework", 2))
    job, claim = lab.framework(role="db", principal="ann"), reserved("cpus:2;disk:32", "db", "ann", True)
    data = volume(claim[1], "data", "ann")
    job.accept(job.offer(), tagged("RESERVE", {"resources": claim}), tagged("CREATE", {"volumes": [data]}))
    offer = offer_such(job, "the reservation", lambda offer: {"cpus(db)", "mem"} <= set(amounts(offer)))
    invalid = tagged("UNRESERVE", {"resources": [claim[0], data]})  # the volume must be destroyed first
    job.accept(offer, invalid, tagged("LAUNCH", {"task_infos": [task(offer, "t", "cpus:2;mem:32")]}))
    assert "from the next offer on" in job.status("t", "TASK_LOST")["message"]


def test_a_shared_volume_on_the_frameworks_reservation_counts_once(lab, cluster):
    lab.proxy("rules: [{name: all, limits: {total: {disk: 500}}}]")
    job = lab.framework(role="db", principal="ann", capabilities=["SHARED_RESOURCES"])
    disk = reserved("disk:200", "db", "ann", True)
    data = volume(disk[0], "data", "ann") | {"shared": {}}
    job.accept(job.offer(), tagged("RESERVE", {"resources": disk}), tagged("CREATE", {"volumes": [data]}))
    offer = offer_such(job, "the volume", lambda offer: {"disk(db)", "mem"} <= set(amounts(offer)))
    job.launch(offer, *[task(offer, name, [*resources("cpus:0.1;mem:32"), data]) for name in "abc"])
    for name in "abc":
        job.status(name)
    stand_aside(cluster, job)
    offer_such(lab.framework("newcomer"), "the rest", lambda offer: amounts(offer).get("disk") == 300)


def test_the_policys_reservations_and_those_of_another_principal_are_not_use(lab, cluster):
    cluster.reserve("a1", reserved("cpus:2", "db", "operator"))
    lab.proxy(FIVE + "\nreservations: [{name: kept, role: db, each: {cpus: 2}}]").await_metric(
        "reservations_placed", 1
    )
    stand_aside(cluster, lab.framework("db", role="db", principal="ann"))
    assert_room_for_a_newcomer(lab, 5)


def test_a_quotas_limit_binds_the_roles_below_it(lab, cluster):
    proxy = lab.proxy(PEOPLE + "quotas: {dev: {limit: {cpus: 4}}}")
    if not Options(version=master_version()).is_before(1, 9):
        proxy.logged("the quota of dev is set")  # which rescinds offers
    grab(cluster, [lab.framework(who, principal=who) for who in ("ann", "bo")], 4)


def test_a_nested_roles_quota_is_a_limit_that_the_master_is_not_told_of(lab, cluster):
    proxy = lab.proxy(PEOPLE + "quotas: {dev/ann: {limit: {cpus: 3}}}")
    grab(cluster, [lab.framework("ann", principal="ann")], 3)
    grab(cluster, [lab.framework("bo", principal="bo")], 13)
    proxy.await_metric("policy_in_force", 1)
    assert not cluster.operate("GET_QUOTA").get("status", {}).get("configs")
    assert lab.real or not cluster.sim.calls("UPDATE_QUOTA", "operator")


def test_a_refused_duplicate_of_a_task_does_not_free_its_executors_room(lab, cluster):
    for hostname in "ab":
        cluster.add_agent(hostname)
    lab.proxy("rules: [{name: all, limits: {per_framework: {cpus: 4}}}]")
    job = lab.framework()
    first = job.offer()
    large = executor("e", "cpus:3;mem:32")
    job.launch(first, task(first, "x", "cpus:0.5;mem:32", executor=large), refuse=LONG)
    job.status("x")
    second = job.offer(where=lambda offer: offer["hostname"] != first["hostname"])
    job.launch(second, task(second, "x", "cpus:0.1;mem:32"), refuse=0)
    job.status("x", "TASK_ERROR")
    assert cpus([job.offer()]) <= 0.5
