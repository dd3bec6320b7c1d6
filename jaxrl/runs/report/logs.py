"""`metrics.jsonl`, and the TensorBoard events that mirror it."""

import json
import math
import os
import shutil
import time
from typing import Any

from jaxrl.runs.store.folder import RunFolder
from jaxrl.runs.store.metrics import Row, rows_with_ends
from jaxrl_envs.support.files import accessing

_FLUSH_SECONDS = 2.0


class Logs:
    """Appends rows after `step`. Any beyond it came after the last save, and will recur."""

    def __init__(self, folder: RunFolder, step: int) -> None:
        # tensorboardX's SummaryWriter takes a thread for each seed and a record for each number.
        from tensorboardX import event_file_writer
        from tensorboardX.proto import event_pb2

        self.writer_class = event_file_writer.EventsWriter
        self.event_class: Any = event_pb2.Event  # pyright: ignore[reportAttributeAccessIssue]
        self.folder = folder
        self.events: dict[int, Any] = {}
        self.flushed = time.monotonic()
        kept = self.count = 0
        with accessing(folder.path, "write to"):
            shutil.rmtree(folder.tensorboard, ignore_errors=True)
            for row, end in rows_with_ends(folder.metrics):
                if row["step"] > step:
                    break
                self._mirror(row)
                kept, self.count = end, self.count + 1
            self.file = folder.metrics.open("ab")
            self.file.truncate(kept)

    def write(self, rows: list[Row]) -> list[Row]:
        """Returns them as written: JSON has no NaN, so a value that is not finite is left out."""
        rows = [{name: x for name, x in row.items() if math.isfinite(x)} for row in rows]
        with accessing(self.folder.metrics, "write"):
            for row in rows:
                self.file.write(f"{json.dumps(row)}\n".encode())
                self._mirror(row)
            self.file.flush()
        self.count += len(rows)
        if time.monotonic() - self.flushed > _FLUSH_SECONDS:
            self.sync()
        return rows

    def sync(self) -> None:
        """Returns once all rows are on the disk."""
        with accessing(self.folder.metrics, "write"):
            os.fsync(self.file.fileno())
            for events in self.events.values():
                events.flush()
        self.flushed = time.monotonic()

    def close(self) -> None:
        with accessing(self.folder.metrics, "write"):
            for stream in (self.file, *self.events.values()):
                stream.close()

    def _mirror(self, row: Row) -> None:
        if row["seed"] not in self.events:
            path = self.folder.tensorboard / f"seed_{row['seed']}"
            path.mkdir(parents=True, exist_ok=True)
            self.events[row["seed"]] = self.writer_class(str(path / "events"))
        values = [
            {"tag": k, "simple_value": v} for k, v in row.items() if k not in ("step", "seed")
        ]
        event = self.event_class(wall_time=time.time(), step=row["step"], summary={"value": values})
        self.events[row["seed"]].write_event(event)
