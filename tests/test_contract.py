"""What an environment hands over is copied and normalised where it enters."""

import numpy
import pytest
import torch
from PIL import Image
from support import Doors

from collect import played
from core.errors import UserError
from core.runs import config, contract, play, stats
from make_env import make_envs

PIXELS = numpy.zeros((6, 8, 3), "uint8") + numpy.array([255, 0, 51], "uint8")
FIRST = {"goal": "leave", "candidates": ["go"], "won": False}


def turned():
    image = Image.fromarray(PIXELS).transpose(Image.Transpose.ROTATE_90)
    image.getexif()[0x0112] = 6
    return image


@pytest.mark.parametrize(
    "image",
    [
        PIXELS,
        PIXELS / 255,
        PIXELS.astype("int64"),
        PIXELS.tolist(),
        torch.tensor(PIXELS / 255, requires_grad=True).permute(2, 0, 1),
        Image.fromarray(PIXELS).quantize(2),
        Image.fromarray(PIXELS).convert("RGBA"),
        Image.fromarray(PIXELS).convert("CMYK"),
        turned(),
    ],
)
def test_an_image_in_any_form_is_the_same_frame(image):
    (view,) = contract.observation(FIRST | {"views": [{"image": image}]}, None)["views"]
    assert view["image"].mode == "RGB" and numpy.array_equal(view["image"], PIXELS)


def test_an_environment_that_reuses_its_objects_and_speaks_numpy_keeps_each_moment(tmp_path):
    class Thrifty:
        def reset(self, task):
            self.canvas = Image.new("P", (4, 4))
            self.state = {"at": numpy.zeros(1, int)}
            self.seen = FIRST | {
                "views": [{"image": self.canvas}],
                "truth": self.state,
                "candidates": numpy.array(["go"]),
            }
            return self.step("go")

        def step(self, action):
            self.state["at"] += 1
            self.canvas.putpalette([self.state["at"].item(), 0, 0])
            self.seen.update(reward=numpy.float32(0.5), won=self.state["at"][0] == 4)
            return self.seen

    (episode,) = played([Thrifty()], ["only"], lambda playing: ["go"], tmp_path)
    moments = [
        (step["truth"]["at"], Image.open(step["views"][0]["image"]).getpixel((0, 0))[0]) for step in episode.steps
    ]
    assert moments == [([1], 1), ([2], 2), ([3], 3)] and episode.won is True


def test_ids_that_repeat_are_refused_in_any_split(monkeypatch):
    monkeypatch.setattr(Doors, "tasks", lambda self, split: ["a", "b", "a"])
    with pytest.raises(UserError, match="in the split 'test', 1 task ids repeat, such as 'a'"):
        play.sample(Doors(), "test", 1, 0)


def test_a_measure_that_only_some_episodes_have_is_averaged_over_those():
    measures = [{}, {"cost": 1.0, "time": None}, {"cost": 3.0, "time": 5}]
    row = stats.summary([{"won": True, "steps": 1, "measures": each} for each in measures])
    assert (row["cost"], row["time"], row["measured"]) == (2, 5, {"cost": 2, "time": 1})


def test_a_factory_that_shares_one_simulator_plays_one_game_at_a_time(monkeypatch):
    shared = Doors()
    monkeypatch.setattr("make_env.make_env", lambda cfg: shared)
    assert make_envs(config.load(), 8) == [shared]


def test_a_game_with_no_end_stops_the_run(monkeypatch, tmp_path):
    monkeypatch.setattr(play, "MAX_STEPS", 2)
    with pytest.raises(UserError, match="Set timed_out"):
        list(played([Doors()], ["a-0"], lambda playing: ["wait"], tmp_path))
