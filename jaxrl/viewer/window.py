"""Showing pictures in a window, at a steady rate."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator

from jaxrl.viewer.episodes import Picture
from jaxrl_envs import UsageError

_NO_DISPLAY = "there is no display to open a window on; record with --video FILE.mp4 instead"
_INVISIBLE = ("dummy", "evdev", "offscreen")
"""The drivers that SDL falls back to without a word."""


class _Closed(Exception):
    pass


@contextlib.contextmanager
def open_window(title: str, frames_per_second: float) -> Iterator[Callable[[Picture], None]]:
    """Gives a function that shows a picture. Closing the window, or Esc, ends the block quietly."""
    driver = os.environ.get("SDL_VIDEODRIVER")
    x11, wayland = os.environ.get("DISPLAY"), os.environ.get("WAYLAND_DISPLAY")
    if sys.platform == "linux" and not (driver or x11 or wayland):
        raise UsageError(_NO_DISPLAY)
    if x11:  # SDL would draw through OpenGL, and a simulator may take its context away.
        os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # Or SIGTERM would pass for success.
    import pygame

    due = 0.0

    def show(picture: Picture) -> None:
        nonlocal due
        size = picture.shape[1], picture.shape[0]
        screen = pygame.display.get_surface() or pygame.display.set_mode(size)
        screen.blit(pygame.image.frombytes(picture.tobytes(), size, "RGB"))
        pygame.display.flip()
        due = max(due + 1 / frames_per_second, time.monotonic())
        for event in pygame.event.get():
            escape = event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE
            if escape or event.type == pygame.QUIT:
                raise _Closed
        time.sleep(max(due - time.monotonic(), 0))

    try:
        pygame.display.init()
    except pygame.error:
        raise UsageError(_NO_DISPLAY) from None
    try:
        if not driver and pygame.display.get_driver() in _INVISIBLE:
            raise UsageError(_NO_DISPLAY)
        pygame.display.set_caption(title)
        with contextlib.suppress(_Closed):
            yield show
    finally:
        pygame.display.quit()
