"""Who may give an order, and what an order may say."""

import itertools
import json
import socket
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import PATIENCE, Lab, eventually, fetch, run_command
from lab.orders import Operator, basic, write_state
from sim.codec import delimited, varint

HOLD = {"kind": "hold", "selector": "user=ann", "duration": "1h", "reason": "x"}


@pytest.fixture
def olga(lab: Lab) -> Operator:
    operator = Operator(lab)
    (token := lab.folder / "token").write_text("readers-token")
    operator.proxy = lab.proxy(config=operator.config(f"token_file: {token}"))
    return operator


def test_without_operators_nobody_gives_orders(lab):
    olga = Operator(lab)
    olga.proxy = proxy = lab.proxy()
    assert olga.post(**HOLD).status == 403
    assert fetch(proxy.admin_port, "/api/orders/x", method="DELETE").status == 403
    assert "admin.operators_file" in olga.refused("lift", "x") and olga.orders() == {}


def test_only_an_operator_gives_or_lifts_an_order(olga):
    port = olga.proxy.admin_port
    assert olga.post(**HOLD, name="stands").status == 201
    token = {"Authorization": "Bearer readers-token"}
    for headers in ({"Authorization": ""}, basic("olga", "wrong"), token, basic("olga", "readers-token")):
        assert olga.post(headers, **HOLD).status == 401
        assert fetch(port, "/api/orders/stands", headers=headers, method="DELETE").status == 401
    assert fetch(port, "/api/orders").status == 401
    assert fetch(port, "/api/orders", headers=token).status == 200
    assert list(olga.orders()) == ["stands"] and "rule" in olga.give("usage")
    assert Operator.SECRET not in olga.proxy.log()


