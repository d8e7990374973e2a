"""The metrics, and the alerts, dashboard and manual that name them."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from lab import Cluster, Lab
from lab.proxy import ROOT

MONITORING = ROOT / "deploy/monitoring"
POLICY = r"""
    rules:
      - name: spark
        constraints: ['os !~ "win\d"', rack == r1]
        limits: {total: {cpus: 100, mem: 100000}, reclaim: {among: principal, after: 1m}}
        tasks: {max_run_time: 1h}
    quotas: {dev/ann: {limit: {cpus: 4}}}
    pools: {matlab: {amount: 10}}
    reservations: [{name: kafka, role: kafka, count: 1, each: {cpus: 1}}]
    """


def promtool(*arguments: object, text: str = "") -> None:
    result = subprocess.run(["promtool", *map(str, arguments)], input=text, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture
def metrics(lab: Lab, cluster: Cluster) -> str:
    cluster.add_agent("one", "rack:r1")
    proxy = lab.proxy(POLICY, f"master: {{ca_file: {lab.authority.certificate}}}")
    proxy.await_metric("reservations_placed", 1)
    lab.framework("a name that is no label").run("t")
    return proxy.admin("/metrics").text


def test_the_metrics_are_well_formed_and_documented(metrics: str) -> None:
    promtool("check", "metrics", text=metrics)
    assert "no label" not in metrics
    assert 'mesos_proxy_calls_total{type="ACCEPT",code="202"} 1\n' in metrics
    assert not re.search(r"^mesos_proxy_processing_seconds_count\S+ 0$", metrics, re.M)
    manual = (ROOT / "docs/metrics.md").read_text()
    documented = re.findall(r"^\| `(\w+)` \| (?:counter|gauge|histogram) ", manual, re.M)
    assert set(re.findall(r"^# TYPE mesos_proxy_(\w+)", metrics, re.M)) == set(documented)


def test_the_alerts_fire_when_they_should_and_name_real_metrics(metrics: str) -> None:
    promtool("test", "rules", MONITORING / "alerts_test.yaml")
    named = set(re.findall(r"mesos_proxy_\w+", (MONITORING / "alerts.yaml").read_text()))
    assert named and named <= set(re.findall(r"^\w+", metrics, re.M))


def test_every_query_of_the_dashboard_yields_the_labels_of_its_legend(metrics: str, tmp_path: Path) -> None:
    series = [{"series": f'{name}{{job="proxy",{labels}}}', "values": "1+1x10"}
              for name, labels in re.findall(r"^(\w+)(?:\{(.*)\})? \S+$", metrics, re.M)]
    checks = []
    for panel in json.loads((MONITORING / "dashboard.json").read_text())["panels"]:
        for target in panel["targets"]:
            query = target["expr"].replace("$job", "proxy").replace("$__rate_interval", "5m")
            for label in re.findall(r"\{\{(\w+)\}\}", target["legendFormat"]):
                query = f'({query}) unless on ({label}) vector(1)'  # drops the results that lack the label
            checks.append({"expr": f"count({query}) > bool 0", "eval_time": "10m",
                           "exp_samples": [{"labels": "{}", "value": 1}]})
    assert checks
    (cases := tmp_path / "dashboard_test.json").write_text(
        json.dumps({"tests": [{"interval": "1m", "input_series": series, "promql_expr_test": checks}]}))
    promtool("test", "rules", cases)
