# SPDX-License-Identifier: MIT
"""Spans: those that nest in a thread, and those with a handle."""
from __future__ import annotations

import functools
import inspect
import sys
from types import TracebackType
from typing import Any, Callable, TypeVar, cast, overload

from . import _library
from ._sites import Fields, Site, may_be_on, record
from ._tasks import Followed, Resumable, may_suspend, running

Function = TypeVar("Function", bound=Callable[..., Any])


class Handle:
    """An open span that may overlap others, and that any thread may finish. start() makes one."""

    __slots__ = ("_name", "_handle")

    def __init__(self, name: str, fields: Fields) -> None:
        self._name = name
        self._handle = 0
        calls = _library.calls
        if calls is not None and may_be_on(name):
            begin = calls.etap_handle_start

            def keep(site: int, arguments: bytes) -> None:
                self._handle = begin(site, arguments)

            record(calls, keep, _library.SITE_HANDLE, name, fields)

    def __bool__(self) -> bool:
        """Whether it is being recorded."""
        return self._handle != 0

    def resume(self) -> None:
        """Says that this thread works for the span, until suspend() or finish()."""
        if self._handle and _library.calls is not None:
            _library.calls.etap_handle_resume(self._handle)

    def suspend(self) -> None:
        if self._handle and _library.calls is not None:
            _library.calls.etap_handle_suspend(self._handle)

    def finish(self, /, **fields: object) -> None:
        """Ends the span. Only the first call counts."""
        handle, self._handle = self._handle, 0
        calls = _library.calls
        if not handle or calls is None:
            return
        finish = functools.partial(calls.etap_handle_finish, handle)
        if not (fields and record(calls, finish, _library.SITE_HANDLE, self._name, fields)):
            finish(None, None)


def start(name: str, /, **fields: object) -> Handle:
    """Begins a span that lasts until its finish()."""
    return Handle(name, fields)


class Span:
    """A span over one `with` block at a time. span() makes one."""

    __slots__ = ("_name", "_fields", "_results", "_site", "_handle", "_among")

    def __init__(self, name: str, fields: Fields) -> None:
        self._name = name
        self._fields = fields
        self._results: dict[str, object] = {}
        self._site: Site | None = None
        self._handle: Handle | None = None
        self._among: list[Resumable] | None = None

    def set(self, /, **fields: object) -> None:
        """Adds fields to the span's end."""
        self._results.update(fields)

    def __enter__(self) -> Span:
        calls = _library.calls
        if calls is None or not may_be_on(self._name):
            return self
        if not may_suspend(sys._getframe(1)):
            self._site = record(calls, calls.etap_site_begin_with, _library.SITE_SPAN_WITH, self._name, self._fields)
            return self
        self._handle = Handle(self._name, self._fields)
        self._among = running.entered
        if self._among is not None:
            self._among.append(self._handle)
            self._handle.resume()
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None,
                 traceback: TracebackType | None) -> None:
        calls = _library.calls
        if calls is None:
            return
        results, self._results = self._results, {}
        if kind is not None:
            results.setdefault("error", kind.__name__)
        if self._handle is not None:
            if self._among is not None:
                self._among.remove(self._handle)
            self._handle.finish(**results)
        elif self._site is not None:
            if not (results and record(calls, calls.etap_site_end_with, _library.SITE_SPAN_WITH, self._name, results)):
                calls.etap_site_end_with(self._site.address, None)
        self._site = self._handle = self._among = None


def span(name: str, /, **fields: object) -> Span:
    """For `with`. In a coroutine or a generator it has a handle. An exception adds the field `error`."""
    return Span(name, fields)


def _wrap(name: str, function: Function) -> Function:
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f"etap.traced would time only the making of the generator {name}; use etap.span inside it")

    async def in_span(arguments: Any, keywords: Any) -> Any:
        with Span(name, {}):
            return await function(*arguments, **keywords)

    async def awaited(*arguments: Any, **keywords: Any) -> Any:
        if _library.calls is None:
            return await function(*arguments, **keywords)
        return await Followed(in_span(arguments, keywords))

    def called(*arguments: Any, **keywords: Any) -> Any:
        if _library.calls is None:
            return function(*arguments, **keywords)
        with Span(name, {}):
            return function(*arguments, **keywords)

    wrapper: Callable[..., Any] = awaited if inspect.iscoroutinefunction(function) else called
    return cast(Function, functools.wraps(function)(wrapper))


@overload
def traced(target: str) -> Callable[[Function], Function]: ...


@overload
def traced(target: Function) -> Function: ...


def traced(target: str | Callable[..., Any]) -> Any:
    """A decorator that makes each call a span: `@traced`, or `@traced("name")`. It follows a coroutine's steps."""
    if isinstance(target, str):
        return functools.partial(_wrap, target)
    return _wrap(target.__qualname__, target)
