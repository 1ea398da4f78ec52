"""Runs the calls of a function inside a profile."""

import contextlib
import functools
import inspect
import threading
from typing import Any, Callable, ContextManager, Iterator, TypeVar, cast

Callee = TypeVar("Callee", bound=Callable[..., Any])


def decorate(profile: ContextManager[object], function: Callee) -> Callee:
    """A call during another, by recursion or from another thread, is part of that one's span."""
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError("a generator's call does no work: profile the loop that consumes it")
    outermost = threading.Lock()

    @contextlib.contextmanager
    def span() -> Iterator[None]:
        if not outermost.acquire(blocking=False):
            yield
            return
        try:
            with profile:
                yield
        finally:
            outermost.release()

    def profiled(*arguments: Any, **keywords: Any) -> Any:
        with span():
            return function(*arguments, **keywords)

    async def profiled_coroutine(*arguments: Any, **keywords: Any) -> Any:
        with span():
            return await function(*arguments, **keywords)

    wrapper = profiled_coroutine if inspect.iscoroutinefunction(function) else profiled
    return cast(Callee, functools.wraps(function)(wrapper))
