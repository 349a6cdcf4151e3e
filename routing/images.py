"""Converts an image attachment to searchable text with a vision model."""

from dataclasses import replace

from routing.errors import ModelError
from routing.execution_log import ExecutionLog
from routing.models.chat import ChatMessage, ModelTier
from routing.models.gateway import ModelGateway
from routing.request import ParsedAttachment

_PROMPT = "Copy out any error message or other important text in this image, then say in one sentence what it shows."
_TIERS: tuple[ModelTier, ...] = ("cheap", "strong")


async def describe_image(
    attachment: ParsedAttachment, gateway: ModelGateway, execution_log: ExecutionLog
) -> ParsedAttachment:
    """Return `attachment` with a description as its text, or as unreadable if no model accepts images.

    Each tier is tried without a capability check, because litellm's capability list has false negatives.
    """
    if not attachment.image_url:
        return attachment
    for tier in filter(gateway.has_tier, _TIERS):
        try:
            completion = await gateway.complete_chat(
                tier, [ChatMessage("user", _PROMPT, (attachment.image_url,))], execution_log
            )
        except ModelError:
            continue
        if completion.text.strip():
            return replace(attachment, text=completion.text)
    return ParsedAttachment(attachment.name)
