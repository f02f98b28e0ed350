"""The pages."""

from fastapi import FastAPI
from fastapi.responses import RedirectResponse


def add_pages(app: FastAPI) -> None:
    app.add_api_route("/", lambda: RedirectResponse("/docs"), include_in_schema=False)
