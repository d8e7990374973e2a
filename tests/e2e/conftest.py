from typing import Any, Iterator

import pytest

from lab import Lab
from lab.browser import Page, start_chromium


@pytest.fixture(scope="module")
def browser() -> Iterator[Any]:
    with start_chromium() as started:
        yield started


@pytest.fixture
def page(lab: Lab, browser: Any) -> Iterator[Page]:
    yield Page(browser)
    browser.get("about:blank")
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []
