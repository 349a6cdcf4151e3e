"""Pydantic models of the Slack payload fields that Deskhand reads."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, Json, ModelWrapValidatorHandler, ValidationError, model_validator

Timestamp = Annotated[str, Field(pattern=r"^\d{1,10}(\.\d+)?$")]
"""Unix time in seconds, and a post's id within its channel. Compare as Decimal, because float loses precision."""

SYSTEM_USER_IDS = frozenset({"USLACK", "USLACKBOT"})
"""Slack's own users. They are not marked as bots, and belong to no workspace."""

_SCALAR_FIELDS = {"bot_id", "channel", "deleted_ts", "subtype", "text", "thread_ts", "ts", "user", "workflow_id"}


def parse_timestamp(ts: str | Decimal) -> datetime:
    return datetime.fromtimestamp(float(ts), UTC)


class SlackPayload(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _sanitize_values(cls, data: object) -> object:
        """Drop null values, and replace lone surrogates, which JSON allows but databases reject, with "?"."""
        if not isinstance(data, dict):
            return data
        return {
            key: value.encode(errors="replace").decode() if isinstance(value, str) else value
            for key, value in data.items()
            if value is not None
        }


class SlackNamedObject(SlackPayload):
    id: str = ""
    name: str = ""


class SlackFile(SlackPayload):
    id: str = ""
    name: str = ""
    title: str = ""
    mimetype: str = ""
    size: int = 0
    url_private: str = ""
    url_private_download: str = ""
    file_access: str = ""


class SlackBlock(SlackPayload):
    """A Block Kit block, element or text object. `type` determines which fields are set."""

    type: str = ""
    text: str | SlackBlock = ""
    title: str | SlackBlock = ""
    subtitle: str | SlackBlock = ""
    body: str | SlackBlock = ""
    description: str | SlackBlock = ""
    elements: tuple[SlackBlock, ...] = ()
    fields: tuple[SlackBlock, ...] = ()
    rows: tuple[tuple[SlackBlock | None, ...], ...] = ()
    style: str | dict[str, object] = ""
    offset: int = 0
    value: str | int | float = ""
    url: str = ""
    name: str = ""
    range: str = ""
    fallback: str = ""
    alt_text: str = ""
    user_id: str = ""
    usergroup_id: str = ""
    channel_id: str = ""


class SlackBlockList(SlackPayload):
    blocks: tuple[SlackBlock, ...] = ()


class SlackForwardedBlocks(SlackPayload):
    message: SlackBlockList = SlackBlockList()


class SlackAttachmentField(SlackPayload):
    title: str = ""
    value: str | int | float = ""


class SlackAttachment(SlackBlockList):
    """A Slack message attachment: a forwarded post, a link preview, a pasted table or a bot's formatted content."""

    is_share: bool = False
    is_msg_unfurl: bool = False
    is_app_unfurl: bool = False
    from_url: str = ""
    original_url: str = ""
    pretext: str = ""
    title: str = ""
    title_link: str = ""
    text: str = ""
    fallback: str = ""
    fields: tuple[SlackAttachmentField, ...] = ()
    message_blocks: tuple[SlackForwardedBlocks, ...] = ()
    files: tuple[SlackFile, ...] = ()
    attachments: tuple[SlackAttachment, ...] = ()

    @property
    def is_forward(self) -> bool:
        """Whether it is another post, which was forwarded or linked to."""
        return self.is_share or self.is_msg_unfurl

    @property
    def is_link_preview(self) -> bool:
        return not self.is_forward and bool(self.is_app_unfurl or self.from_url or self.original_url)


class SlackBotProfile(SlackNamedObject):
    is_workflow_bot: bool = False


class SlackTimestampedObject(SlackPayload):
    ts: Timestamp


class OutboxTag(SlackPayload):
    outbox_id: str = ""
    part: int = 0


class SlackMetadata(SlackPayload):
    event_type: str = ""
    event_payload: object = None


class SlackPost(SlackTimestampedObject):
    thread_ts: Timestamp | None = None
    subtype: str = ""
    user: str = ""
    bot_id: str = ""
    username: str = ""
    bot_profile: SlackBotProfile = SlackBotProfile()
    workflow_id: str = ""
    text: str = ""
    blocks: tuple[SlackBlock, ...] = ()
    files: tuple[SlackFile, ...] = ()
    attachments: tuple[SlackAttachment, ...] = ()
    edited: SlackTimestampedObject | None = None
    reply_count: int = 0
    latest_reply: Timestamp | None = None
    metadata: SlackMetadata = SlackMetadata()
    damaged: bool = False
    """Set by Deskhand if validation failed and only `_SCALAR_FIELDS` were parsed."""

    @model_validator(mode="wrap")
    @classmethod
    def _validate_with_fallback(cls, data: object, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Fall back to the scalar fields, so that a malformed post is not lost and does not fail its history page."""
        try:
            return validate(data)
        except ValidationError:
            if not isinstance(data, dict):
                raise
            return validate(
                {key: value for key, value in data.items() if isinstance(value, str) and key in _SCALAR_FIELDS}
                | {"damaged": True}
            )


class SlackPostEvent(SlackPost):
    channel: str
    message: SlackPost | None = None
    previous_message: SlackPost | None = None
    deleted_ts: Timestamp | None = None


class SlackAction(SlackPayload):
    type: str = "button"
    action_id: str
    value: str = ""
    action_ts: Timestamp


class SlackContainer(SlackPayload):
    channel_id: str = ""
    message_ts: Timestamp | None = None
    thread_ts: Timestamp | None = None


class SlackInteraction(SlackPayload):
    user: SlackNamedObject
    channel: SlackNamedObject = SlackNamedObject()
    container: SlackContainer = SlackContainer()
    message: SlackPost | None = None
    trigger_id: str = ""
    actions: tuple[SlackAction, ...]


class DialogMetadata(SlackPayload):
    """The `private_metadata` of a dialog, which Slack returns on submission: its action value and origin."""

    value: str
    channel: str
    thread_ts: Timestamp | None = None


class SlackInputState(SlackPayload):
    value: str = ""


class SlackViewState(SlackPayload):
    values: dict[str, dict[str, SlackInputState]]


class SlackView(SlackPayload):
    id: str
    callback_id: str
    private_metadata: Json[DialogMetadata]
    state: SlackViewState


class SlackViewSubmission(SlackPayload):
    user: SlackNamedObject
    view: SlackView


class BotIdentity(SlackPayload):
    """The bot's identity, as returned by auth.test."""

    team_id: str
    team: str = ""
    user_id: str
    user: str = "Deskhand"
    bot_id: str = ""

    def is_author_of(self, post: SlackPost) -> bool:
        return post.user == self.user_id or (bool(post.bot_id) and post.bot_id == self.bot_id)

    def build_post_id(self, channel: str, ts: str) -> str:
        return f"{self.team_id}:{channel}:{ts}"


class SlackProfile(SlackPayload):
    real_name: str = ""
    display_name: str = ""


class SlackEnterpriseUser(SlackPayload):
    teams: tuple[str, ...] = ()


class SlackUser(SlackNamedObject):
    team_id: str = ""
    enterprise_user: SlackEnterpriseUser = SlackEnterpriseUser()
    """On Enterprise Grid, this lists the user's workspaces, and `team_id` can be any of them or the organisation."""
    real_name: str = ""
    profile: SlackProfile = SlackProfile()
    deleted: bool = False
    is_bot: bool = False
    is_restricted: bool = False
    is_ultra_restricted: bool = False
    is_stranger: bool = False

    @property
    def full_name(self) -> str:
        return self.real_name or self.profile.real_name or self.profile.display_name or self.name

    def is_full_member_of(self, team_id: str) -> bool:
        is_in_workspace = team_id in (self.team_id, *self.enterprise_user.teams)
        return is_in_workspace and not (self.is_restricted or self.is_ultra_restricted or self.is_stranger)


class SlackConversation(SlackNamedObject):
    user: str = ""
    """In a DM, the other participant."""
    is_im: bool = False
    is_mpim: bool = False
    is_member: bool | None = None
    is_archived: bool = False
    is_shared: bool = False
    is_ext_shared: bool = False
    is_org_shared: bool = False
    is_pending_ext_shared: bool = False

    @property
    def is_shared_in_any_way(self) -> bool:
        if self.is_ext_shared or self.is_pending_ext_shared:
            return True
        # Enterprise Grid shares DMs across the organisation, but only their members can read them.
        return not (self.is_im or self.is_mpim) if self.is_org_shared else self.is_shared


class SlackResponseMetadata(SlackPayload):
    next_cursor: str = ""


class SlackPage(SlackPayload):
    response_metadata: SlackResponseMetadata = SlackResponseMetadata()


class SlackPostPage(SlackPage):
    messages: tuple[SlackPost, ...]


class SlackConversationPage(SlackPage):
    channels: tuple[SlackConversation, ...]


class SlackMemberPage(SlackPage):
    members: tuple[str, ...]


class SlackUserPage(SlackPage):
    members: tuple[SlackUser, ...]


class UserInfoResponse(SlackPayload):
    user: SlackUser


class ConversationInfoResponse(SlackPayload):
    channel: SlackConversation


class FileInfoResponse(SlackPayload):
    file: SlackFile


class PostMessageResponse(SlackTimestampedObject):
    channel: str = ""


class SocketUrlResponse(SlackPayload):
    url: str


class UploadUrlResponse(SlackPayload):
    upload_url: str
    file_id: str
