import pytest
from console_browser import Browser


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("chromium")) as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    """The test fails if its pages throw, or break their Content-Security-Policy."""
    chromium.complaints.clear()
    yield chromium
    chromium.open("about:blank")
    assert chromium.complaints == []
