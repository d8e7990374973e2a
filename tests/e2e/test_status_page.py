"""The status page, in one Chromium. With SCREENSHOTS set to a folder, it also saves pictures there."""

import socket

import pytest

from lab import Cluster, Lab, amounts, eventually, labels, task
from lab.browser import Page
from lab.steps import explain, offer_such, stand_aside
from lab.zookeeper import ZooKeeper

pytestmark = pytest.mark.simulated

SCRIPT = "<script>alert(1)</script>"
POLICY = """
    rules:
      - {name: retired, match: {name: chronos}, reject: Chronos is retired}
      - name: spark
        match: {name: "Spark*"}
        role: spark
        constraints:
          - rack in (r1, r2, r3)
          - total.mem >= 8192
          - appclas == spark
      - name: matlab
        match: {name: "simulations*"}
        role: research
        pools: {matlab: {per_task: 2}}
        limits: {per_user: {cpus: 12}}
      - {name: web-only, match: {name: marathon}, role: web, constraints: [appclass == www], mode: audit}
      - {name: services, match: {name: marathon}, role: web}
    guards:
      - {name: baseline, container: {forbid: [privileged]}, tasks: {max: {cpus: 16}}}
      - {name: owners, mode: audit, tasks: {require_labels: {owner: "?*"}}}
      - {name: repair, until: 2020-01-01, constraints: [agent.hostname != agent17]}
    pools:
      matlab: {amount: 10}
    quotas:
      research: {guarantee: {cpus: 8}, limit: {cpus: 24}}
      web: {guarantee: {cpus: 2}}
    reservations:
      - {name: kafka, role: kafka, count: 3, each: {cpus: 1}}
    """


def add_racks(cluster: Cluster) -> None:
    for n in range(20):
        cluster.add_agent(
            f"agent{n}",
            f"rack:r{n % 5};appclass:{'spark' if n % 3 else 'web'}",
            f"cpus:8;mem:{4096 if n % 4 == 0 else 16384}",
        )


def test_the_page_shows_who_holds_what_and_what_audit_would_do(
    lab: Lab, cluster: Cluster, page: Page, monkeypatch: pytest.MonkeyPatch
) -> None:
    add_racks(cluster)
    proxy = lab.new_proxy(POLICY)
    monkeypatch.chdir(proxy.folder)
    proxy.arguments[1] = proxy.policy_file.name  # a short name for the picture
    proxy.start().await_metric("reservations_placed", 3)
    for role in ("research", "web"):
        proxy.logged(f"the quota of {role} is set")  # which rescinds offers
    for name, user, tasks in [("simulations A", "ann", 3), ("simulations B", "bob", 1)]:
        job = lab.framework(name, user=user)
        for n in range(tasks):
            offer = offer_such(job, "4 CPUs", lambda offer: amounts(offer).get("cpus", 0) >= 4)
            job.launch(offer, task(offer, f"{user}{n}", "cpus:4;mem:1024", labels=labels(owner=user)))
            job.status(f"{user}{n}")
        stand_aside(cluster, job)
    lab.framework("Spark nightly", user="etl")
    marathon = lab.framework("marathon", user="web")
    marathon.run("app", "cpus:1;mem:64")
    lab.new_framework("chronos").refusal()

    page.open(proxy)
    page.shows(".quotas", "cpus: 16 used, 8 guaranteed, limit 24 simulations A 12 cpus simulations B 4 cpus")
    page.shows(".quotas", "web cpus: 1 used, 2 guaranteed marathon 1 cpus")
    assert "matlab 8 of 10 used simulations A 6 matlab simulations B 2 matlab" in page.text(".pools")
    assert page.run("return document.querySelector('.pools .fill').style.width") == "80%"
    assert "matlab: user ann line 15 12 of 12 cpus simulations A 12 cpus" in page.text(".limits")
    page.shows(".offers", " offers, the oldest for ")
    assert page.texts(".offers a") == ["marathon"]
    assert "3 of 3 placed for kafka" in page.text(".reservations")
    assert page.texts(".guards .tag") == ["in force", "audit", "not in force"]
    assert "applies to 4 frameworks forbids privileged allows a task at most cpus 16" in page.text(".guards")

    page.choose("Spark nightly")
    assert page.texts("article > .funnel tbody td:nth-child(4)") == ["20", "12", "9", "0"]
    assert page.texts("article > .funnel .blamed code") == ["appclas == spark"]
    assert "'appclas' to 'appclass'" in page.text("article > [data-key='Smallest change']")
    page.resize(1360, page.run("return document.body.scrollHeight"))
    page.picture("status-page")

    page.choose("marathon")
    assert page.texts(".audited .blamed code") == ["appclass == www"] * 2  # with the audited guard, and alone
    assert "It would get no offers" in page.text(".audited .verdict.bad")
    assert "lets " in page.text(".audited [data-key='Smallest change']")
    assert "It would come under guard 'owners', which requires the labels owner." in page.text(".audited")
    assert "app: the launch would be refused: require_labels: label 'owner'" in page.text(".audited")
    assert "Recent launches that 'owners' would refuse\n" in explain(proxy, "marathon")
    assert "guards baseline" in page.text("[data-key=Roles]")
    page.picture("audited")


