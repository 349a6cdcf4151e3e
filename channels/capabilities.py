"""The capabilities that a channel declares. The bot's rules read these, and never a channel's name."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


class RawFileType(NamedTuple):
    name: str
    media_type: str


@dataclass(frozen=True, slots=True, kw_only=True)
class ChannelCapabilities:
    """Each default is the most restrictive choice, so a channel gets only the trust that it declares."""

    display_name: str
    """The channel's name inside a sentence."""

    access_model: Literal["anonymous", "verified_sender", "granted_role", "workspace"] = "anonymous"
    """How a message gets its role and identity.

    - `anonymous`: every sender is a customer with no identity.
    - `verified_sender`: a verified sender who is the only reader of the reply gets the role that lists them.
    - `granted_role`: the destination carries a role, which the credential that created it was granted.
    - `workspace`: the channel authenticates the team, and reports `Message.has_external_readers`.
    """
    thread_membership: Literal["same_destination", "participants", "channel"] = "same_destination"
    """Which messages can join the conversation that they reference.

    - `same_destination`: those whose reply destination equals the conversation's.
    - `participants`: those whose sender and reply address already participate, because references can be forged.
    - `channel`: all, because the channel controls who can post in a thread.
    """
    has_known_readers: bool = False
    """Whether a conversation's readers are known. If not, tools cannot search it on behalf of other readers."""
    has_trusted_timestamps: bool = False
    """Whether the channel sets `Message.sent_at`, and not the sender."""
    can_confirm_address: bool = False
    """Whether an unverified sender can prove their address by replying to a message that only it receives."""

    is_chat: bool = False
    """Whether messages are short and consecutive, have no salutation, and may address someone other than the bot."""
    needs_filtering: bool = False
    """Whether anyone, including an autoresponder, can send a message with arbitrary ids.

    Such messages are deduplicated by content, and pass through bounce handling, the filters and loop detection.
    """
    can_redeliver: bool = True
    """Whether an old message can arrive again, so that its deletion must leave a tombstone."""
    references_stored_threads: bool = False
    """Whether references are generated from stored conversations, so that an unknown one means an erased thread."""
    runs_on_every_node: bool = False
    """Whether every node receives its events. Otherwise only the leader listens."""
    supports_cancellation: bool = False
    """Whether the requester can cancel a message while it is being routed."""
    defers_attachments: bool = False
    """Whether attachments are downloaded by `Channel.enrich_message`, after the acknowledgement."""
    raw_file_type: RawFileType | None = None
    """How `Message.raw` is stored, or None to discard it."""
    is_raw_file_shareable: bool = False
    """Whether the raw file contains no credentials, so that it can be exported or shown to an agent."""

    is_rate_limited: bool = False
    """Whether sends count towards the limit on outgoing messages per minute."""
    has_interactive_cards: bool = False
    """Whether cards have buttons and can be updated. The channel must then implement `InteractiveChannel`."""
    direct_reply_hint: str = ""
    """How an agent can reply without Deskhand, as an imperative clause for the hand-off card."""
