"""The page in a real browser."""

import pytest

from tests.pipelines.report.browser import COMPLAINTS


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
    assert browser.value("document.querySelectorAll('main script, img, main a').length") == 0
    assert browser.value("document.documentElement.scrollWidth") <= 360
    assert browser.seen(*COMPLAINTS) == []
    assert browser.requests() == [(hostile / "report.html").as_uri()]


def test_the_browser_would_notice_a_request_and_an_error(browser, tmp_path):
    (tmp_path / "bad.html").write_text('<img src="absent.png"><svg><text dy="x"/></svg>')
    browser.open(tmp_path / "bad.html")
    assert "absent.png" in browser.requests()[-1]
    assert any("attribute dy" in event["entry"]["text"] for event in browser.seen(*COMPLAINTS))
