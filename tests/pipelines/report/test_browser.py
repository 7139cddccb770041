"""The page in a real browser, driven over the DevTools pipe, which opens no port."""

import itertools
import json
import os
import select
import shutil
import subprocess

import pytest

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --remote-debugging-pipe"
)
COMPLAINTS = ("Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown")


class Browser:
    def __init__(self, program, profile):
        flags = [
            *FLAGS.split(),
            f"--user-data-dir={profile}",
            "--host-resolver-rules=MAP * ^NOTFOUND",
        ]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")  # without which Chromium refuses to run as root
        # Chromium takes commands on descriptor 3 and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", program, *flags]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self.numbers, self.unread, self.events, self.session = itertools.count(1), b"", [], {}

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 120)[0], "Chromium is silent"
            chunk = self.process.stdout.read(2**20)
            assert chunk, "Chromium has quit"
            self.unread += chunk
        raw, _, self.unread = self.unread.partition(b"\0")
        message = json.loads(raw)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        request = {"id": next(self.numbers), "method": method, "params": params} | self.session
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (reply := self.receive()).get("id") != request["id"]:
            pass
        return reply["result"]

    def open(self, path, width=1280):
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.call(f"{domain}.enable")
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **screen)
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def value(self, expression):
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        return result["result"]["value"]

    def seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def requests(self):
        return [event["request"]["url"] for event in self.seen("Network.requestWillBeSent")]

    def close(self):
        self.process.communicate(b'{"id": 0, "method": "Browser.close"}\0', timeout=120)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not on the PATH")
    browser = Browser(program, tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_shows_its_figures_offline_and_without_error(browser, small, width):
    browser.open(small / "report.html", width)
    # 6 x 7e9 x 125e6 FLOPs at 989e9 x 0.4 a second are 3,686 GPU-hours.
    assert browser.value("document.querySelector('.lead').innerText") == (
        "Of 325 tokens, D = 125 survive deduplication (38.5%). That is under 0.001% of the 140B "
        "tokens that a model of 7B parameters needs. Training it on these alone "
        "for 1,000,000 epochs takes 19.2 days on 8 GPUs and costs $9,216."
    )
    tiles = browser.value("[...document.querySelectorAll('.value')].map(e => e.innerText)")
    assert tiles == ["325", "125", "5.25e18", "19.2 days", "$9,216"]
    plots = browser.value("[...document.querySelectorAll('svg')].map(e => e.getBBox().height)")
    assert len(plots) == 7
    assert min(plots) > 200
    assert browser.value("document.documentElement.scrollWidth") <= width
    assert browser.seen(*COMPLAINTS) == []
    assert browser.requests() == [(small / "report.html").as_uri()]


def test_markup_in_the_corpus_is_shown_and_never_acted_on(browser, hostile):
    browser.open(hostile / "report.html", 360)
    assert "<script>alert(1)</script><img src=x.png>" in browser.value("document.body.innerText")
    assert browser.value("document.querySelectorAll('script, img, main a').length") == 0
    assert browser.value("document.documentElement.scrollWidth") <= 360
    assert browser.seen(*COMPLAINTS) == []
    assert browser.requests() == [(hostile / "report.html").as_uri()]


def test_the_browser_would_notice_a_request_and_an_error(browser, tmp_path):
    (tmp_path / "bad.html").write_text('<img src="absent.png"><svg><text dy="x"/></svg>')
    browser.open(tmp_path / "bad.html")
    assert "absent.png" in browser.requests()[-1]
    assert any("attribute dy" in event["entry"]["text"] for event in browser.seen(*COMPLAINTS))
