"""A framework lives in the roles that it asked for, and the master sees those of the policy."""

import pytest

from lab import Cluster, Framework, Lab, amounts, reserved, resources, tagged, task, task_group, volume

AGENT = "cpus:6;cpus(spark):2;mem:1024;disk:512;ports:[31000-31009];ports(spark):[32000-32001]"
WHOLE = {"cpus": 8, "mem": 1024, "disk": 512, "ports": 12}
TO_SPARK = "rules: [{name: jobs, role: spark}]"
REFINEMENT = ["RESERVATION_REFINEMENT"]
DIALECTS = {
    "legacy": {},
    "multi-role": {"roles": ["*"]},
    "refinement": {"capabilities": REFINEMENT},
    "both": {"roles": ["*"], "capabilities": REFINEMENT},
}


def roles_held(framework: Framework) -> set[str]:
    return {offer["allocation_info"]["role"] for offer in list(framework.offers.values())}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_unreserved_requests_run_on_the_roles_reservation_first(
    lab: Lab, cluster: Cluster, encoding: str, dialect: str
) -> None:
    cluster.add_agent("a1", resources=AGENT)
    lab.proxy(TO_SPARK)
    framework = lab.framework(encoding=encoding, **DIALECTS[dialect])

    offer = framework.offer()
    assert amounts(offer) == WHOLE and len(offer["resources"]) == len(WHOLE)
    for resource in offer["resources"]:
        assert resource.get("role") == (None if dialect in ("refinement", "both") else "*")
        assert resource.get("allocation_info") == offer.get("allocation_info")
    assert offer.get("allocation_info") == ({"role": "*"} if "roles" in framework.info else None)

    framework.run("t", "cpus:3;mem:64;ports:[31009-31009,32000-32000]")
    assert cluster.roles("demo") == ["spark"]
    assert amounts(cluster.task("t")) == {
        "cpus(spark)": 2,
        "cpus": 1,
        "mem": 64,
        "ports": 1,
        "ports(spark)": 1,
    }
    framework.holds({"cpus": 5, "mem": 960, "disk": 512, "ports": 10})
    assert b"spark" not in b"".join(framework.records)


