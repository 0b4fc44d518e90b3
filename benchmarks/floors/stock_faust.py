"""A stock Faust agent that does nothing. Prints its events a second: BROKER TOPIC COUNT."""

import os
import sys
import tempfile
import time
from collections.abc import AsyncIterable

import faust

broker, topic, count = sys.argv[1], sys.argv[2], int(sys.argv[3])
app = faust.App(
    f"{topic}.stock",
    broker=f"kafka://{broker}",
    key_serializer="raw",
    value_serializer="raw",
    web_enabled=False,
    datadir=tempfile.mkdtemp(),
)


@app.agent(app.topic(topic))
async def nothing(events: AsyncIterable[bytes]) -> None:
    seen, started = 0, 0.0
    async for _ in events:
        started = started or time.monotonic()
        seen += 1
        if seen == count:
            print(f"\n{seen / (time.monotonic() - started):.0f}", flush=True)
            os._exit(0)


sys.argv[1:] = ["worker"]
app.main()
