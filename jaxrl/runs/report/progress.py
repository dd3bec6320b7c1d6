"""Progress on stdout: a bar on a terminal, and plain lines elsewhere."""

import contextlib
import math
import shutil
import sys
import time

from tqdm import tqdm

from jaxrl.runs import hosts

_LINE_SECONDS = 5.0


def say(line: str) -> None:
    """Prints above the bar. A reader that has gone away must not end the run."""
    if hosts.is_leader():
        with contextlib.suppress(OSError):
            tqdm.write(line)
            sys.stdout.flush()


class Progress:
    def __init__(self, step: int, total: int) -> None:
        self.first, self.total = step, total
        self.began, self.printed = time.monotonic(), -math.inf
        self.bar = tqdm(
            total=total,
            initial=step,
            file=sys.stdout,
            disable=not (sys.stdout.isatty() and hosts.is_leader()),
            ncols=shutil.get_terminal_size().columns - 1,  # tqdm hides on a terminal of no size.
            nrows=20,
            bar_format="{percentage:3.0f}%|{bar}| {desc}",
        )

    def update(self, step: int, returns: dict[str, float]) -> None:
        now = time.monotonic()
        quiet = self.bar.disable and now - self.printed < _LINE_SECONDS and step < self.total
        if quiet or step == self.first:
            return
        rate = (step - self.first) / (now - self.began)
        parts = [
            f"{tqdm.format_sizeof(step)}/{tqdm.format_sizeof(self.total)}",
            f"{rate:,.0f} steps/s",
            *(f"{name} {value:.4g}" for name, value in sorted(returns.items(), reverse=True)),
            f"{tqdm.format_interval((self.total - step) / rate)} left",
        ]
        if self.bar.disable:
            say(f"{100 * step // self.total:3d}%  {'  '.join(parts)}")
            self.printed = now
        else:
            self.bar.set_description_str("  ".join(parts), refresh=False)
            self.bar.update(step - self.bar.n)

    def close(self) -> None:
        self.bar.close()