def test_names_stay_text_and_nothing_is_loaded_from_elsewhere(lab: Lab, cluster: Cluster, page: Page) -> None:
    cluster.add_agent("a")
    proxy = lab.new_proxy("rules: [{name: all, limits: {per_user: {cpus: 1}}}]", "admin: {token_file: token}")
    (proxy.folder / "token").write_text("s3cret")
    proxy.start()
    lab.framework(SCRIPT, user="<img src=x>").run("t")
    proxy.reload("<i>: 1", result="error")
    page.open(proxy, login="admin:s3cret@")
    page.choose(SCRIPT)
    page.shows(".limits", f"user <img src=x> line 2 0.1 of 1 cpus {SCRIPT}")
    assert "unknown key '<i>'" in page.text("#alerts")
    assert page.run("return document.querySelectorAll('body script, body img, body i').length") == 0
    requested = page.run("return performance.getEntriesByType('resource').map((e) => e.name)")
    assert requested and all(f"127.0.0.1:{proxy.admin_port}" in address for address in requested)
    assert "default-src 'none'" in proxy.admin("/").headers["Content-Security-Policy"]
    proxy.stop()
    page.shows("#alerts", "does not answer")


def test_a_refresh_keeps_the_focus_a_selection_and_the_scroll_position(lab: Lab, page: Page) -> None:
    proxy = lab.proxy("rules: [{name: all}]")
    jobs = [lab.framework(f"job {n:02}") for n in range(30)]
    page.resize(1360, 500)
    page.open(proxy)
    page.choose("job 20")
    link = page.browser.find_element("link text", "job 20")
    state = """return [document.activeElement.innerText, getSelection().toString(), scrollY,
                       document.querySelector('.scroll').scrollTop]"""
    page.run(
        """arguments[0].focus();
                const facts = document.querySelector('#explanation .quiet').firstChild;
                getSelection().setBaseAndExtent(facts, 0, facts, arguments[1]);
                scrollTo(0, 60); document.querySelector('.scroll').scrollTop = 200""",
        link,
        len(jobs[20].id),
    )
    assert page.run(state) == ["job 20", jobs[20].id, 60, 200]

    jobs[20].send("SUPPRESS")  # its row goes to the end, and its explanation changes
    page.shows("#explanation", "It has suppressed offers")
    assert page.texts("#frameworks a")[-1] == "job 20"
    assert page.run(state)[:3] == ["job 20", jobs[20].id, 60] and page.run(state)[3] > 0
    page.run("document.querySelector('.scroll').scrollTop = 200")
    jobs[20].send("REVIVE")
    eventually("the timer's refresh", lambda: page.texts("#frameworks a")[20] == "job 20")
    assert page.run(state) == ["job 20", jobs[20].id, 60, 200]


def test_the_filter_finds_what_is_typed_and_the_address_follows(lab: Lab, page: Page) -> None:
    proxy = lab.proxy("rules: [{name: retired, match: {name: chronos}, reject: Use Metronome}, {name: all}]")
    lab.framework("Übung  ΣΟΦΙΑ", principal="análisis", user="ann")
    lab.framework("a.c (1)", user="bob", role="batch")
    lab.framework("axc", user="root")
    lab.new_framework("chronos", principal="cron-team", user="eve").refusal()
    page.open(proxy)
    for text, expected in [
        (" übung σοφια  ", "Übung ΣΟΦΙΑ"),
        ("retired", "chronos"),
        ("ANÁLISIS", "Übung ΣΟΦΙΑ"),
        ("cron-team", "chronos"),
        ("a.c (", "a.c (1)"),
        ("eve", "chronos"),
        ("batch", "a.c (1)"),
        ("rejected", "chronos"),
        ("bob", "a.c (1)"),
    ]:
        page.filter(text, [expected])
    page.filter("a&c#", [])
    assert page.text("#unlisted") == "No framework fits the filter."
    assert "frameworks" not in proxy.admin("/api/status?filter=%FF").json()

    page.filter("n", ["chronos", "Übung ΣΟΦΙΑ"])
    page.choose("Übung ΣΟΦΙΑ")
    page.choose("chronos")
    page.browser.back()
    eventually("the explanation before", lambda: page.texts("#explanation h2") == ["Übung ΣΟΦΙΑ"])
    page.open(proxy, page.run("return location.hash"))
    assert page.browser.find_element("id", "filter").get_property("value") == "n"
    assert (page.texts("#frameworks a"), page.texts("#explanation h2")) == (
        ["chronos", "Übung ΣΟΦΙΑ"],
        ["Übung ΣΟΦΙΑ"],
    )


