"""A typed client of the REST API."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import httpx

from dishloop.errors import DishloopError
from dishloop.session.document import Document

DEFAULT_URL = "http://127.0.0.1:8000"


class ServerError(DishloopError):
    """The server could not be reached, or it said no."""


def find_token(token: str | None = None) -> str | None:
    """Return `token`, or DISHLOOP_TOKEN, or the contents of the file DISHLOOP_TOKEN_FILE."""
    token = token or os.environ.get("DISHLOOP_TOKEN")
    if not token and (file := os.environ.get("DISHLOOP_TOKEN_FILE")):
        token = Path(file).read_text().strip()
    return token or None


def authorization(token: str | None) -> dict[str, str]:
    token = find_token(token)
    if token and not (token.isascii() and token.isprintable()):
        raise DishloopError("A token must be printable ASCII. Check DISHLOOP_TOKEN")
    return {"Authorization": f"Bearer {token}"} if token else {}


def unreachable(url: str, error: Exception) -> ServerError:
    return ServerError(
        f"No dishloop server answers at {url} ({error}). Check the URL, or run `dishloop serve`"
    )


def explain(status: int, body: bytes | bytearray) -> ServerError:
    """Turn an error response into one line."""
    if status == 401:
        return ServerError("The server needs its token, or this one is wrong. Set DISHLOOP_TOKEN")
    try:
        detail = httpx.Response(status, content=bytes(body)).json()["detail"]
    except ValueError, KeyError, TypeError:
        return ServerError(f"The server answered with status {status}. Is it a dishloop server?")
    if isinstance(detail, list):
        detail = "; ".join(
            f"{'.'.join(map(str, problem['loc'][1:]))}: {problem['msg']}".removeprefix(": ")
            for problem in detail
        )
    return ServerError(detail)


class Client:
    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        """`url` defaults to DISHLOOP_URL, and then to this machine's port 8000."""
        url = url or os.environ.get("DISHLOOP_URL") or DEFAULT_URL
        self.url = (url if "://" in url else f"http://{url}").rstrip("/")
        self._http = httpx.Client(
            headers=authorization(token), timeout=httpx.Timeout(600, connect=10)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def _call(self, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            response = self._http.request(method, f"{self.url}/v1{path}", **options)
        except (httpx.TransportError, httpx.InvalidURL) as error:
            raise unreachable(self.url, error) from None
        except (TypeError, ValueError) as error:
            raise DishloopError(f"This cannot be sent to {self.url}: {error}") from None
        if not response.is_success:
            raise explain(response.status_code, response.content)
        return response

    def _document(self, method: str, path: str, **options: Any) -> Document:
        return Document.model_validate_json(self._call(method, path, **options).content)

    def session_url(self, id: str) -> str:
        """Give the URL that `GameLink`, `dishloop play` and `dishloop device` take."""
        return f"{self.url}/v1/sessions/{id}"

    def start(self, settings: Mapping[str, Any] | None = None) -> Document:
        return self._document("POST", "/sessions", json=dict(settings or {}))

    def get(self, id: str) -> Document:
        return self._document("GET", f"/sessions/{id}")

    def sessions(self) -> list[Document]:
        """List every session, newest first."""
        return list(self.newest())

    def newest(self, start_from: str | None = None) -> Iterator[Document]:
        """Go through the sessions from the newest: all, or those from one saved culture."""
        only = {"start_from": start_from} if start_from else {}
        offset, limit, total = 0, 100, 1
        while offset < total:
            query = {"offset": offset, "limit": limit, **only}
            page = self._call("GET", "/sessions", params=query).json()
            yield from map(Document.model_validate, page["sessions"])
            offset, total = offset + limit, page["total"]

    def update(self, id: str, *, label: str | None = None, speed: float | None = None) -> Document:
        changes = {"label": label, "speed": speed}
        given = {key: value for key, value in changes.items() if value is not None}
        return self._document("PATCH", f"/sessions/{id}", json=given)

    def stop(self, id: str) -> Document:
        return self._document("POST", f"/sessions/{id}/stop")

    def delete(self, id: str) -> None:
        self._call("DELETE", f"/sessions/{id}")

    def nwb(self, id: str) -> bytes:
        return self._call("GET", f"/sessions/{id}/nwb").content

    def share(self, id: str) -> str:
        """Return a link that shows the session and controls nothing."""
        return str(self._call("GET", f"/sessions/{id}/share").json()["url"])

    def upload_culture(self, saved: bytes) -> str:
        """Return the id to put in `start_from`."""
        return str(self._call("POST", "/cultures", content=saved).json()["id"])

    def download_culture(self, id: str) -> bytes:
        """Fetch an uploaded culture, or an ended session's by the session's id."""
        return self._call("GET", f"/cultures/{id}").content
