"""The bot's fixed phrases, in the requester's language."""

from routing.phrases.detection import detect_first_language, detect_request_language
from routing.phrases.quoting import format_blockquote
from routing.phrases.renderer import PhraseRenderer

__all__ = ["PhraseRenderer", "detect_first_language", "detect_request_language", "format_blockquote"]