def test_no_other_site_can_make_a_browser_give_an_order(olga):
    port = olga.proxy.admin_port
    rebound = {"Host": f"evil.example:{port}", "Origin": f"http://evil.example:{port}"}
    for headers, status in (
        ({"Origin": "http://evil.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": f"http://127.0.0.1:{port + 1}"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Host": "evil.example"}, 403),
        (rebound | {"Sec-Fetch-Site": "same-origin"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
    ):
        assert olga.post(headers, **HOLD).status == status, headers
    asking = {"Origin": "http://evil.example", "Access-Control-Request-Method": "POST"}
    assert (
        "Access-Control-Allow-Origin" not in fetch(port, "/api/orders", None, asking, None, "OPTIONS").headers
    )
    assert olga.orders() == {}
    assert olga.post({"Origin": f"http://127.0.0.1:{port}"}, **HOLD).status == 201


@pytest.mark.parametrize("rest", ["", "oleg another\n"], ids=["the-last", "one-of-two"])
def test_a_secret_that_is_withdrawn_stops_working(olga, rest):
    olga.give("hold", "user=ann", "--for", "1h", "--reason", "x", "--name", "stands")
    olga.file.write_text(rest)
    eventually("the refusal", lambda: olga.post(**HOLD, preview=True).status == 401)
    assert "401" in olga.refused("lift", "stands") and "401" in olga.refused("orders")


@pytest.mark.parametrize("how", ["deleted", "moved", "malformed"])
def test_nobody_is_an_operator_while_their_file_cannot_be_read(olga, how):
    good = olga.file.read_text()
    if how == "malformed":
        olga.file.write_text(good + "oleg\n")
    else:
        olga.file.unlink() if how == "deleted" else olga.file.rename(olga.file.with_name("aside"))
    olga.proxy.logged("nobody is an operator")
    assert "cannot be read" in olga.refused("hold", "user=ann", "--for", "1h", "--reason", "x")
    assert "401" in olga.refused("orders")
    olga.file.write_text(good)
    eventually("her return", lambda: olga.post(**HOLD).status == 201)


def test_a_flood_of_guesses_is_slowed_and_does_not_lock_the_operator_out(olga):
    guessers, done, statuses = 60, threading.Event(), []

    def guess() -> None:
        while not done.is_set():
            statuses.append(olga.post(basic("olga", f"guess-{len(statuses)}"), **HOLD).status)

    with ThreadPoolExecutor(guessers) as pool:
        start = time.monotonic()
        flood = [pool.submit(guess) for _ in range(guessers)]
        try:
            eventually("the flood", lambda: len(statuses) > 20)
            olga.give("hold", "user=ann", "--for", "1h", "--reason", "x")
            guesses, seconds = len(statuses), time.monotonic() - start
        finally:
            done.set()
        for guesser in flood:
            guesser.result()
    assert set(statuses) == {401} and guesses <= 15 + guessers * (1 + seconds / 5)
    assert "wrong credentials" in olga.proxy.log() and "guess-" not in olga.proxy.log()


def test_a_slowed_connection_tries_one_secret_at_a_time(olga):
    def request(secret: str) -> bytes:
        body = json.dumps(HOLD)
        head = f"POST /api/orders HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
        login = basic("olga", secret)["Authorization"]
        return f"{head}Content-Type: application/json\r\nAuthorization: {login}\r\n\r\n{body}".encode()

    address = ("127.0.0.1", olga.proxy.admin_port)
    with socket.create_connection(address, PATIENCE) as connection, connection.makefile("rb") as answers:
        connection.sendall(b"".join(request(f"guess-{n}") for n in range(15)) + request(Operator.SECRET))
        lines = (line.split()[1] for line in answers if line.startswith(b"HTTP/"))
        statuses = list(itertools.islice(lines, 16))
    assert statuses[:6] == [b"401"] * 6 and statuses[-2:] == [b"429"] * 2
    assert olga.orders() == {}


def test_a_reason_stays_text_and_a_name_is_plain(olga):
    for key, text in (("name", "<b>"), ("name", "a\nb"), ("name", ".."), ("reason", "a\nb"), ("reason", " ")):
        answer = olga.post(**HOLD | {key: text})
        assert answer.status == 400 and key in answer.text
    for key in ("name", "reason", "selector"):
        assert olga.post(**HOLD | {key: "user=" + "x" * 2000}).status == 400
        try:
            assert olga.post(**HOLD | {key: "x" * (1 << 20)}).status == 413
        except ConnectionError:
            pass  # refused while it was still being sent
    assert "500 bytes" in olga.refused("hold", "user=ann", "--for", "1h", "--reason", "x" * 100_000)
    assert olga.orders() == {}

    markup = '<img src=x onerror="alert(1)"> é \\ $(id)'
    olga.give("hold", "user=a\n\x1b[2Jb", "--for", "1h", "--reason", markup, "--name", "odd")
    assert olga.orders()["odd"]["reason"] == markup
    assert "\x1b" not in olga.give("orders") + olga.proxy.log()


def test_at_most_a_thousand_orders_stand(lab):
    def stored(name: str) -> bytes:
        texts = {1: name, 2: "hold", 3: "olga", 4: "x", 7: "user=ann"}
        until = varint(6 << 3 | 1) + struct.pack("<d", time.time() + 3600)
        return b"".join(delimited(field, text.encode()) for field, text in texts.items()) + until

    olga = Operator(lab)
    olga.proxy = lab.new_proxy(config=olga.config())
    write_state(olga.proxy, {f"order/o{number}": stored(f"o{number}") for number in range(997)})
    olga.proxy.start()
    with ThreadPoolExecutor(8) as senders:
        statuses = sorted(senders.map(lambda _: olga.post(**HOLD).status, range(8)))
    assert statuses == [201] * 3 + [409] * 5 and len(olga.orders()) == 1000


@pytest.mark.parametrize(
    "config, warning",
    [
        ("admin: {address: '0.0.0.0:9055', operators_file: ops}", "without TLS"),
        ("admin: {operators_file: ops}\nhigh_availability: {zookeeper: 'zk://127.0.0.1:1/p'}", "password"),
        ("admin: {operators_file: ops}\nhigh_availability: {zookeeper: 'zk://u:p@127.0.0.1:1/p'}", ""),
    ],
)
def test_check_warns_where_orders_are_not_safe(tmp_path, config, warning):
    for name, text in (("ops", "olga secret"), ("config.yaml", config), ("policy.yaml", "version: 1")):
        (tmp_path / name).write_text(text + "\n")
    result = run_command("check", "policy.yaml", "--config", "config.yaml", cwd=tmp_path)
    said = [line for line in (result.stdout + result.stderr).splitlines() if "operators" in line]
    assert result.returncode == 0 and [warning in line for line in said] == ([True] if warning else [])
