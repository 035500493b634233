"""Tells open pages that something changed. They then fetch what they show, so a lost wake-up loses nothing."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar, TypeVar

from channels.generic.websocket import AsyncWebsocketConsumer
from channels.layers import get_channel_layer
from django.db import DatabaseError, InterfaceError, connection
from django.urls import path, re_path

from dashboard.access.sockets import may_listen
from lifecycle.store.transactions import newest_change

GROUP = "pages"
_POLL = 0.1
_RECHECK = 3.0
_LOGGED_OUT = 4401

T = TypeVar("T")

_reader = ThreadPoolExecutor(1, "pulse")  # one thread, so that it keeps one connection


class Refused(AsyncWebsocketConsumer):  # type: ignore[misc]
    async def connect(self) -> None:
        await self.close()


class Live(AsyncWebsocketConsumer):  # type: ignore[misc]
    pages: ClassVar[set[str]] = set()
    poller: ClassVar[asyncio.Task[None] | None] = None
    warden: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        if not await _ask(lambda: may_listen(self.scope)):
            await self.close()
            return
        await self.channel_layer.group_add(GROUP, self.channel_name)
        Live.pages.add(self.channel_name)
        if Live.poller is None or Live.poller.done():
            Live.poller = asyncio.create_task(_poll())
        await self.accept()
        self.warden = asyncio.create_task(self._close_when_logged_out())

    async def _close_when_logged_out(self) -> None:
        is_allowed: bool | None = True
        while is_allowed is not False:  # while the store is down, there is nothing to hear anyway
            await asyncio.sleep(_RECHECK)
            is_allowed = await _ask(lambda: may_listen(self.scope))
        await self.disconnect(_LOGGED_OUT)
        await self.close(_LOGGED_OUT)

    async def disconnect(self, code: int) -> None:
        if self.warden and self.warden is not asyncio.current_task():
            self.warden.cancel()
        Live.pages.discard(self.channel_name)
        await self.channel_layer.group_discard(GROUP, self.channel_name)

    async def changed(self, message: dict[str, Any]) -> None:
        if self.channel_name in Live.pages:
            await self.channel_layer.group_add(GROUP, self.channel_name)  # membership expires after a day
            await self.send('{"type": "changed"}')


async def _poll() -> None:
    """On the web server's own loop: the in-memory layer is seconds late when another thread sends."""
    seen = None
    while Live.pages:
        newest = await _ask(newest_change)
        if newest != seen:
            seen = newest
            await get_channel_layer().group_send(GROUP, {"type": "changed"})
        await asyncio.sleep(_POLL)


async def _ask(question: Callable[[], T]) -> T | None:
    """None while the store is down. A connection that a restart has cut is replaced at once."""

    def answer() -> T | None:
        for _ in range(2):
            was_connected = connection.connection is not None
            try:
                return question()
            except (DatabaseError, InterfaceError):
                connection.close()
                if not was_connected:
                    break
        return None

    return await asyncio.wrap_future(_reader.submit(answer))


websocket_urlpatterns = [path("ws/live", Live.as_asgi()), re_path("", Refused.as_asgi())]
