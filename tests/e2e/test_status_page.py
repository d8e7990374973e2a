"""The status page in Chromium. With SCREENSHOT set to a file's name, it also saves a picture."""

import os
import shutil
from typing import Any, Iterator

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from lab import Cluster, Lab, eventually, fetch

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
      - {name: matlab, match: {name: simulations}, role: research, pools: {matlab: {per_task: 2}}}
      - {name: services, match: {name: marathon}, role: web, constraints: [appclass == web], mode: audit}
    pools:
      matlab: {amount: 10}
      public-ip: {items: [192.0.2.10, 192.0.2.11]}
    quotas:
      research: {guarantee: {cpus: 8}, limit: {cpus: 24}}
    reservations:
      - {name: kafka, role: kafka, count: 3, each: {cpus: 1}}
    """


@pytest.fixture
def browser() -> Iterator[Any]:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or "chromium"
    for flag in ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
                 "disable-component-update", "disable-sync", "window-size=1360,1020",
                 *(["no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service("chromedriver"), options=options) as started:
        yield started


@pytest.mark.simulated
def test_the_page_shows_the_cluster_and_keeps_names_as_text(lab: Lab, cluster: Cluster, browser: Any,
                                                            monkeypatch: pytest.MonkeyPatch) -> None:
    def texts(selector: str) -> list[str]:
        found: list[str] = browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)", selector)
        return found

    def quota() -> Any:
        answer = fetch(proxy.admin_port, "/api/status", headers={"Authorization": "Bearer s3cret"})
        return next(iter(answer.json().get("quotas", [])), {})  # none until the master has been asked

    for n in range(20):
        cluster.add_agent(f"agent{n}", f"rack:r{n % 5};appclass:{'spark' if n % 3 else 'web'}",
                          f"cpus:8;mem:{4096 if n % 4 == 0 else 16384}")
    proxy = lab.new_proxy(POLICY, config="admin: {token_file: token}")
    (proxy.folder / "token").write_text("s3cret")
    monkeypatch.chdir(proxy.folder)
    proxy.arguments[1] = proxy.policy_file.name  # a short name for the picture
    proxy.start().await_metric("reservations_placed", 3)
    proxy.logged("the quota of research is set")  # which rescinds offers
    simulations = lab.framework("simulations")
    for n in range(3):
        simulations.run(f"t{n}", "cpus:4;mem:1024")
    lab.framework("Spark nightly", user="etl")
    lab.framework("marathon").send("SUPPRESS")
    lab.framework(SCRIPT, user="<img src=x>")
    lab.new_framework("chronos").refusal()
    eventually("the quota's use", lambda: quota().get("consumed", 0) >= 12)

    origin = f"127.0.0.1:{proxy.admin_port}"
    browser.get(f"http://admin:s3cret@{origin}/")
    eventually("the frameworks", lambda: texts("#frameworks a"))
    assert texts("#frameworks a") == ["chronos", SCRIPT, "Spark nightly", "simulations", "marathon"]
    browser.find_element("link text", "Spark nightly").click()
    eventually("its explanation", lambda: texts("#explanation h2") == ["Spark nightly"])
    assert texts(".funnel tbody td:nth-child(4)") == ["20", "12", "9", "0"]
    assert texts(".funnel .blamed code") == ["appclas == spark"]
    assert {"6 of 10 used", "3 of 3 placed for kafka"} <= set(texts("#shares .quiet"))
    assert "research: cpus" in texts("#shares b")
    assert browser.execute_script("return document.querySelector('#shares .fill').style.width") == "60%"
    if picture := os.environ.get("SCREENSHOT"):
        eventually("starvation", lambda: texts("#frameworks a")[0] == "Spark nightly", patience=90)
        browser.save_screenshot(picture)

    proxy.reload("<b>: 1", result="error")
    browser.find_element("link text", SCRIPT).click()
    eventually("its explanation", lambda: texts("#explanation h2") == [SCRIPT])
    assert "unknown key '<b>'" in texts("#alerts")[0]
    assert texts("body script, body img, #alerts b") == []
    browser.find_element("id", "filter").send_keys("spark n")
    eventually("the filter", lambda: texts("#frameworks a") == ["Spark nightly"])

    requested = browser.execute_script("return performance.getEntriesByType('resource').map((e) => e.name)")
    assert requested and all(origin in address for address in requested)
    assert browser.get_log("browser") == []
    assert "default-src 'none'" in proxy.admin("/").headers["Content-Security-Policy"]

    proxy.stop()
    browser.find_element("link text", "Spark nightly").click()
    eventually("the warning", lambda: "does not answer" in texts("#alerts")[0])
