"""How offers are cut, held back and shared under a limit."""

import time

import pytest

from lab import PATIENCE, Cluster, Lab, Message, amounts, eventually, reserved, tagged, task, volume
from lab.scheduler import LONG, Scheduler
from lab.steps import cpus, grab, live_tasks, offer_such, recover, stand_aside

LIMIT = "rules: [{name: all, limits: {%s: {cpus: %s}}}]"


def add_agents(cluster: Cluster, hostnames: str) -> None:
    for hostname in hostnames:
        cluster.add_agent(hostname)


def await_suppression(cluster: Cluster, scheduler: Scheduler) -> None:
    eventually(f"{scheduler.info['name']} to be suppressed", lambda: cluster.suppressed(scheduler.id))


def test_an_offer_that_others_are_in_the_way_of_is_shown_cut_only_after_a_second(lab, cluster, subscribe):
    add_agents(cluster, "abc")
    lab.proxy(LIMIT % ("per_framework", 10)).await_metric("cluster_view_known", 1)
    start = time.monotonic()
    job = subscribe()
    job.wait("two offers", lambda: len(job.offers) == 2)
    assert time.monotonic() - start >= 1
    assert [cpus([offer]) for offer in job.offers.values()] == [8, 2]
    await_suppression(cluster, job)
    lab.settle()
    assert cpus(job.offers.values()) == 10


def test_offers_that_come_back_do_not_whittle_a_large_one(lab, cluster):
    cluster.add_agent("large")
    for hostname in "abc":
        cluster.add_agent(hostname, resources="cpus:1;mem:64")
    lab.proxy(LIMIT % ("per_framework", 8))
    job = lab.framework()
    for _ in range(3):
        job.decline(offer_such(job, "all of the large agent", lambda offer: cpus([offer]) == 8), refuse=0)


@pytest.mark.parametrize("limit, needs", [("cpus: 1", "cpus:1;mem:32"), ("mem: 64", "cpus:1;mem:64")])
def test_no_offer_is_shown_without_cpus_or_without_memory(lab, cluster, limit, needs):
    add_agents(cluster, "ab")
    proxy = lab.proxy(f"rules: [{{name: all, limits: {{total: {{{limit}}}}}}}]")
    job = lab.framework()
    job.run("t", needs)
    await_suppression(cluster, job)
    lab.settle()
    assert not job.offers
    proxy.await_metric("limited_frameworks", 1, rule="all")


def test_with_room_for_one_offer_the_agents_come_round_in_turn(lab, cluster, subscribe):
    add_agents(cluster, "abcd")
    lab.proxy(LIMIT % ("per_framework", 2))
    job, shown = subscribe(), []
    while len(set(shown)) < 4:
        offer = job.offer()
        assert cpus(job.offers.values()) == 2 and len(shown) < 12, shown
        shown.append(offer["hostname"])
        job.decline(offer, refuse=0)


@pytest.mark.simulated
def test_an_offer_that_is_never_shown_is_declined_for_five_seconds(lab, cluster):
    add_agents(cluster, "ab")
    lab.proxy(LIMIT % ("per_framework", 2)).await_metric("cluster_view_known", 1)
    held = lab.framework().offer()
    [decline] = eventually("a decline", lambda: cluster.sim.calls("DECLINE"))
    assert decline["filters"] == {"refuse_seconds": 5} and held["id"] not in decline["offer_ids"]


def test_a_framework_without_room_is_suppressed_and_its_revive_waits_for_room(lab, cluster, subscribe):
    add_agents(cluster, "ab")
    lab.proxy(LIMIT % ("per_framework", 2))
    job = subscribe()
    job.run("t", "cpus:2;mem:32")
    await_suppression(cluster, job)
    job.send("REVIVE")
    job.sync()
    cluster.allocation_round()
    assert cluster.suppressed(job.id) and not job.offers
    job.kill("t")
    assert cpus([job.offer()]) == 2


def test_a_framework_whose_room_is_out_in_offers_is_suppressed_until_they_return(lab, cluster):
    add_agents(cluster, "ab")
    lab.proxy(LIMIT % ("per_framework", 2))
    job = lab.framework()
    held = job.offer()
    await_suppression(cluster, job)
    job.decline(held)
    assert job.offer()["hostname"] != held["hostname"]


def test_room_does_not_revive_a_framework_that_suppressed_offers_itself(lab, cluster, subscribe):
    cluster.add_agent("a")
    proxy = lab.proxy(LIMIT % ("per_framework", 2))
    job = subscribe()
    job.run("t", "cpus:2;mem:32")
    await_suppression(cluster, job)
    job.send("SUPPRESS")
    job.kill("t")
    proxy.await_metric("allocated", 0, rule="all", resource="cpus")
    lab.settle()
    assert cluster.suppressed(job.id) and not job.offers
    job.send("REVIVE")
    job.offer()