def test_tasks_of_one_call_share_out_the_reservation(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1", resources=AGENT)
    lab.proxy(TO_SPARK)
    framework = lab.framework()
    offer = framework.offer()
    framework.launch(offer, *(task(offer, name, "cpus:1.501;mem:32") for name in "ab"))
    assert amounts(cluster.task("a")) == {"cpus(spark)": 1.501, "mem": 32}
    assert amounts(cluster.task("b")) == {"cpus(spark)": 0.499, "cpus": 1.002, "mem": 32}


def test_one_task_may_draw_on_several_offers(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1", resources=AGENT)
    lab.proxy(TO_SPARK)
    framework = lab.framework()
    framework.run("first", "cpus:3;mem:64")
    framework.offer()
    framework.kill("first")
    offers = framework.holds(WHOLE)
    assert len(offers) == 2
    framework.launch(offers, task(offers[0], "all", "cpus:8;mem:1024"))
    assert amounts(cluster.task("all", "TASK_RUNNING")) == {"cpus(spark)": 2, "cpus": 6, "mem": 1024}


@pytest.mark.parametrize(
    "role, asked, given",
    [
        ('{"*": spark, dev: spark/dev}', ["*", "dev", "ops"], ["ops", "spark", "spark/dev"]),
        ('"teams/{principal}/{role}"', ["dev"], ["teams/alice/dev"]),
        ('"users/{user}"', ["*"], ["users/bob"]),
    ],
)
def test_role_maps(lab: Lab, role: str, asked: list[str], given: list[str]) -> None:
    lab.proxy(f"rules: [{{name: jobs, role: {role}}}]")
    lab.framework(roles=asked, principal="alice", user="bob")
    assert lab.cluster.roles("demo") == given


@pytest.mark.parametrize("user", ["a/b", "..", "-x", "a b", "*"])
def test_a_placeholder_stands_for_one_valid_component(lab: Lab, user: str) -> None:
    lab.proxy('rules: [{name: homes, role: "users/{user}"}]')
    assert "homes" in lab.new_framework(user=user).refusal()
    assert not lab.cluster.frameworks()


@pytest.mark.parametrize("old_format", [True, False], ids=["old-format", "refined"])
@pytest.mark.since("1.8", "feedback on RESERVE and CREATE")
def test_a_volume_is_made_used_and_undone_in_the_frameworks_own_role(
    lab: Lab, cluster: Cluster, encoding: str, old_format: bool
) -> None:
    cluster.add_agent("a1", resources="cpus:2;mem:512;disk:512;ports:[1-1]")
    lab.proxy("rules: [{name: stores, role: prod/stores}]")
    framework = lab.framework(
        encoding=encoding, roles=["db"], principal="alice", capabilities=[] if old_format else REFINEMENT
    )
    claim = reserved("cpus:1;mem:64;disk:128", "db", "alice", old_format, app="pg")
    data = volume(claim[2], "v1", "alice")
    offer = framework.offer()
    framework.accept(
        offer,
        tagged("RESERVE", {"resources": claim}) | {"id": {"value": "op"}},
        tagged("CREATE", {"volumes": [data]}),
        tagged("LAUNCH", {"task_infos": [task(offer, "t", [*claim[:2], data])]}),
    )
    assert framework.event("UPDATE_OPERATION_STATUS")["status"]["state"] == "OPERATION_FINISHED"
    framework.status("t")
    assert amounts(cluster.task("t")) == {
        "cpus(prod/stores)": 1,
        "mem(prod/stores)": 64,
        "disk(prod/stores)": 128,
    }

    framework.kill("t")
    offers = framework.holds(
        {"cpus": 1, "mem": 448, "disk": 384, "ports": 1, "cpus(db)": 1, "mem(db)": 64, "disk(db)": 128}
    )
    assert data | {"allocation_info": {"role": "db"}} in [r for held in offers for r in held["resources"]]
    framework.accept(
        offers, tagged("DESTROY", {"volumes": [data]}), tagged("UNRESERVE", {"resources": claim})
    )
    framework.holds({"cpus": 2, "mem": 512, "disk": 512, "ports": 1})
    assert b"stores" not in b"".join(framework.records)


@pytest.mark.since("1.6", "GROW_VOLUME")
def test_a_volume_grows_and_shrinks(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1", resources="cpus:1;mem:64;disk(real):512;ports:[1-1]")
    lab.proxy("rules: [{name: stores, role: real}]")
    framework = lab.framework(role="db")

    def data(size: int) -> dict[str, object]:
        return volume(resources(f"disk(db):{size}")[0], "v")

    def offer_with(size: int) -> dict[str, object]:
        return framework.offer(where=lambda offer: data(size) in offer["resources"])

    framework.accept(framework.offer(), tagged("CREATE", {"volumes": [data(64)]}))
    framework.accept(
        offer_with(64), tagged("GROW_VOLUME", {"volume": data(64), "addition": resources("disk(db):32")[0]})
    )
    framework.accept(offer_with(96), tagged("SHRINK_VOLUME", {"volume": data(96), "subtract": {"value": 80}}))
    offer_with(16)
    # Mesos 1.12 does not offer the freed disk again, with or without the proxy.
    assert amounts(cluster.agent("a1")["total_resources"])["disk(real)"] == 512


def test_what_is_reserved_comes_from_unreserved_resources_and_comes_back(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1", resources="cpus:2;cpus(eng):4;mem:64;disk:64;ports:[1-1]")
    lab.proxy()
    framework = lab.framework(role="eng/web")
    [offer] = framework.holds({"cpus": 6, "mem": 64, "disk": 64, "ports": 1})
    framework.accept(offer, tagged("RESERVE", {"resources": reserved("cpus:1", "eng/web", old_format=True)}))
    framework.holds({"cpus": 1, "cpus(eng/web)": 1, "mem": 64, "disk": 64, "ports": 1})
    assert amounts(cluster.agent("a1")["total_resources"])["cpus(eng)"] == 4


def test_a_hidden_reservation_is_refined_for_a_framework_that_can_see_the_result(
    lab: Lab, cluster: Cluster
) -> None:
    cluster.add_agent("a1", resources="cpus:2;cpus(eng):4;mem:64;disk:64;ports:[1-1]")
    lab.proxy()
    framework = lab.framework(role="eng/web", capabilities=REFINEMENT)
    claim, rest = reserved("cpus:3", "eng/web"), {"mem": 64, "disk": 64, "ports": 1}
    framework.accept(framework.offer(), tagged("RESERVE", {"resources": claim}))
    offers = framework.holds({"cpus": 3, "cpus(eng/web)": 3, **rest})
    assert amounts(cluster.agent("a1")["total_resources"]) == {"cpus(eng)": 3, "cpus(eng/web)": 3, **rest}
    framework.accept(offers, tagged("UNRESERVE", {"resources": claim}))
    framework.holds({"cpus": 6, **rest})


def test_a_launch_that_depends_on_an_unbound_reserve_may_be_retried(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1", resources="cpus:1;cpus(eng):4;mem:512")
    lab.proxy()
    framework = lab.framework(role="eng/web", capabilities=["PARTITION_AWARE"])
    offer, claim = framework.offer(), reserved("cpus:3", "eng/web", old_format=True)
    framework.accept(
        offer,
        tagged("RESERVE", {"resources": claim}),
        tagged("LAUNCH", {"task_infos": [task(offer, "dependent", claim), task(offer, "free")]}),
    )
    framework.refused("dependent", "TASK_DROPPED")
    framework.status("free")


def test_an_executor_is_reused_with_the_resources_that_it_was_bound_to(
    lab: Lab, cluster: Cluster, encoding: str
) -> None:
    cluster.add_agent("a1", resources=AGENT)
    lab.proxy(TO_SPARK)
    framework = lab.framework(encoding=encoding)
    for name in "first", "second":  # by the second, no reserved CPU is left to bind the executor to
        offer = framework.offer()
        framework.accept(offer, task_group(offer, "e", task(offer, name, "cpus:2;mem:32")))
        framework.status(name)
    assert len(cluster.operate("GET_EXECUTORS")["executors"]) == 1


@pytest.mark.since("1.9", "UPDATE_FRAMEWORK")
def test_an_executor_is_reused_after_a_role_change(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1", resources=AGENT)
    proxy = lab.proxy(TO_SPARK)
    framework = lab.framework()
    offer = framework.offer()
    framework.accept(offer, task_group(offer, "e", task(offer, "before")))
    framework.status("before")
    framework.offer()
    proxy.reload("rules: [{name: jobs, role: batch}]")
    framework.event("RESCIND")
    offer = framework.offer()
    framework.accept(offer, task_group(offer, "e", task(offer, "after")))
    framework.status("after")
    assert cluster.task("after")["resources"][0]["allocation_info"] == {"role": "batch"}


def test_roles_mapped_to_one_share_a_filter_only_once_all_have_declined(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1")
    lab.proxy(TO_SPARK)
    framework = lab.framework(roles=["x", "y"])
    declined = []
    for _ in "xy":
        declined.append((offer := framework.offer())["allocation_info"]["role"])
        framework.decline(offer)
    assert sorted(declined) == ["x", "y"]
    lab.settle()
    assert not framework.offers and not cluster.offers()
    framework.send("REVIVE", roles=["y"])
    assert framework.offer()["allocation_info"] == {"role": "y"}


def test_the_real_role_is_suppressed_only_while_all_that_map_to_it_are(lab: Lab, cluster: Cluster) -> None:
    lab.proxy(TO_SPARK)
    framework = lab.new_framework(roles=["x", "y"]).subscribe(suppressed_roles=["x"])
    cluster.add_agent("a1")
    cluster.add_agent("a2")
    lab.settle()
    assert framework.hosts() == {"a1", "a2"} and roles_held(framework) == {"y"}
    framework.send("SUPPRESS", roles=["y"])
    framework.decline(list(framework.offers.values()), refuse=0)
    lab.settle()
    assert not framework.offers and not cluster.offers()
    framework.send("REVIVE", roles=["x"])
    lab.settle()
    assert framework.hosts() == {"a1", "a2"} and roles_held(framework) == {"x"}


@pytest.mark.since("1.9", "UPDATE_FRAMEWORK")
def test_update_framework_is_mapped_too(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1")
    lab.proxy('rules: [{name: teams, role: "teams/{role}"}]')
    framework = lab.framework(roles=["x"])
    offer = framework.offer()
    assert framework.update({"roles": ["y"]}).status == 200
    assert cluster.roles("demo") == ["teams/y"]
    assert framework.event("RESCIND")["offer_id"] == offer["id"]
    assert framework.offer()["allocation_info"] == {"role": "y"}


@pytest.mark.since("1.8", "offer_filters")
def test_a_frameworks_own_minimum_follows_its_role(lab: Lab, cluster: Cluster, encoding: str) -> None:
    cluster.add_agent("small", resources="cpus:1;mem:64")
    cluster.add_agent("large")
    lab.proxy(TO_SPARK)
    minimum = {"min_allocatable_resources": {"quantities": [{"quantities": {"cpus": {"value": 4}}}]}}
    framework = lab.framework(encoding=encoding, roles=["x"], offer_filters={"x": minimum})
    lab.settle()
    assert framework.hosts_ever() == {"large"}


@pytest.mark.simulated
def test_a_limitation_names_the_frameworks_own_role(lab: Lab, cluster: Cluster, encoding: str) -> None:
    cluster.add_agent("a1", resources=AGENT)
    lab.proxy(TO_SPARK)
    framework = lab.framework(encoding=encoding, roles=["x"])
    framework.run("t", "cpus(x):1;mem:32")
    cluster.sim.update_task("t", "TASK_FAILED", limitation={"resources": cluster.task("t")["resources"]})
    limited = framework.status("t", "TASK_FAILED")["limitation"]
    assert amounts(limited) == {"cpus(x)": 1, "mem": 32}
    assert b"spark" not in b"".join(framework.records)
