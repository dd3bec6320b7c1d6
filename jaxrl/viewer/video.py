"""Streaming pictures into a video file."""

import contextlib
import errno
import mmap
import os
import tempfile
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import IO, Any, NamedTuple

import av
import numpy as np
from av.error import FFmpegError
from PIL import Image

from jaxrl.runs.store.files import write_atomically
from jaxrl.viewer.episodes import Picture
from jaxrl_envs import UsageError
from jaxrl_envs.support.files import accessing


class _Format(NamedTuple):
    codec: str
    pixels: str
    options: dict[str, str]
    fastest: int = 1000
    """In frames a second."""


_FORMATS = {
    ".mp4": _Format("libx264", "yuv420p", {"crf": "18", "preset": "veryfast"}),
    ".webm": _Format(
        "libvpx-vp9", "yuv420p", {"crf": "24", "b": "0", "deadline": "realtime", "cpu-used": "8"}
    ),
    # Frames have palettes of their own, so none is stored as a change to the one before.
    # Browsers show a GIF of more than 50 frames a second at 10.
    ".gif": _Format("gif", "pal8", {"gifflags": "0"}, fastest=50),
}


def check_path(path: Path) -> None:
    """Refuses a path that `record` could not write."""
    if path.suffix.lower() not in _FORMATS:
        raise UsageError(f"the video {path} must end in one of {', '.join(_FORMATS)}")
    with accessing(path, "write"), tempfile.TemporaryFile(dir=path.parent):
        if path.is_dir():
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        if path.exists() and not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))


@contextlib.contextmanager
def record(path: Path, frames_per_second: float) -> Iterator[Callable[[Picture], None]]:
    """Gives a function that adds a picture. `path` is written only if the block ends well.

    Until then the video grows in a file without a name, which not even a kill leaves behind.
    """
    check_path(path)
    with tempfile.TemporaryFile(dir=path.parent, buffering=0) as file:
        encoder = _Encoder(file, path, frames_per_second)
        try:
            yield encoder.add
            encoder.finish()
        finally:
            with contextlib.suppress(OSError, FFmpegError):
                encoder.container.close()
        content: Any = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        with content:
            write_atomically(path, content)


class _Encoder:
    def __init__(self, file: IO[bytes], path: Path, frames_per_second: float) -> None:
        suffix = path.suffix.lower()
        self.path, self.format, self.count = path, _FORMATS[suffix], 0
        self.container = av.open(file, "w", format=suffix[1:])
        rate = Fraction(min(frames_per_second, self.format.fastest)).limit_denominator(100)
        self.stream: Any = self.container.add_stream(self.format.codec, rate, self.format.options)
        self.stream.pix_fmt = self.format.pixels

    def add(self, picture: Picture) -> None:
        if not self.count:
            self.stream.height, self.stream.width = picture.shape[:2]
        if self.format.pixels == "pal8":
            frame = _with_palette(picture)
        else:
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
        frame.pts, self.count = self.count, self.count + 1
        with accessing(self.path, "write"):
            self.container.mux(self.stream.encode(frame))

    def finish(self) -> None:
        if not self.count:
            raise UsageError(f"there is no frame to write to {self.path}")
        with accessing(self.path, "write"):
            self.container.mux(self.stream.encode(None))
            self.container.close()


def _with_palette(picture: Picture) -> av.VideoFrame:
    image = Image.fromarray(picture).quantize(method=Image.Quantize.FASTOCTREE)
    colours = np.reshape(image.getpalette() or [], (-1, 3))
    argb = np.full((256, 4), 255, np.uint8)
    argb[: len(colours), 1:] = colours
    indexed: Any = np.asarray(image), argb
    return av.VideoFrame.from_ndarray(indexed, "pal8")
