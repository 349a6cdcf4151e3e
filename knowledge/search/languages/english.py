"""English search patterns."""

import re

_COURTESY_WORDS = "dear hello hey hi kindly please pls plz thank thanks"
_FUNCTION_WORDS = """
    a about am an and any are as at be been being but by can could d did do does for from had has have he her here
    his how i if in into is it its just know like ll m may me might my of on or our re s she should so some t
    tell than that the their them then there these they this those to us ve want was we were what when where which who
    why will with would you your
"""

STOP_WORDS = f"{_COURTESY_WORDS} {_FUNCTION_WORDS}".split()
COURTESY_PATTERN = re.compile(rf"\b(?:{'|'.join(_COURTESY_WORDS.split())})\b(?: (?:there|team|you)\b)?")
"""Matches in normalised text."""
REFUSAL_PATTERN = re.compile(
    r"(?:(?:^|[.!?,;] *|\bplease )(?:do not|don['’]?t|never)"
    r"|(?:\bnot|n['’]?t|no longer) (?:want|wish)(?: you)? to) (\w+)",
    re.IGNORECASE,
)
"""Group 1 is the refused action."""
NEGATION_PATTERN = re.compile(r"\b(?:no|not|never|dont|cant|cannot|without|stop|avoid)\b|n['’]t", re.IGNORECASE)
OPPOSITE_PARTICLES = ({"on", "off"}, {"in", "out"}, {"in", "up"}, {"up", "down"}, {"with", "without"})
