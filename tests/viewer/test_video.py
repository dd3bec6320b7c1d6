import numpy as np
import pytest

pytest.importorskip("av")

from drawn_worlds import read_video
from jaxrl.viewer.episodes import Frame
from jaxrl.viewer.layout import Layout
from jaxrl.viewer.video import record


@pytest.mark.parametrize(("name", "rate"), [("a.mp4", 125), ("a.WebM", 125), ("a.gif", 50)])
def test_colours_order_and_speed_survive(tmp_path, name, rate):
    pictures = np.zeros((4, 32, 48, 3), np.uint8)
    pictures[[0, 2, 3], :16], pictures[1, 16:] = (200, 30, 90), (20, 180, 240)
    (tmp_path / name).write_text("an older video")
    with record(tmp_path / name, 124.999994) as add:
        for picture in pictures:
            add(picture)
    frames, times = read_video(tmp_path / name)
    assert abs(frames - pictures.astype(int)).mean((1, 2)).max() < 4
    np.testing.assert_allclose(times, np.arange(4) / rate)


def test_every_frame_gets_the_even_size_of_the_first():
    layout = Layout([])
    for shape in [(45, 135, 3), (500, 20, 3)]:
        picture = layout.compose(Frame(np.full(shape, 200, np.uint8), None))
        assert picture.shape == (136, 406, 3)
        assert (picture[:135, :405] == 200).all()
