"""Orders and accounts on the status page, in Chromium."""

from typing import Any

import pytest
from selenium.webdriver import ActionChains, Keys

from lab import Cluster, Lab, amounts, eventually
from lab.browser import Page
from lab.orders import Operator, accounts
from lab.steps import stand_aside

pytestmark = pytest.mark.simulated

MARKUP = '<img src=x onerror="alert(1)">'


class Mouse:
    def __init__(self, shown: Page) -> None:
        self.page = shown

    def find(self, selector: str) -> Any:
        return eventually(selector, lambda: self.page.browser.find_elements("css selector", selector))[0]

    def press(self, selector: str) -> None:
        self.find(selector).click()

    def type(self, selector: str, text: str) -> None:
        self.press(selector)
        self.keys(text)

    def choose(self, selector: str, option: str) -> None:
        self.find(selector).find_element("xpath", f"option[.='{option}']").click()

    def keys(self, *keys: str) -> None:
        ActionChains(self.page.browser).send_keys(*keys).perform()


class Keyboard(Mouse):
    """Reaches everything with the Tab key."""

    def reach(self, selector: str) -> None:
        wanted = self.find(selector)
        for _ in range(60):
            order = self.page.run(
                "return document.activeElement.compareDocumentPosition(arguments[0])", wanted
            )
            if order == 0:
                return
            if order & 4:
                self.keys(Keys.TAB)
            else:
                ActionChains(self.page.browser).key_down(Keys.SHIFT).send_keys(Keys.TAB).key_up(
                    Keys.SHIFT
                ).perform()
        raise AssertionError(f"Tab does not lead to {selector}")

    def press(self, selector: str) -> None:
        self.reach(selector)
        self.keys(Keys.ENTER)

    def type(self, selector: str, text: str) -> None:
        self.reach(selector)
        self.keys(text)

    def choose(self, selector: str, option: str) -> None:
        self.reach(selector)
        self.keys(Keys.HOME)
        while self.find(selector).get_attribute("value") != option:
            self.keys(Keys.DOWN)


def await_text(shown: Page, selector: str, text: str) -> None:
    eventually(f"'{text}' in {selector}", lambda: text in shown.text(selector))


@pytest.mark.parametrize("device", [Mouse, Keyboard])
def test_an_operator_signs_in_and_gives_and_lifts_each_kind_of_order(
    lab: Lab, cluster: Cluster, page: Page, device: type[Mouse]
) -> None:
    cluster.add_agent("a")
    olga, hand = Operator(lab), device(page)
    proxy = olga.start()
    job = lab.framework("job", principal="ann")
    job.run(MARKUP)
    job.offer()
    page.open(proxy)
    await_text(page, "#order-list", "No order stands")
    assert not page.texts("#give-order")

    def give(kind: str, **fields: str) -> None:
        hand.choose("#give-order [name=kind]", kind)
        for name, text in fields.items():
            hand.type(f"#give-order [name={name}]", text)
        hand.press("#give-order button")

    def lift(name: str) -> None:
        hand.press(f"#order-list button[value={name}]")
        await_text(page, "#orders", f"Order {name} is lifted")
        await_text(page, "#order-list", "No order stands")

    hand.type("[name=principal]", "olga")
    hand.type("[name=secret]", "wrong" + Keys.ENTER)
    await_text(page, "#order-outcome", "needs the principal and secret")
    hand.type("[name=secret]", Operator.SECRET + Keys.ENTER)
    await_text(page, "#operator", "Signed in as olga")

    give("hold", selector="principal=ann", duration="1h", name="loop", reason=MARKUP)
    await_text(page, "#order-outcome", "1 of 1 framework")
    await_text(page, "#order-list", MARKUP)
    job.wait("the rescind", lambda: not job.offers)
    await_text(page, "#explanation", "held by order 'loop'")
    page.picture("orders")
    lift("loop")
    job.offer()

    give("evict", selector="framework=job", duration="1h", name="out", reason="idle")
    await_text(page, "#listing", MARKUP)
    page.picture("orders-evict")
    assert not olga.orders()
    hand.press("#listing button.bad")
    job.status(MARKUP, "TASK_KILLED")
    lift("out")
    stand_aside(cluster, job)

    give("reserve", role="ml", each="cpus:1", count="2", duration="1h", name="ml", reason="training")
    eventually("the reservation", lambda: amounts(cluster.agent("a")["total_resources"]).get("cpus(ml)") == 2)
    lift("ml")
    assert not page.browser.find_elements("css selector", "img")

    olga.file.write_text("")
    eventually("the withdrawal", lambda: olga.post().status == 401)
    give("hold", selector="user=bob", duration="1h", reason="too late")
    await_text(page, "#sign-in", "Sign in")


def test_a_page_of_another_origin_cannot_use_the_browsers_login(lab: Lab, page: Page) -> None:
    olga = Operator(lab)
    (token := lab.folder / "token").write_text("readers-token")
    olga.proxy = proxy = lab.proxy(config=olga.config(f"token_file: {token}"))
    page.open(proxy, login=f"olga:{Operator.SECRET}@")
    page.browser.get(f"http://127.0.0.1:{lab.cluster.port}/version")
    page.run(
        """const form = document.body.appendChild(document.createElement("form"));
        Object.assign(form, {method: "POST", enctype: "text/plain", action: arguments[0]});
        Object.assign(form.appendChild(document.createElement("input")),
          {name: '{"kind": "hold", "duration": "1h", "reason": "x", "selector": "user', value: 'ann"}'});
        form.submit();""",
        f"http://127.0.0.1:{proxy.admin_port}/api/orders",
    )
    await_text(page, "body", "not taken from the page of another site")
    assert not olga.orders()


def test_the_chart_draws_the_accounts_by_each_grouping(lab: Lab, cluster: Cluster, page: Page) -> None:
    cluster.add_agent("a", resources="cpus:64;mem:4096")
    proxy = lab.proxy("accounting: {labels: [team]}")
    for number, principal in enumerate([MARKUP, *"bcdefghi"]):
        job = lab.framework(f"job-{number}", principal=principal)
        job.run(f"t{number}", f"cpus:{9 - number};mem:32")
        stand_aside(cluster, job)
    eventually("all nine accounts", lambda: len(accounts(proxy)) == 9)
    page.open(proxy)
    await_text(page, "#accounts .legend", "(others)")
    assert page.texts("#accounts .key .clipped") == [MARKUP, *"bcdefg", "(others)"]
    assert len(page.texts("#accounts .day")) == 30
    assert page.box("#accounts .colour-0")["height"] > 2 * page.box("#accounts .colour-6")["height"] > 0
    page.run("document.getElementById('accounts').scrollIntoView()")
    page.picture("accounts")

    Keyboard(page).choose("#accounts-by", "label:team")
    eventually("the other grouping", lambda: page.texts("#accounts .key .clipped") == ["(none)"])
    Mouse(page).choose("#accounts-resource", "mem")
    await_text(page, "#accounts .legend", "MB mem hours")
    page.resize(375, 700)
    assert page.run("return document.documentElement.scrollWidth") <= 375
