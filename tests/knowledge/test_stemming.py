import pytest

from knowledge.stemming import stem_word


@pytest.mark.parametrize(
    "words",
    [
        "ship ships shipped shipping",
        "cancel cancelled cancelling",
        "address addresses",
        "box boxes",
        "policy policies",
        "deliver delivered delivery deliveries",
        "delay delays delayed",
    ],
)
def test_inflections_share_stem_that_is_their_prefix(words):
    [stem] = set(map(stem_word, words.split()))
    assert all(word.startswith(stem) for word in words.split())


@pytest.mark.parametrize("word", ["", "taxi", "a-1042s", "cafés", "订单", "\ud800"], ids=ascii)
def test_word_without_english_suffix_is_unchanged(word):
    assert stem_word(word) == word
