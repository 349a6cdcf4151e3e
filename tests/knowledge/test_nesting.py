import json

import pytest

from knowledge.errors import KnowledgeError
from knowledge.nesting import MAX_NESTING_LEVELS, NestingError, load_json
from knowledge.readers.files import read_content

ENTRY = '{"question": "Refund?", "answer": "Yes"}'


def nest_arrays(depth):
    return "[" * (depth - 1) + ENTRY + "]" * (depth - 1)


def nest_objects(depth):
    return '{"group": ' * (depth - 1) + ENTRY + "}" * (depth - 1)


def nest_block_sequences(depth):
    return "- " * (depth - 1) + ENTRY


def nest_front_matter(depth):
    return f"---\ntags: {nest_arrays(depth - 1)}\n---\nYes"


FORMATS = pytest.mark.parametrize(
    ("suffix", "build_text"),
    [
        (".json", nest_arrays),
        (".json", nest_objects),
        (".yaml", nest_arrays),
        (".yaml", nest_objects),
        (".yaml", nest_block_sequences),
        (".md", nest_front_matter),
    ],
)


@FORMATS
def test_file_at_nesting_limit_is_read(suffix, build_text):
    [source] = read_content(build_text(MAX_NESTING_LEVELS).encode(), suffix, "faq")
    assert source.passages[0].text == "Yes"


@FORMATS
@pytest.mark.parametrize("depth", [MAX_NESTING_LEVELS + 1, 100_000])
def test_file_above_nesting_limit_is_rejected_with_limit_in_error(suffix, build_text, depth):
    with pytest.raises(KnowledgeError, match="the limit is 100 levels"):
        read_content(build_text(depth).encode(), suffix, "faq")


@pytest.mark.parametrize("suffix", [".json", ".yaml"])
def test_sibling_collections_do_not_count_as_nesting(suffix):
    assert len(read_content(f"[{', '.join([ENTRY] * 200)}]".encode(), suffix, "faq")) == 1


@pytest.mark.parametrize("value", ["[" * 200, '"' + "{" * 200, ["\\", "[" * 200]], ids=["plain", "quote", "backslash"])
def test_brackets_in_json_strings_do_not_count_as_nesting(value):
    assert load_json(json.dumps(value)) == value


def test_closing_brackets_in_json_strings_do_not_reduce_depth():
    with pytest.raises(NestingError):
        load_json('["]", ' * 200 + "0" + "]" * 200)


def test_unterminated_json_string_is_syntax_error():
    with pytest.raises(json.JSONDecodeError):
        load_json('["' + '\\"[' * 100_000)
