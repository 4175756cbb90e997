"""Group commit: one writer takes whatever is waiting and commits it together, with no timer."""

import asyncio
from collections import deque

from integrations.database import BY_INDEX_ONLY, DatabaseThreads, Unavailable
from integrations.pipeline.changes import Change, commit

MAX_BATCH = 512
AMPLE_BATCH = 64  # a commit's own cost is small beside this many changes

_Entry = tuple[Change, "asyncio.Future[None]"]


class Journal:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._thread = DatabaseThreads(1, "journal", BY_INDEX_ONLY)
        self._waiting: deque[_Entry] = deque()
        self._writing: asyncio.Task[None] | None = None

    def write(self, change: Change) -> "asyncio.Future[None]":
        """Done once the change is on disk. Changes commit in the order given. Raises Unavailable."""
        committed = self._loop.create_future()
        self._waiting.append((change, committed))
        if self._writing is None:
            self._writing = self._loop.create_task(self._write_all())
        return committed

    async def close(self) -> None:
        if self._writing:
            await self._writing
        self._thread.close()

    async def _write_all(self) -> None:
        while self._waiting:
            await self._gather()
            await self._write(self._take_batch())
        self._writing = None

    async def _gather(self) -> None:
        """Lets calls that are ready to run add their changes. It never waits for one that is not."""
        seen = 0
        while seen < len(self._waiting) < AMPLE_BATCH:
            seen = len(self._waiting)
            await asyncio.sleep(0)  # one turn of the loop reads the sockets,
            await asyncio.sleep(0)  # and the next runs what they woke

    def _take_batch(self) -> list[_Entry]:
        waiting = self._waiting
        batch = [waiting.popleft()]
        if not batch[0][0].guard:
            while waiting and len(batch) < MAX_BATCH and not waiting[0][0].guard:
                batch.append(waiting.popleft())
        return batch

    async def _write(self, batch: list[_Entry]) -> None:
        try:
            await self._thread(commit, [change for change, _ in batch])
        except Exception as error:
            if len(batch) > 1 and not isinstance(error, Unavailable):  # one bad change fails alone
                await self._write(batch[: len(batch) // 2])
                await self._write(batch[len(batch) // 2 :])
                return
            for _, committed in batch:
                if not committed.done():
                    committed.set_exception(error)
        else:
            for _, committed in batch:
                if not committed.done():
                    committed.set_result(None)
