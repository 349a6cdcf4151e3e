"""Chinese search patterns."""

import re

STOP_WORD_PATTERN = re.compile(
    "请问|为什么|什么|怎么样|怎么|怎样|如何|哪些|哪里|多少|可以|你们|我们|一下|[的了吗呢吧啊是哪谁我你您]"
)
COURTESY_PATTERN = re.compile("请问|[你您]好|谢谢")
REFUSAL_PATTERN = re.compile(r"(?:不要|不想|请别|请勿|^别)(?:帮我|给我)?(\w\w)")
"""Group 1 is the refused action."""
NEGATION_PATTERN = re.compile("[不别勿没]|无法")
