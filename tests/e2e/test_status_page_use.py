"""The status page with the keyboard, on a narrow screen, and while things change under it."""

from selenium.webdriver import Keys

from lab import Cluster, Lab, eventually, task
from lab.browser import Page
from lab.net import fetch
from lab.steps import recover

FOCUS = "return document.activeElement.id || document.activeElement.innerText"


def is_on_screen(page: Page, selector: str) -> bool:
    box = page.box(selector)
    return box["height"] > 0 and 0 <= box["top"] < page.run("return innerHeight")


def test_a_selection_between_two_ticking_ages_stays(lab: Lab, page: Page) -> None:
    page.open(lab.proxy())
    selected = page.browser.execute_async_script(
        """const done = arguments[0];
           import('./dom.js').then(({show}) => {
             show('unlisted', 'for 9 s job-a and for 119 s job-b');
             const sentence = document.getElementById('unlisted').firstChild;
             getSelection().setBaseAndExtent(sentence, 8, sentence, 13);
             show('unlisted', 'for 14 s job-a and for 2 min job-b');
             done([getSelection().toString(), sentence.data]);
           })"""
    )
    assert selected == ["job-a", "for 14 s job-a and for 2 min job-b"]


def test_enter_leads_to_the_explanation_and_back_and_alerts_stay_in_view(lab: Lab, page: Page) -> None:
    proxy = lab.proxy("rules: [{name: all}]")
    jobs = [lab.framework(f"job {n}") for n in range(8)]
    page.resize(400, 400)
    page.open(proxy)
    assert page.run("return location.hash") == f"#framework={jobs[0].id}"

    page.browser.find_element("link text", "job 3").send_keys(Keys.ENTER)
    eventually("the focus on the explanation", lambda: page.run(FOCUS) == "explanation")
    assert page.texts("#explanation h2") == ["job 3"] and is_on_screen(page, "#explanation h2")
    assert not is_on_screen(page, "h1")

    proxy.reload("wrong: 1", result="error")
    page.shows("#alerts", "unknown key 'wrong'")
    assert is_on_screen(page, "#alerts b")
    proxy.stop()
    page.shows("#alerts", f"The browser gets no answer from 127.0.0.1:{proxy.admin_port}")
    assert is_on_screen(page, "#alerts b")

    page.browser.switch_to.active_element.send_keys(Keys.TAB)
    page.browser.switch_to.active_element.send_keys(Keys.ENTER)
    assert page.run(FOCUS) == "job 3"


def test_guards_refusals_and_drops_are_told_in_words(lab: Lab, cluster: Cluster, page: Page) -> None:
    cluster.add_agent("a", resources="cpus:4;mem:1024")
    expired = "".join(f"- {{name: old{n}, until: 2020-01-01, constraints: [x == y]}}\n" for n in range(8))
    proxy = lab.proxy(
        "rules:\n"
        "- {name: gpus, match: {name: picky}, offers: {resources: [gpus]}}\n"
        "- {name: all, limits: {total: {mem: 512}}}\n"
        "guards:\n" + expired + "- {name: small, tasks: {max: {cpus: 1}}, except: [{principal: ann}]}\n"
    )
    lab.framework("picky")
    page.open(proxy)
    page.shows("#explanation", "because the agent has nothing to show")
    job = lab.framework("job")
    offer = job.offer()
    job.launch(offer, task(offer, "large", "cpus:2;mem:32"))
    job.refused("large")
    job.run("t", "cpus:1;mem:64")
    page.shows(".limits", "64 of 512 MB mem")
    page.choose("job")
    line = next(n for n, text in enumerate(proxy.policy_file.read_text().split("\n"), 1) if "small" in text)
    assert f"(small, line {line})" in page.text("[data-key='Recent refusals']")
    assert page.texts(".guards b")[0] == "small"
    assert "makes an exception for principal 'ann'" in page.text(".guards")


def test_figures_that_were_never_known_are_not_called_the_last_known(lab: Lab, page: Page) -> None:
    lab.start_cluster(operator_credentials={"operator": "secret"})
    page.open(lab.proxy("pools: {matlab: {amount: 1}}"))
    page.shows(".pools", "What is in use is not known yet")


def test_the_page_follows_a_master_failover_behind_a_token_and_tls(lab: Lab, page: Page) -> None:
    cluster = lab.start_cluster(outages=True)
    cluster.add_agent("a")
    server = lab.authority.issue("proxy")
    tls = f"{{certificate_file: {server.certificate}, key_file: {server.key}}}"
    proxy = lab.new_proxy(
        "rules: [{name: all, limits: {total: {cpus: 2}}}]", f"admin: {{token_file: token, tls: {tls}}}"
    )
    (proxy.folder / "token").write_text("s3cret")
    proxy.start(until="")
    eventually("/ready", lambda: fetch(proxy.admin_port, "/ready", tls=lab.authority.client()).status == 200)
    job = lab.driver("job", checkpoint=True)
    job.run("t", "cpus:1;mem:32")
    page.open(proxy, login="admin:s3cret@", scheme="https")
    page.shows(".limits", "1 of 2 cpus job 1 cpus")

    cluster.fail_over(missing=["a"])
    page.shows(".limits", "These are the last known figures")
    cluster.return_agent("a")
    recover(cluster, job)
    job.run("u", "cpus:1;mem:32")
    page.shows(".limits", "2 of 2 cpus job 2 cpus")
    eventually("current figures", lambda: "last known" not in page.text(".limits") + page.text("#alerts"))