def test_a_long_name_breaks_no_column_and_a_phone_shows_the_explanation(
    lab: Lab, cluster: Cluster, page: Page
) -> None:
    add_racks(cluster)
    proxy = lab.proxy(POLICY)
    lab.framework("Spark nightly")
    page.open(proxy)
    row, columns = page.box("#frameworks tr"), page.box("#frameworks td:nth-child(3)")
    lab.framework("Spark " + "x" * 300)
    for n in range(12):
        lab.framework(f"job {n}", role="r" * 200)
    page.shows("#frameworks", "job 11")
    assert page.box("#frameworks td:nth-child(3)")["width"] == pytest.approx(columns["width"], abs=20)
    assert (
        page.run(
            "return Math.max(...[...document.querySelectorAll('#frameworks tr')]"
            ".map((row) => row.offsetHeight))"
        )
        <= row["height"] + 1
    )
    page.picture("long-names")

    page.resize(390, 700)
    page.picture("phone-list")
    page.choose("Spark nightly")
    eventually("the explanation to be in view", lambda: 0 <= page.box("#explanation h2")["top"] < 100)
    assert page.run("return document.documentElement.scrollWidth") <= 390
    assert page.box(".blamed code")["height"] < 25 and page.box(".funnel")["right"] <= 390
    page.picture("phone-explanation")
    page.run("document.querySelector('#cards').scrollIntoView()")
    page.picture("phone-cards")


def test_the_page_says_what_is_wrong_with_the_policy(lab: Lab, cluster: Cluster, page: Page) -> None:
    cluster.add_agent("a", resources="cpus:4;mem:1024")
    proxy = lab.proxy("rules: [{name: closed, reject: Not today}]")
    lab.new_framework("early").refusal()
    page.open(proxy)
    assert "former" not in page.text("main")

    proxy.reload("quotas: {greedy: {guarantee: {cpus: 100}}}")
    page.shows(".quotas", "exceed cluster capacity")
    assert "greedy not in force cpus, in the policy: 100 guaranteed" in page.text(".quotas")
    assert "A quota is not in force" in page.text("#alerts")
    assert "former policy" in page.text("#frameworks")
    assert "A former policy rejected" in page.text(".verdict") and "admits its roles" in page.text(".verdict")

    proxy.reload("rules:\n" + "".join(f"- {{name: r{n}, wrong{n}: 1}}\n" for n in range(15)), result="error")
    page.shows("#alerts", "12 more")
    assert "wrong2" in page.text("#alerts") and "wrong3" not in page.text("#alerts")
    page.picture("errors")
    page.browser.find_element("css selector", "#alerts summary").click()
    proxy.policy_file.unlink()
    page.shows("#alerts", "The policy file has been deleted")
    assert "wrong14" in page.text("#alerts")

    proxy.reload("rules: []")
    page.shows("#health", "policy in force")
    assert page.text("#alerts") == ""


def test_a_mended_policy_is_no_longer_blamed_while_another_framework_holds_every_offer(
    lab: Lab, cluster: Cluster, page: Page
) -> None:
    cluster.add_agent("a", "rack:r1")
    policy = "rules: [{name: jobs, match: {name: job}, constraints: [rack == %s]}]"
    proxy = lab.proxy(policy % "r2")
    lab.framework("hoarder").offer()
    lab.framework("job")
    page.open(proxy)
    page.choose("job")
    assert page.texts(".blamed code") == ["rack == r2"]
    proxy.reload(policy % "r1")
    page.shows(".funnel", "rack == r1")
    assert page.texts(".blamed") == [] and "rack" not in page.text(".verdict")
    page.shows("#explanation", "'hoarder'")
    assert "hoarder 1 offer, the oldest for" in page.text(".offers")


def test_a_framework_that_is_away_and_a_master_that_is_down(lab: Lab, cluster: Cluster, page: Page) -> None:
    cluster.add_agent("a")
    proxy = lab.proxy("rules: [{name: all}]")
    lab.framework("gone", failover_timeout=3600).close()
    page.open(proxy)
    page.shows("#frameworks", "gone away all")
    assert "It has left" in page.text(".verdict")
    cluster.sim.kill_leader()
    page.shows("#health", "master down")
    page.shows("#health", "agents unknown")
    assert "cannot reach a leading master" in page.text("#alerts")


def test_a_standby_says_where_the_frameworks_are(
    lab: Lab, zookeeper: ZooKeeper, path: str, page: Page
) -> None:
    config = f"high_availability: {{zookeeper: 'zk://127.0.0.1:{zookeeper.port}{path}'}}"
    lab.proxy(config=config)
    lab.framework("job")
    standby = lab.new_proxy(config=config).start("/health")
    standby.logged("standing by")
    page.open(standby)
    page.shows("#health", "master up")
    assert page.texts("#health .tag") == ["standby", "master up"]
    assert f"It sends frameworks to the active proxy on {socket.gethostname()}" in page.text("#alerts")
    assert "No framework has subscribed" not in page.text("body")
