# SPDX-License-Identifier: MIT
"""Follows a coroutine step by step, so that its spans and vouchers have its thread only while it runs."""
from __future__ import annotations

import inspect
import threading
from types import FrameType
from typing import TYPE_CHECKING, Any, Callable, Coroutine, Generator, Protocol, TypeVar

from . import _library

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")
_SUSPENDS = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR | inspect.CO_GENERATOR


class Resumable(Protocol):
    def resume(self) -> None: ...

    def suspend(self) -> None: ...


class _Running(threading.local):
    # What the innermost followed coroutine that runs on this thread has open.
    entered: list[Resumable] | None = None


running = _Running()


def may_suspend(frame: FrameType) -> bool:
    """Whether other code can run on this thread before the `with` block of `frame` is left."""
    return bool(frame.f_code.co_flags & _SUSPENDS) or frame.f_code.co_name in ("__enter__", "enter_context")


class Followed(Coroutine[Any, Any, T]):
    """A coroutine that resumes what it has open before each of its steps, and suspends it after."""

    def __init__(self, coroutine: Coroutine[Any, Any, T]) -> None:
        self._coroutine = coroutine
        self._entered: list[Resumable] = []

    def _step(self, step: Callable[..., Any], *arguments: Any) -> Any:
        outer, running.entered = running.entered, self._entered
        try:
            for entered in self._entered:
                entered.resume()
            return step(*arguments)
        finally:
            running.entered = outer
            for entered in reversed(self._entered):
                entered.suspend()

    def send(self, value: Any) -> Any:
        return self._step(self._coroutine.send, value)

    def throw(self, *exception: Any) -> Any:
        return self._step(self._coroutine.throw, *exception)

    def close(self) -> None:
        self._step(self._coroutine.close)

    def __next__(self) -> Any:
        return self._step(self._coroutine.send, None)

    def __await__(self) -> Generator[Any, None, T]:
        return self  # type: ignore[return-value]

    def __getattr__(self, name: str) -> Any:
        """asyncio reads a task's name and stack from its coroutine."""
        return getattr(self._coroutine, name)


def task_factory(loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> asyncio.Task[Any]:
    """For `loop.set_task_factory()`: the spans and vouchers of every later task then follow its steps."""
    import asyncio

    follows = _library.calls is not None and asyncio.iscoroutine(coroutine)
    return asyncio.Task(Followed(coroutine) if follows else coroutine, loop=loop, **options)
