"""A service that never forgets a session, for the example in docs/memory.md. End it with Ctrl-C."""

import json
import uuid


class Session:
    def __init__(self, user: str) -> None:
        self.user = user
        self.history: list[str] = []


def log_in(user: str) -> str:
    token = uuid.uuid4().hex
    SESSIONS[token] = Session(user)
    return token


def render(token: str) -> str:
    page = json.dumps([{"item": i, "price": i * 1.5} for i in range(100)])
    SESSIONS[token].history.append(page[:600])
    return page


def serve() -> None:
    for request in range(10**6):
        render(log_in(f"user{request % 100}"))


SESSIONS: dict[str, Session] = {}
serve()
