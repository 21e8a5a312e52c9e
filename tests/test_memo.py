from sam3d.common.memo import Memo


def test_the_least_recently_used_value_goes_first():
    memo, made = Memo(250, len), []
    for key in "abacab":
        memo.get(key, lambda key=key: made.append(key) or key * 100)
    assert made == ["a", "b", "c", "b"]


def test_an_oversized_value_is_kept_until_another_is_asked_for():
    memo, made = Memo(10, len), []
    for key in "aaba":
        memo.get(key, lambda key=key: made.append(key) or key * 100)
    assert made == ["a", "b", "a"]
