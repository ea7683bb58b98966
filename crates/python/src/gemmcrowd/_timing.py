"""Timing whole calls of `matmul`, each of which can take several launches."""

from __future__ import annotations

from contextvars import ContextVar, Token

import pyopencl as cl

_ACTIVE: ContextVar[tuple[Timer, ...]] = ContextVar("timers", default=())


class Timer:
    """Times this thread's calls of `matmul` within a `with` block. Their queue must have profiling enabled."""

    def __init__(self) -> None:
        self._calls: list[tuple[cl.Event, cl.Event]] = []
        self._tokens: list[Token[tuple[Timer, ...]]] = []

    def __enter__(self) -> Timer:
        self._tokens.append(_ACTIVE.set((*_ACTIVE.get(), self)))
        return self

    def __exit__(self, *_: object) -> None:
        _ACTIVE.reset(self._tokens.pop())

    def seconds(self) -> float:
        """Waits for the calls, and adds up the time of each, from the start of its first launch to the end of its last."""
        for _, last in self._calls:
            if not last.command_queue.properties & cl.command_queue_properties.PROFILING_ENABLE:
                raise ValueError("to time matmul, make its queue with cl.command_queue_properties.PROFILING_ENABLE")
            last.wait()
        return sum(int(last.profile.end) - int(first.profile.start) for first, last in self._calls) / 1e9


def note(first: cl.Event, last: cl.Event) -> None:
    for timer in _ACTIVE.get():
        timer._calls.append((first, last))
