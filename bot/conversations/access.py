"""Access control: decides the role, audience and identity for a message from the least trusted reader of its reply."""

from collections.abc import Iterator, Mapping

from bot.db.models.access import AccessContext
from channels.messages import Message
from routing.request import Caller
from routing.tools.config import RoleConfig

ANONYMOUS_CUSTOMER = Caller("customer", "public")


def resolve_access_context(
    message: Message, roles: Mapping[str, RoleConfig], *, is_confirmed: bool = False
) -> AccessContext:
    """Apply the access model of the message's channel. `is_confirmed` means that the sender proved their address."""
    match message.capabilities.access_model:
        case "verified_sender" if (message.sender.verified or is_confirmed) and _is_only_reader(message):
            role = next(find_member_roles(message.sender.id, roles), "customer")
            return _create_private_context(message.sender.id, role, roles)
        case "granted_role":
            return _resolve_granted_access(message, roles)
        case "workspace":
            return _resolve_workspace_access(message, roles)
        case _:
            return AccessContext(ANONYMOUS_CUSTOMER)


def _is_only_reader(message: Message) -> bool:
    """Return whether the reply is addressed to the sender of `message` and to nobody else."""
    return message.reply_to.address == message.sender.id and not message.reply_to.copied_addresses


def _resolve_granted_access(message: Message, roles: Mapping[str, RoleConfig]) -> AccessContext:
    role = message.reply_to.granted_role if message.reply_to.granted_role in roles else "customer"
    if message.sender.verified:
        return _create_private_context(message.sender.id, role, roles)
    audience = roles[role].audience
    return AccessContext(Caller(role, audience), "team" if audience == "team" else "")


def _resolve_workspace_access(message: Message, roles: Mapping[str, RoleConfig]) -> AccessContext:
    person_id = message.sender.id
    # A workflow's post can name anyone, so it gets no person's roles.
    member_roles = find_member_roles(person_id, {} if message.workflow_id else roles)
    if message.is_direct:
        role = "customer" if message.has_external_readers else next(member_roles, "team")
        return _create_private_context(person_id, role, roles)
    if message.has_external_readers:
        return AccessContext(ANONYMOUS_CUSTOMER)
    if room_role := next((name for name in member_roles if message.reply_to.room_id in roles[name].channels), None):
        return AccessContext(Caller(room_role, roles[room_role].audience, person_id), "team")
    return AccessContext(Caller("team", "team"), "team")


def _create_private_context(person_id: str, role: str, roles: Mapping[str, RoleConfig]) -> AccessContext:
    audience = roles[role].audience
    return AccessContext(Caller(role, audience, person_id), f"{audience}:{person_id}")


def find_member_roles(person_id: str, roles: Mapping[str, RoleConfig]) -> Iterator[str]:
    """Yield the roles whose members include `person_id`, then those whose members include its domain."""
    for member_pattern in dict.fromkeys((person_id, f"@{person_id.rpartition('@')[2]}")):
        for name, role in roles.items():
            if member_pattern.lower() in map(str.lower, role.members):
                yield name
