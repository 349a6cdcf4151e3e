"""Offset pagination. It runs no COUNT query, so the cost of a page does not depend on the total row count."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import Query
from sqlmodel import Session
from sqlmodel.sql.expression import SelectOfScalar

PAGE_SIZE = 50
MAX_PAGE_NUMBER = 1_000_000
PageNumber = Annotated[int, Query(alias="page", ge=1, le=MAX_PAGE_NUMBER)]


@dataclass(frozen=True, slots=True)
class ResultPage[T]:
    items: Sequence[T]
    number: int
    has_more: bool


def get_page_offset(page_number: int) -> int:
    return (page_number - 1) * PAGE_SIZE


def paginate_sequence[T](items: Sequence[T], page_number: int) -> ResultPage[T]:
    return ResultPage(
        items[get_page_offset(page_number) : get_page_offset(page_number + 1)],
        page_number,
        len(items) > get_page_offset(page_number + 1),
    )


def paginate_query[T](session: Session, query: SelectOfScalar[T], page_number: int) -> ResultPage[T]:
    rows = session.exec(query.offset(get_page_offset(page_number)).limit(PAGE_SIZE + 1)).all()
    return ResultPage(rows[:PAGE_SIZE], page_number, len(rows) > PAGE_SIZE)
