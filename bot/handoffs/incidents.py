"""The incident answer: an agent-written reply to every requester who reports a current outage."""

from datetime import timedelta

from sqlmodel import Session, col, or_, select

from bot.conversations.replies import validate_reply_text
from bot.db import audit_log
from bot.db.columns import get_current_time
from bot.db.models.controls import Incident, IncidentNotification
from bot.errors import UserError
from channels.messages import Person
from routing.decision import Decision, RoutingOutcome
from routing.execution_log import ExecutionStep

MAX_INCIDENT_HOURS = 24 * 14
MAX_DESCRIPTION_CHARACTERS = 2000


def get_active_incident(session: Session) -> Incident | None:
    return session.exec(select(Incident).where(Incident.expires_at > get_current_time())).first()


def set_incident(session: Session, agent: Person, description: str, answer: str, hours: float = 4) -> Incident:
    """Replace the active incident. `description` contains example phrasings, one per line."""
    phrasings = "\n".join(filter(None, map(str.strip, description.splitlines())))
    if not 0 < len(phrasings) <= MAX_DESCRIPTION_CHARACTERS:
        raise UserError(
            f"The incident description must have 1 to {MAX_DESCRIPTION_CHARACTERS:,} characters, "
            f"not {len(phrasings):,}. Phrase it as a requester would."
        )
    if not 0 < hours <= MAX_INCIDENT_HOURS:
        raise UserError(f"hours ({hours:g}) must be above 0 and at most {MAX_INCIDENT_HOURS}.")
    incident = Incident(
        description=phrasings,
        answer=validate_reply_text(answer),
        created_by=agent.label,
        expires_at=get_current_time() + timedelta(hours=hours),
    )
    if previous_incident := get_active_incident(session):
        if previous_incident.answer == incident.answer:  # reuse the row, so that no requester is notified twice
            previous_incident.description, previous_incident.expires_at = incident.description, incident.expires_at
            incident = previous_incident
        else:
            previous_incident.expires_at = get_current_time()
    session.add(incident)
    session.flush()
    audit_log.record_audit_event(session, agent, f"set incident answer {incident.id}")
    return incident


def clear_incident(session: Session, agent: Person) -> bool:
    """End the active incident, and return whether there was one."""
    if incident := get_active_incident(session):
        incident.expires_at = get_current_time()
        audit_log.record_audit_event(session, agent, f"cleared incident answer {incident.id}")
    return incident is not None


def find_unannounced_incident(session: Session, person_id: str, conversation_id: int) -> Incident | None:
    """Return the active incident, unless this person or conversation has already received its answer."""
    incident = get_active_incident(session)
    if incident is None:
        return None
    is_same_recipient = or_(
        col(IncidentNotification.person_id) == person_id, col(IncidentNotification.conversation_id) == conversation_id
    )
    notification = session.exec(
        select(IncidentNotification).where(IncidentNotification.incident_id == incident.id, is_same_recipient)
    ).first()
    return None if notification else incident


def record_incident_notification(session: Session, incident: Incident, person_id: str, conversation_id: int) -> None:
    session.add(IncidentNotification(incident_id=incident.id, person_id=person_id, conversation_id=conversation_id))


def build_incident_decision(incident: Incident, language: str) -> Decision:
    reason = f"It is about incident {incident.id}, whose answer {incident.created_by} wrote."
    return Decision(
        "faq", RoutingOutcome("answer", reason, incident.answer), 0.0, (), (ExecutionStep("rule", reason),), language
    )
