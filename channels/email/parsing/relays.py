"""Finds the person behind an email whose From is a mailing list or a relay. The result never proves identity."""

import re

from channels.email.addresses import get_domain, get_local_part, is_no_reply_address
from channels.email.parsing.headers import EmailHeaders
from channels.messages import Person

_LIST_HEADERS = ("List-Id", "List-Post", "X-BeenThere", "X-Google-Group-Id", "Mailing-List")
_VIA_PATTERN = re.compile(r" \(?(?:via|über|vía|tramite|przez|через|through|on behalf of) ", re.I)
# Groups.io writes kim=example.org@groups.io, and the IETF's lists kim=40example.org@dmarc.ietf.org.
_ENCODED_ADDRESS_PATTERN = re.compile(r"([^=@]+)=(?:40)?([^=@]+\.[a-z]+)@.+")
_ROLE_LOCAL_PART_PATTERN = re.compile(
    r"(?:accounts?|accounting|admin|billing|bookings?|care|contact|customer\w*|feedback|hello|help\w*|hi|info|invoices?"
    r"|kontakt|kundenservice|marketing|news\w*|office|orders?|payments?|receipts?|reply|sales|security|service|shop"
    r"|store|support|team)(?:[+._-].*)?"
)
_TRANSACTION_SUBJECT_PATTERN = re.compile(
    r"(?:your|ihre?|votre|su|tu|uw|il tuo) |(?:receipt|invoice|payment|rechnung|facture|factura) (?:from|von|de|#|\d)",
    re.I,
)


def find_list_addresses(headers: EmailHeaders) -> set[str]:
    post_addresses = re.findall(r"<mailto:([^<>?]{1,320})", headers.get_raw("List-Post").lower())
    list_ids = re.findall(r"<([^<>]{1,320})>", headers.get_raw("List-Id").lower())
    return {
        *post_addresses,
        *(list_id.replace(".", "@", 1) for list_id in list_ids),
        *(person.id for person in headers.get_people("X-BeenThere")),
    }


def find_list_author(headers: EmailHeaders, header_sender: Person) -> Person | None:
    """Return the author of a post whose From the list has rewritten for DMARC, as in "Kim via Help"."""
    if not any(name in headers for name in _LIST_HEADERS):
        return None
    list_addresses = find_list_addresses(headers)
    name = _VIA_PATTERN.split(header_sender.name)[0].strip("'\" ")

    def find_people(*header_names: str) -> list[Person]:
        people = (person for header_name in header_names for person in headers.get_people(header_name))
        return [person for person in people if "@" in person.id and person.id not in list_addresses]

    candidates = find_people("X-Original-Sender", "X-Original-From")
    if has_relay_name(header_sender) and (match := _ENCODED_ADDRESS_PATTERN.fullmatch(header_sender.id)):
        candidates.append(Person(id=f"{match[1]}@{match[2]}"))
    if header_sender.id in list_addresses or "dmarc" in header_sender.id:
        # Mailman adds the author to Reply-To or Cc. Both can also name other people, so the name must match.
        copied_people = find_people("Reply-To", "Cc")
        candidates += find_people("Author", "Original-From")
        candidates += [person for person in copied_people if _is_named(person, name)]
        candidates += find_people("Reply-To", "X-MailFrom")
    return Person(id=candidates[0].id, name=name) if candidates else None


def is_role_address(address: str) -> bool:
    return _ROLE_LOCAL_PART_PATTERN.fullmatch(get_local_part(address)) is not None


def has_relay_name(sender: Person) -> bool:
    return _VIA_PATTERN.search(sender.name) is not None


def is_relayed_for_person(headers: EmailHeaders, author: Person, reply_to: Person) -> bool:
    """Return whether a marketplace or booking site sent the email from `author` on behalf of `reply_to`.

    A receipt also has a no-reply sender, but its Reply-To is a business's role address or the sender's own domain.
    """
    if reply_to.id == author.id:
        return False
    if has_relay_name(author):
        return is_no_reply_address(author.id) or get_domain(reply_to.id) != get_domain(author.id)
    if not is_no_reply_address(author.id) or _TRANSACTION_SUBJECT_PATTERN.match(headers.get_text("Subject")):
        return False
    has_own_name = " " in reply_to.name and reply_to.name != author.name
    if is_role_address(reply_to.id):
        return has_own_name and not _ROLE_LOCAL_PART_PATTERN.fullmatch(reply_to.name.split()[-1].lower())
    return has_own_name or not f".{get_domain(author.id)}".endswith(f".{get_domain(reply_to.id)}")


def _is_named(person: Person, name: str) -> bool:
    """Mailman names an author without a display name by their local part, as in "kim--- via Help"."""
    return bool(name) and name.casefold().rstrip("-") in (person.name.casefold(), person.id, get_local_part(person.id))
