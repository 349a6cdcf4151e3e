from typing import Annotated

from fastapi import APIRouter, Query, Response
from sqlmodel import col, select

from bot.db.models.audit import AuditEvent
from bot.web.authentication import ConsoleContextDependency
from bot.web.console.pages import render_page
from bot.web.console.pagination import PageNumber, paginate_query

router = APIRouter()


@router.get("/audit")
def show_audit_log(
    context: ConsoleContextDependency, actor: Annotated[str, Query(alias="who")] = "", page_number: PageNumber = 1
) -> Response:
    context.require_admin("read the audit log")
    query = (
        select(AuditEvent)
        .where(col(AuditEvent.actor).icontains(actor.strip(), autoescape=True))
        .order_by(col(AuditEvent.id).desc())
    )
    with context.database.open_read_session() as session:
        audit_events = paginate_query(session, query, page_number)
    return render_page(context, "audit.html", events=audit_events, actor=actor)
