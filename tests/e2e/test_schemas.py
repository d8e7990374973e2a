"""The JSON Schemas agree with the loaders, on keys and on values."""

import json
import re
from collections.abc import Iterator
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import jsonschema
import pytest
import yaml

from lab.proxy import ROOT, run_command

Keys = tuple[str | int, ...]

# Between them, they have every mapping that the schemas describe.
SAMPLES = {"policy": """
    version: 1
    unmatched: pass
    rules:
      - name: a
        match: {name: [a, {regex: b}], source: [10.0.0.0/8], labels: {team: x}}
        mode: enforce
        role: dev/{user}
        constraints: [a == b, {any: [c exists]}]
        container: {containerizer: mesos}
        offers: {totals: true}
        pools: {p: {per_task: 1}}
    guards:
      - name: g
        match: {rule: a}
        except: [{task: t, until: "2100-01-01"}]
        container: {forbid: [root]}
        tasks: {require_labels: {owner: x}, set_env: {A: b}}
        offers: {min_refuse: 5s}
        limits: {total: {cpus: 1}, reclaim: {among: principal, after: 2m}}
    pools: {p: {amount: 2}}
    accounting: {labels: [team]}
    quotas: {r: {limit: {cpus: 1}}}
    reservations: [{name: n, role: r, count: 1, each: agent}]
    """, "config": """
    master: {address: "127.0.0.1:1", certificate_file: c, key_file: k}
    listeners: [{address: "127.0.0.1:2", tls: {certificate_file: c, key_file: k}}]
    admin: {tls: {certificate_file: c, key_file: k}, client_tls: {}}
    drivers: {dial_back: [10.0.0.0/8], tls: {}}
    failover_grace: 1h
    limits: {body_bytes: 1MiB, nesting: 20}
    high_availability: {zookeeper: "zk://127.0.0.1/p"}
    log_level: info
    """}


def schema_of(kind: str) -> Any:
    return json.loads((ROOT / f"config/schemas/{kind}.schema.json").read_text())


def complaints(kind: str, document: object, folder: Path) -> str:
    (folder / "policy").write_text("version: 1")
    (folder / kind).write_text(json.dumps(document))
    flags = ["--config", "config"] if kind == "config" else []
    said = run_command("check", "policy", *flags, cwd=folder).stderr
    return "\n".join(re.findall(r"(?m)^\w+:\d+:.*", said))  # of the text, and not of the files that it names


def walk(root: Any, schema: Any, value: Any, path: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """Each place in `value`, with the part of the schema that describes it."""
    if "$ref" in schema:
        yield from walk(root, reduce(getitem, schema["$ref"].split("/")[1:], root), value, path)
    elif "anyOf" in schema:
        fits = (option for option in schema["anyOf"]
                if jsonschema.Draft202012Validator({"$defs": root["$defs"], **option}).is_valid(value))
        yield from walk(root, next(fits), value, path)
    else:
        yield path, schema
        for key, inner in enumerate(value) if isinstance(value, list) else ():
            yield from walk(root, schema["items"], inner, (*path, key))
        for key, inner in value.items() if isinstance(value, dict) else ():
            part = schema.get("properties", {}).get(key, schema["additionalProperties"])
            yield from walk(root, part, inner, (*path, key))


def changed(kind: str, path: Keys, value: object) -> Any:
    """The sample with `value` at `path`, or without that key for Ellipsis."""
    document = holder = yaml.safe_load(SAMPLES[kind])
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    if value is ...:
        del holder[path[-1]]
    return document


@pytest.mark.parametrize("kind", SAMPLES)
def test_every_mapping_has_the_loaders_keys(kind, tmp_path):
    schema = schema_of(kind)
    jsonschema.Draft202012Validator.check_schema(schema)
    mappings = [(path, part) for path, part in walk(schema, schema, yaml.safe_load(SAMPLES[kind]))
                if "properties" in part]
    assert len({id(part) for _, part in mappings}) == json.dumps(schema).count('"properties"')
    for path, part in mappings:
        if isinstance(part.get("additionalProperties"), dict):
            continue  # it takes any resource's name
        said = complaints(kind, changed(kind, (*path, "zzzz"), 1), tmp_path)
        listed = re.search("the keys here are (.*)", said)
        assert listed and set(listed[1].split(", ")) == set(part["properties"]), path


@pytest.mark.parametrize("kind", SAMPLES)
def test_both_judge_a_changed_value_alike(kind, tmp_path):
    schema = schema_of(kind)
    validator = jsonschema.Draft202012Validator(schema)
    # What only the loader can know: that one key refers to another, and what a quota is left with.
    beyond_a_schema = re.compile("has no pool|a quota needs")
    for path, _ in list(walk(schema, schema, yaml.safe_load(SAMPLES[kind])))[1:]:
        for value in (..., "a b", [], {}):
            if value == [] and isinstance(path[-1], int):
                continue  # a schema cannot tell a list in a list from an alias, which is spliced
            document = changed(kind, path, value)
            said = complaints(kind, document, tmp_path)
            if not beyond_a_schema.search(said):
                assert validator.is_valid(document) == (not said), (path, value, said)


def test_the_files_that_are_shipped_fit():
    files = [path for path in (ROOT / "deploy").glob("examples/*.yaml") if ".cases" not in path.name]
    assert files
    for path in [*files, ROOT / "deploy/package/policy.yaml"]:
        jsonschema.validate(yaml.safe_load(path.read_text()), schema_of("policy"))
    config = ROOT / "deploy/package/config.yaml"
    jsonschema.validate(yaml.safe_load(config.read_text()), schema_of("config"))
