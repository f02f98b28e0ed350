"""A crowd's raters, those who most need looking at first."""

from sqlalchemy import select

from labelsieve.db.paging import fetch_page
from labelsieve.db.tables import raters
from labelsieve.schemas.common import Page
from labelsieve.schemas.crowds import Rater, RaterQuery
from labelsieve.services.access.records import find_cleaning_job
from labelsieve.services.platform.backend import Scope


def page(scope: Scope, job_id: str, asked: RaterQuery) -> Page[Rater]:
    with scope.db.read() as connection:
        query = select(raters).filter_by(job_id=find_cleaning_job(connection, scope, job_id).id)
        return fetch_page(
            connection, query, raters.c.rank, asked, lambda each: Rater.model_validate(each.rater)
        )
