"""Each recipe of docs/recipes.md does what the page says."""

import hashlib
import re
from pathlib import Path

import pytest

from lab import eventually, labels, task
from lab.proxy import run_command
from lab.steps import explain, grab, stand_aside, turned_down

PAGE = (Path(__file__).parents[2] / "docs/recipes.md").read_text()
SECTIONS = dict(section.split("\n", 1) for section in PAGE.split("\n## ")[1:])


def block(title, language):
    return re.search(rf"```{language}\n(.*?)```", SECTIONS[title], re.S)[1]


def recipe(title):
    return block(title, "yaml").removeprefix("version: 1\n")


@pytest.mark.parametrize("title", [title for title, text in SECTIONS.items() if "```yaml" in text])
def test_check_finds_nothing_to_warn_of(tmp_path, title):
    (file := tmp_path / "policy.yaml").write_text(block(title, "yaml"))
    result = run_command("check", "--strict", str(file))
    assert result.returncode == 0, result.stdout + result.stderr


def test_each_analyst_is_limited_over_all_their_jobs(lab, cluster):
    for hostname in "abcde":
        cluster.add_agent(hostname)
    lab.proxy(recipe("Limit each analyst"))
    shells = [lab.driver(name, principal="an-kim") for name in ("one", "two")]
    grab(cluster, shells, 16)
    grab(cluster, [lab.driver("three", principal="an-lee")], 16)


def test_researchers_get_two_licences_each_and_half_of_a_growing_cluster(lab, cluster):
    cluster.add_agent("a")
    proxy = lab.proxy(recipe("Cap tasks, licences and a part of the cluster"))
    job = lab.framework(principal="lab-kim")
    job.run("licensed", "cpus:1;mem:32;matlab:2")
    grab(cluster, [job], 4)
    proxy.await_metric("limit_used", 2, scope="per_principal", resource="matlab")
    proxy.await_metric("limit_used", 2, scope="per_principal", resource="tasks")
    assert "leaves its offers none of a pool" in explain(proxy, job.id)
    cluster.add_agent("b")
    grab(cluster, [job], 8)
    proxy.await_metric("limit_amount", 8, scope="total", resource="cpus")


def test_one_marathon_runs_production_and_development_apart(lab, cluster):
    cluster.add_agent("p", "env:prod")
    cluster.add_agent("d", "env:dev")
    lab.proxy(recipe("Production and development under one Marathon"))
    driver = lab.driver("marathon", principal="marathon", roles=["web-prod", "web-dev"])
    driver.wait("two offers", lambda: len(driver.offers) == 2)
    placed = {offer["allocation_info"]["role"]: offer["hostname"] for offer in driver.offers.values()}
    assert placed == {"web-prod": "p", "web-dev": "d"}


def test_the_baseline_refuses_a_privileged_container_and_lets_a_plain_task_run(lab, cluster):
    cluster.add_agent("a")
    lab.proxy(recipe("A security baseline"))
    job = lab.framework()
    container = {"type": "DOCKER", "docker": {"image": "nginx", "privileged": True}}
    job.launch(offer := job.offer(), task(offer, "bad", container=container), task(offer, "plain"))
    assert "Ask the cluster's operators" in turned_down(job, "bad")
    job.status("plain")


def test_an_audited_guard_names_the_task_and_refuses_it_once_enforced(lab, cluster):
    cluster.add_agent("a", resources="cpus:16;mem:1024")
    proxy = lab.proxy(policy := recipe("Try a change safely"))
    job = lab.framework()
    job.run("large", "cpus:5;mem:32")
    proxy.await_metric("audit_findings_total", 1, rule="sizes", kind="tasks")
    proxy.logged("large")
    assert "large" in run_command("check", str(proxy.policy_file), "--master", cluster.address).stdout
    proxy.reload(policy.replace("    mode: audit\n", ""))
    job.send("REVIVE")
    job.launch(offer := job.offer(), task(offer, "next", "cpus:5;mem:32"))
    assert "sizes" in turned_down(job, "next")


def test_an_agent_is_drained_and_rolling_back_returns_it(lab, cluster):
    cluster.add_agent("a17")
    proxy = lab.proxy("rules: []")
    former = proxy.policy_file.read_bytes()
    job = lab.framework()
    job.run("t")
    job.send("REVIVE")
    held = job.offer("a17")
    proxy.reload(recipe("Drain an agent"))
    assert job.event("RESCIND")["offer_id"] == held["id"]
    lab.settle()
    assert not job.offers and cluster.task("t")["state"] == "TASK_RUNNING"

    proxy.reload("rules: []")
    job.offer("a17")
    proxy.await_metric("policy_info", 1, hash=hashlib.sha256(former).hexdigest())
    proxy.await_metric("policy_in_force", 1)


def test_use_is_summed_by_team(lab, cluster):
    cluster.add_agent("a")
    proxy = lab.proxy(recipe("Find who used how much"))
    lab.framework().run("t", "cpus:2;mem:32", labels=labels(team="red"))
    words = block("Find who used how much", "sh").replace("2027", "2020").split()[1:]
    admin = ("--admin", f"127.0.0.1:{proxy.admin_port}")
    eventually("the team's account", lambda: "\nred," in run_command(*words, *admin).stdout)


@pytest.mark.since("1.9", "UPDATE_FRAMEWORK")
def test_a_running_driver_keeps_its_executor_while_the_proxy_is_backed_out(lab, cluster):
    cluster.add_agent("a", "appclass:spark")
    cluster.add_agent("b", "appclass:web")
    proxy = lab.proxy("rules: [{name: spark, role: spark, constraints: [appclass == spark]}]")
    spark = lab.driver("spark")
    spark.run("executor")
    proxy.reload(recipe("Back out, with Spark running"))
    spark.offer("b")
    assert cluster.roles(spark.id) == ["*"] and cluster.task("executor")["state"] == "TASK_RUNNING"
    spark.send("TEARDOWN")
    proxy.await_metric("frameworks", 0, rule="(unmatched)")


def test_only_batch_jobs_are_ended(lab, cluster):
    cluster.add_agent("one")
    proxy = lab.proxy(recipe("End batch jobs that hang"))
    (web := lab.framework("web", roles=["web"])).run("service")
    stand_aside(cluster, web)
    (batch := lab.framework("batch", roles=["batch"])).run("job")
    proxy.reload(recipe("End batch jobs that hang").replace("12h", "1ms"))
    assert "Split long jobs" in batch.status("job", "TASK_KILLED")["message"]
    assert proxy.metric("tasks_ended_total") == 1


def test_two_busy_agents_are_emptied_for_a_reservation(lab, cluster):
    for hostname in "abc":
        cluster.add_agent(hostname, "", "cpus:1;mem:1024")
    proxy = lab.proxy()
    grab(cluster, [lab.driver("batch")], 3)
    proxy.reload(recipe("Get whole agents on a busy cluster").replace("1h", "1ms"))
    proxy.await_metric("reservations_placed", 2)
    assert proxy.metric("tasks_ended_total") == 2


def test_the_second_analyst_gets_half_of_the_total(lab, cluster):
    for hostname in "ab":
        cluster.add_agent(hostname)
    lab.proxy(recipe("Give each analyst an equal share").replace("2m", "1ms"))
    grab(cluster, [kim := lab.driver("first", principal="an-kim")], 8)
    grab(cluster, [lab.driver("second", principal="an-lee")], 4)
    kim.wait("its end", lambda: any(u["status"]["state"] == "TASK_KILLED" for u in kim.seen("UPDATE")))
    grab(cluster, [kim], 4)
