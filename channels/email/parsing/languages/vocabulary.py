"""The terms that each language module defines."""

import re
from dataclasses import dataclass
from functools import cache


@dataclass(frozen=True, kw_only=True)
class EmailVocabulary:
    """Regular expressions over `fold_text` output. A label matches a whole form label, and a term a word's start."""

    message: str
    self_reference: str
    """As in "this email"."""
    external: str
    """An origin outside the organization."""
    caution: str
    link: str
    """What a banner warns of: links, attachments and the sender."""
    advice: str
    """An imperative, such as "do not click"."""
    conditional: str
    """A condition addressed to any reader, such as "if you"."""
    confidential: str
    recipient: str
    misdelivery: str
    legal: str
    """Statements that identify a footer without a second term."""
    fraud: str
    credentials: str
    """Bank details and passwords."""
    policy: str
    """What the company never does, in the present or future tense."""
    verification: str
    """A request to check before paying."""
    personal: str
    """The first person singular, or an event that occurred. Text with a match is never boilerplate."""
    threat: str
    """Legal action. A footer mentions it only as a `possibility`, or as a consequence of misusing the email."""
    possibility: str
    deadline: str
    """A day or period, which ties the text to one case."""
    rhetorical_question: str = "(?!)"
    """The opening of a question that a fraud warning asks of every reader."""
    first_person_policy: str = "(?!)"
    """The uses of the first person singular in a sole trader's fraud warning."""
    form_trailer: str = "(?!)"
    """A whole line that a form service appends for the site's owner."""
    form: str
    message_label: str
    subject_label: str
    contact_label: str
    metadata_label: str


@dataclass(frozen=True, kw_only=True)
class AbsencePhrases:
    """The phrases of out-of-office replies. All but `vocabulary` are case-insensitive regular expressions."""

    out_of_office: str
    """Sufficient evidence if the text says nothing else."""
    away: str
    """An absence as people also word it. It needs a second signal."""
    automatic: str
    """The reply calls itself automatic."""
    formula: str
    """A second signal: limited access, a later reply, or a contact for urgent matters."""
    referral: str
    """Refers the reader to a deputy."""
    request: str
    """Words of a support request. Any match means that a person wrote the text."""
    vocabulary: str
    """The words of such replies, except dates and words of one or two letters. `*` matches any ending."""
    capitalizes_nouns: bool = False

    @property
    def announcement(self) -> str:
        return f"{self.out_of_office}|{self.away}|{self.automatic}"


def fold_text(text: str) -> str:
    return " ".join(text.replace("İ", "i").lower().replace("’", "'").replace("*", " ").split())


@cache
def compile_term(pattern: str) -> re.Pattern[str]:
    # Only alphabetic scripts delimit words.
    return re.compile(rf"(?<![a-zß-ӿ])(?:{pattern})")
