import unicodedata

import pytest

from sixnd.dedup.text import alphabet


@pytest.mark.parametrize("stretch", [1, 2, 3, 7])
def test_a_long_text_is_decomposed_a_stretch_at_a_time(monkeypatch, stretch):
    monkeypatch.setattr(alphabet, "_STRETCH", stretch)
    text = "\u0301\u0323a\u0301\u0345\u0323\u0651 ﷺé\u0323\u0f73 \U0001e900\U0001e944\U0001e94a" * 3
    assert alphabet.decompose(text) == unicodedata.normalize("NFKD", text)
