from itertools import combinations

import numpy as np
import pytest

from warn.maps.palette import NO_DATA, SHADES, class_colours, ink_on
from warn.maps.surfaces import band_scale, probability_scale

LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
EYES = {
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def linear(colour):
    return (np.array(list(bytes.fromhex(colour[1:]))) / 255) ** 2.2


@pytest.mark.parametrize("eye", EYES)
def test_colour_blind_readers_tell_the_classes_apart(eye):
    seen = [255 * (EYES[eye] @ linear(colour)).clip(0, 1) ** (1 / 2.2) for colour in class_colours(3)]
    assert min(np.linalg.norm(one - other) for one, other in combinations(seen, 2)) > 80


@pytest.mark.parametrize("count", range(2, 9))
def test_higher_classes_print_darker_and_carry_legible_text(count):
    colours = [NO_DATA, *class_colours(count)]
    assert (np.diff([linear(colour) @ LUMINANCE for colour in colours]) < -0.02).all()
    for colour in colours:
        dark, light = sorted(linear(c) @ LUMINANCE + 0.05 for c in (colour, ink_on(colour)))
        assert light / dark > 4


@pytest.mark.parametrize("eye", EYES)
def test_the_shades_of_the_highest_class_get_darker_for_every_reader(eye):
    colours = [class_colours(3)[-1], *SHADES]
    seen = np.array([255 * (EYES[eye] @ linear(colour)).clip(0, 1) ** (1 / 2.2) for colour in colours])
    assert np.linalg.norm(np.diff(seen, axis=0), axis=1).min() > 40
    greys = 255 * np.array([linear(colour) @ LUMINANCE for colour in colours]) ** (1 / 2.2)
    assert (np.diff(greys) < -20).all()


@pytest.mark.parametrize("scale", [band_scale((*class_colours(3), *SHADES)), *map(probability_scale, (0.1, 0.35, 0.9))])
def test_the_surface_prints_darker_as_risk_rises(scale):
    greys = (scale(np.linspace(0, scale.highest, 101)) / 255) ** 2.2 @ LUMINANCE
    assert (np.diff(greys) <= 0).all() and greys[-1] < greys[0] / 4
