"""Tells open pages that something changed. They then fetch what they show, so a lost wake-up loses nothing."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar

from channels.generic.websocket import AsyncWebsocketConsumer
from channels.layers import get_channel_layer
from django.db import DatabaseError, InterfaceError, connection
from django.urls import path, re_path

from dashboard.access import refusal
from lifecycle.store.transactions import newest_change

GROUP = "pages"
_POLL = 0.1

_reader = ThreadPoolExecutor(1, "pulse")  # one thread, so that it keeps one connection


class Refused(AsyncWebsocketConsumer):  # type: ignore[misc]
    async def connect(self) -> None:
        await self.close()


class Live(AsyncWebsocketConsumer):  # type: ignore[misc]
    pages: ClassVar[set[str]] = set()
    poller: ClassVar[asyncio.Task[None] | None] = None

    async def connect(self) -> None:
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in self.scope["headers"]}
        peer = (self.scope.get("client") or [""])[0]
        if refusal(peer, headers.get("host", ""), headers.get("origin")):
            await self.close()
            return
        await self.channel_layer.group_add(GROUP, self.channel_name)
        Live.pages.add(self.channel_name)
        if Live.poller is None or Live.poller.done():
            Live.poller = asyncio.create_task(_poll())
        await self.accept()

    async def disconnect(self, code: int) -> None:
        Live.pages.discard(self.channel_name)
        await self.channel_layer.group_discard(GROUP, self.channel_name)

    async def changed(self, message: dict[str, Any]) -> None:
        await self.channel_layer.group_add(GROUP, self.channel_name)  # membership expires after a day
        await self.send('{"type": "changed"}')


async def _poll() -> None:
    """On the web server's own loop: the in-memory layer is seconds late when another thread sends."""
    seen = None
    while Live.pages:
        newest = await asyncio.wrap_future(_reader.submit(_newest_change))
        if newest != seen:
            seen = newest
            await get_channel_layer().group_send(GROUP, {"type": "changed"})
        await asyncio.sleep(_POLL)


def _newest_change() -> int | None:
    try:
        return newest_change()
    except (DatabaseError, InterfaceError):
        connection.close()
        return None


websocket_urlpatterns = [path("ws/live", Live.as_asgi()), re_path("", Refused.as_asgi())]