def test_a_framework_that_declined_a_cut_offer_is_revived_when_its_room_grows(lab, cluster):
    cluster.add_agent("busy", "use:first")
    cluster.add_agent("idle", "use:second")
    lab.proxy(
        """
        rules:
          - {name: first, match: {name: first}, constraints: [use == first]}
          - {name: second, constraints: [use == second]}
        guards: [{name: cap, limits: {total: {cpus: 3}}}]
        """
    )
    first = lab.framework("first")
    first.run("t", "cpus:2;mem:32")
    stand_aside(cluster, first)
    second = lab.framework("second")
    second.decline(second.offer(where=lambda offer: cpus([offer]) == 1))
    second.sync()
    first.kill("t")
    assert cpus([second.offer()]) == 3


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_shared_room_goes_to_the_framework_that_has_waited_longest(lab, cluster, order):
    cluster.add_agent("agent")
    lab.proxy(LIMIT % ("total", 2))
    waiting = {name: lab.new_framework(name, roles=["r"]).subscribe(suppressed_roles=["r"]) for name in "ab"}
    holder = lab.framework("holder")
    holder.run("turn-0", "cpus:2;mem:32")
    for name in order:
        waiting[name].send("REVIVE")
        lab.settle()
    holder.send("SUPPRESS")
    holder.send("REVIVE")
    queue = [holder, *(waiting[name] for name in order), holder]
    for turn, (last, following) in enumerate(zip(queue, queue[1:])):
        last.kill(f"turn-{turn}")
        following.run(f"turn-{turn + 1}", "cpus:2;mem:32")
        assert not any(scheduler.offers for scheduler in queue)


def test_room_that_a_framework_sits_on_goes_to_a_waiting_one_after_30_seconds(lab, cluster):
    """Takes those 30 seconds."""
    add_agents(cluster, "ab")
    lab.proxy(LIMIT % ("total", 2))
    start = time.monotonic()
    hoarder = lab.framework("hoarder")
    held = hoarder.offer()
    waiter = lab.framework("waiter")
    eventually("an offer for the waiter", lambda: waiter.offers, 30 + PATIENCE)
    assert time.monotonic() - start >= 30
    assert hoarder.event("RESCIND")["offer_id"] == held["id"]


def test_frameworks_that_contend_for_a_pool_take_turns_and_no_launch_is_refused(lab, cluster):
    add_agents(cluster, "abcd")
    lab.proxy("pools: {licence: {amount: 2}}\nrules: [{name: all, pools: {licence: {per_task: 1}}}]")
    jobs = [lab.framework("one"), lab.driver("two"), lab.framework("three"), lab.driver("four")]
    turns = dict.fromkeys(jobs, 0)

    def all_have_had_two_turns() -> bool:
        launched = []
        for job in jobs:
            for offer in list(job.offers.values()):
                turns[job] += 1
                launched.append((job, name := f"{job.info['name']}-{turns[job]}"))
                job.launch(offer, task(offer, name))
        for job, name in launched:
            job.status(name)
        assert len(live_tasks(cluster, *jobs)) <= 2
        for job, name in launched:
            job.kill(name)
        return min(turns.values()) >= 2

    eventually("two turns each", all_have_had_two_turns)


def test_a_second_task_on_an_offer_with_the_pools_last_share_is_refused(lab, cluster):
    cluster.add_agent("a")
    lab.proxy("pools: {licence: {amount: 1}}\nrules: [{name: all, pools: {licence: {per_task: 1}}}]")
    job = lab.framework()
    job.launch(offer := job.offer(), task(offer, "first"), task(offer, "second"))
    job.status("first")
    assert "licence" in job.refused("second", "TASK_LOST")


def marathon(lab: Lab, **info: object) -> Scheduler:
    return lab.driver("marathon", roles=["services"], failover_timeout=LONG, principal="marathon", **info)


def claimed(offer: Message) -> list[Message]:
    return [r for r in offer["resources"] if "labels" in r.get("reservation", {})]


@pytest.mark.parametrize("meanwhile", ["nothing", "limit-lowered", "proxy-restarted", "marathon-failed-over"])
@pytest.mark.since("1.8.1", "suppressing a mapped role")
def test_a_resident_task_at_its_limit_is_relaunched_on_its_volume(lab: Lab, cluster: Cluster, meanwhile: str):
    add_agents(cluster, "ab")
    policy = "rules: [{name: marathon, role: prod/services, limits: {per_framework: {cpus: %s, mem: 64}}}]"
    proxy = lab.proxy(policy % 1)
    driver = marathon(lab)
    marks = {"marathon_framework_id": driver.id, "marathon_task_id": "db.instance-1"}
    claim = reserved("cpus:1;mem:64;disk:32", "services", "marathon", old_format=True, **marks)
    create = tagged("CREATE", {"volumes": [volume(claim[2], "db#data#1", "marathon")]})
    driver.accept(driver.offer(), tagged("RESERVE", {"resources": claim}), create)

    def launch_on_the_volume(task_id: str) -> None:
        offer = offer_such(driver, "the whole reservation", lambda offer: len(claimed(offer)) == 3)
        assert amounts(claimed(offer)) == amounts(claim) and cpus(driver.offers.values()) == 1
        assert not cluster.suppressed(driver.id)
        driver.launch(offer, task(offer, task_id, claimed(offer)))
        driver.status(task_id)

    launch_on_the_volume("db.1")
    await_suppression(cluster, driver)
    if meanwhile == "limit-lowered":
        proxy.reload(policy % 0.5)
    elif meanwhile == "proxy-restarted":
        proxy.restart(kill=True)
        recover(cluster, driver)
    elif meanwhile == "marathon-failed-over":
        driver.close()
        driver = marathon(lab, id=driver.id)
    driver.kill("db.1")
    launch_on_the_volume("db.2")
    grab(cluster, [driver], 1)
