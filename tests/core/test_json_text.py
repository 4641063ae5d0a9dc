import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cstai_daemon.core.errors import InputError
from cstai_daemon.core.json_text import parse_json

confusing_text = st.text('[]{}"\\\nn', max_size=8)


def nested(depth, texts):
    value = "[" * 100
    for level in range(depth):
        text = texts[level % len(texts)]
        value = {text: value} if level % 2 else [text, value, text]
    return value


@given(st.lists(confusing_text, min_size=1, max_size=5))
def test_brackets_quotes_and_backslashes_in_strings_do_not_change_the_depth(texts):
    deepest = nested(64, texts)
    assert parse_json(json.dumps(deepest).encode(), "it", "INVALID_TASK") == deepest

    with pytest.raises(InputError, match="depth limit of 64"):
        parse_json(json.dumps(nested(65, texts)).encode(), "it", "INVALID_TASK")


@pytest.mark.parametrize(
    "content",
    [rb'"\ud83d"', rb'{"\uDE00": 1}', b'"\xed\xa0\xbd"', b'\xff\xfe"\0\x3d\xd8"\0'],
)
def test_half_a_surrogate_pair_is_refused(content):
    with pytest.raises(InputError, match=r"surrogate|continuation"):
        parse_json(content, "it", "INVALID_TASK")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_whole_surrogate_pair_is_read(encoding):
    content = r'["\ud83d\ude00", "😀"]'.encode(encoding)
    assert parse_json(content, "it", "INVALID_TASK") == ["😀", "😀"]
