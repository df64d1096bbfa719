import io
import subprocess
import sys
from dataclasses import replace
from itertools import combinations

import matplotlib
import numpy as np
import pytest
import shapely
from PIL import Image, ImageColor

from tests.geo.simulated import (
    country,
    field,
    forecast_of,
    forecast_of_values,
    geography_of,
    map_values_of,
    named,
    square,
    words_for,
)
from warn.core.districts import District
from warn.geo.locate import Geography
from warn.intake.geography import as_readers_know_it
from warn.maps import fonts
from warn.maps.canvas import Canvas
from warn.maps.draw import MOST_LABELS, draw_map, prepare_map
from warn.maps.labels import place_labels
from warn.maps.layout import lay_out
from warn.maps.palette import SHADES, class_colours
from warn.maps.settings import MapSettings
from warn.maps.words import MapWords

# A missing glyph is only a warning to matplotlib.
# Before NumPy 2.4, pyproj causes a harmless warning when it projects a single point.
pytestmark = pytest.mark.filterwarnings("error", "ignore:Conversion of an array with ndim > 0 to a scalar")

GREEN, YELLOW, RED = class_colours(3)
WORDS = MapWords("", ())
NORTH_AND_SOUTH = geography_of({"North": square(0, 1), "South": square(0, 0)})


@pytest.fixture
def written(monkeypatch):
    """Every line of text that gets drawn."""
    lines, text = [], Canvas.text

    def recording(canvas, left, y, line, *style, **named_style):
        lines.append(line)
        text(canvas, left, y, line, *style, **named_style)

    monkeypatch.setattr(Canvas, "text", recording)
    return lines


def draw(geography, levels, escalated=(), districts=None, surface="probability", priorities=(), **classes):
    """The map of a model that gives only classes."""
    forecast = forecast_of(districts or named(*geography.centres), levels, **classes)
    data = prepare_map(map_values_of(forecast), geography, MapSettings(surface=surface))
    return data and draw_map(data, priorities, escalated, words_for(forecast))


def draw_values(geography, medians, priorities=(), escalated=(), **options):
    forecast = forecast_of_values(named(*geography.centres), medians)
    data = prepare_map(map_values_of(forecast), geography, MapSettings(), **options)
    return data and draw_map(data, priorities, escalated, words_for(forecast))


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB")).astype(int)


def area(png, colour):
    """In pixels of the canvas. A swatch in the key has under 500."""
    return (pixels(png) == ImageColor.getrgb(colour)).all(axis=-1).sum() / 4


@pytest.mark.parametrize("column", [320, 960], ids=["districts", "surface"])
def test_north_is_up_and_tall_land_is_drawn_side_by_side(column):
    red, green, blue = pixels(draw(NORTH_AND_SOUTH, [[3], [-3]]))[:, column].T
    shades = np.where((red > 120) & (green < 80), "r", np.where((green > 220) & (blue > 190) & (red < 195), "g", ""))
    runs = [shade for row, shade in enumerate(shades) if shade and (shades[row : row + 50] == shade).all()]
    assert [shade for shade, before in zip(runs, ["", *runs], strict=False) if shade != before] == list("rg")


def test_a_quiet_month_is_all_green_and_its_key_has_no_dark_shades(written):
    png = draw_values(country(20), np.zeros((20, 3)))
    assert area(png, GREEN) > 150_000 and area(png, RED) < 500
    assert not any(area(png, shade) for shade in SHADES)
    assert {"Low: under 55", "High: over 100", "500 km", WORDS.smoothed} <= set(written)
    assert any("kriging" in line for line in written)
    assert not {WORDS.no_data, WORDS.escalated, WORDS.multiples, WORDS.priority} & set(written)


def test_when_every_district_is_high_the_worst_still_stand_out(written):
    png = draw_values(geography_of({str(x): square(x) for x in range(4)}), [[150], [300], [900], [5000]])
    assert all(area(png, colour) > 15_000 for colour in (RED, *SHADES))
    assert {"2–5×", "5–20×", "≥20×"} <= set(written)


@pytest.mark.parametrize(
    ("surface", "heading"),
    [("expected", "highest_chance"), ("probability", "highest_chance"), ("class", "expected_class")],
)
def test_a_model_with_no_quantiles_gets_a_surface_that_is_named_for_what_it_shows(written, surface, heading):
    draw(country(9), np.zeros((9, 2)), surface=surface)
    assert getattr(WORDS, heading) in " ".join(written) and "Expected level" not in " ".join(written)
    assert ("35%" in written) == (heading == "highest_chance")


def test_priorities_keep_their_numbers_when_one_is_not_on_the_map(written):
    draw_values(NORTH_AND_SOUTH, [[900], [900]], ["Elsewhere", "South", "North"])
    assert written[written.index("South") + 1] == "2" and written[written.index("North") + 1] == "3"


@pytest.mark.parametrize("count", [5, 853])
def test_every_priority_is_numbered_and_named_even_in_a_cluster(written, count):
    geography = country(count)
    cluster = sorted(geography.centres, key=lambda name: np.hypot(*np.add(geography.centres[name], (50, 15))))[:5]
    draw_values(geography, np.full((count, 1), 900), cluster)
    assert all(written.count(name) == 1 for name in cluster)
    assert all(written.count(number) >= 2 for number in "12345")


def test_names_that_would_hide_the_land_are_listed_in_the_key(written):
    land = country(300, shapely.box(0, 0, 3, 2))
    middle = min(land.centres, key=lambda name: np.hypot(*np.subtract(land.centres[name], (1.5, 1))))
    draw_values(land, np.full((300, 1), 900), [middle])
    assert written[written.index(middle) - 2 :][:2] == ["1", "1"]  # The first is on the map, the second in the key.


def test_a_map_of_one_area_is_zoomed_to_its_districts(written):
    geography = replace(NORTH_AND_SOUTH, unreported={"Lake": square(1)})
    png = draw_values(geography, [[150], [0]], ["North", "South"], shown={"South"})
    assert "South" in written and not {"North", "No data"} & set(written)
    assert area(png, RED) < 500 and area(png, GREEN) > 2 * area(draw_values(geography, [[150], [0]]), GREEN)
    assert draw_values(geography, [[150], [0]], shown={"Elsewhere"}) is None


def test_no_data_is_never_drawn_as_low(written):
    def greenery(geography, levels):
        picture = pixels(draw(geography, levels))
        return (picture[..., 1] > picture[..., 0] + 12).sum()

    both = greenery(NORTH_AND_SOUTH, [[-5], [-5]])
    assert greenery(NORTH_AND_SOUTH, [[-5], [np.nan]]) < 0.55 * both
    assert "No data" in written
    unreported = Geography({"N": (0.5, 1.5)}, {"N": square(0, 1)}, unreported={"S": square(0, 0)})
    assert greenery(unreported, [[-5]]) < 0.55 * both


def test_an_escalated_district_is_marked_and_named(written):
    plain, marked = draw(NORTH_AND_SOUTH, [[3], [3]]), draw(NORTH_AND_SOUTH, [[3], [3]], ["South"])
    assert area(marked, RED) < area(plain, RED) - 100
    assert "South" in written and "North" not in written and "Moved up, or forecast to" in written


def test_with_500_escalations_only_the_worst_are_marked_and_the_key_says_so(written):
    geography = country(853)
    worst = list(geography.centres)[::-1][:500]
    png = draw(geography, field(np.array(list(geography.centres.values()))), worst)
    assert set() < set(written) & set(worst) <= set(worst[:MOST_LABELS])
    assert any(WORDS.some_marked in line for line in written)
    assert len(png) < 400_000


def test_names_stay_text_whatever_the_hosts_settings(written):
    names = [r"$\frac$", "<i>x", "two\nlines", "=1+1", "../x", "Thừa Thiên Huế", "x" * 5000]
    geography = country(len(names))
    districts = [District(location, name) for location, name in zip(geography.centres, names, strict=True)]
    longest = [districts[-1].location]
    with matplotlib.rc_context({"text.usetex": True, "figure.autolayout": True, "image.origin": "lower"}):
        hosted = draw(geography, np.zeros((7, 1)), list(geography.centres), districts, priorities=longest)
    assert {*names[:2], "two lines", *names[3:6]} <= set(written)
    assert any(line.startswith("xxx") and line.endswith("…") for line in written)
    assert hosted == draw(geography, np.zeros((7, 1)), list(geography.centres), districts, priorities=longest)


def test_names_in_other_scripts_get_a_font(written):
    names = ["กรุงเทพมหานคร", "北京市", "काठमाडौं", "القاهرة", "አዲስ አበባ", "ភ្នំពេញ"]
    if not all(map(fonts.font_families, names)):
        pytest.skip("the Noto fonts are not installed")
    geography = country(len(names))
    districts = [District(location, name) for location, name in zip(geography.centres, names, strict=True)]
    draw(geography, np.zeros((6, 1)), list(geography.centres), districts)
    assert set(names) <= set(written)


def test_a_name_that_no_font_can_draw_gives_way_to_the_code(written, monkeypatch):
    monkeypatch.setattr(fonts, "findSystemFonts", list)
    draw(NORTH_AND_SOUTH, [[0], [0]], ["North"], [District("North", "ᠤᠯᠠᠭᠠᠨ"), District("South", "South")])
    assert "North" in written


def test_the_boundary_file_names_a_district_known_only_by_its_code(written):
    geography = Geography({"3170107": (1, 1)}, names={"3170107": "Uberaba"})
    panel = as_readers_know_it(forecast_of(named("3170107"), [[0]]).panel, geography)
    draw(geography, [[0]], ["3170107"], panel.districts)
    assert "Uberaba" in written


@pytest.mark.parametrize(
    ("centres", "levels"),
    [
        ([(10, 10)], [[3]]),
        ([(10, 10), (10, 10)], [[-3, -3], [3, 3]]),
        ([(10, 10), (11, 10), (12, 10)], [[3, np.nan], [0, np.nan], [np.nan, np.nan]]),
        ([(179.5, -17), (-179.5, -17), (178, -18)], np.full((3, 12), 3)),
    ],
    ids=["one", "repeated", "in a line, with a horizon missing", "antimeridian, twelve horizons"],
)
def test_points_alone_make_a_map(centres, levels):
    png = draw(Geography({f"P{n}": centre for n, centre in enumerate(centres)}), levels)
    picture = pixels(png)
    assert picture.shape[1] == 1280 and picture.shape[0] < 2400
    assert (picture[60:600] == ImageColor.getrgb(RED)).all(axis=-1).any()


def test_an_expected_class_surface_with_five_classes(written):
    png = draw(country(9), np.linspace(0, 1.2, 9)[:, None], surface="class", classes=tuple("abcde"))
    assert set("abcde") <= set(written) and "35%" not in written
    assert all(area(png, colour) > 2000 for colour in class_colours(5))


def test_there_is_no_map_without_a_placed_forecast():
    districts = named("North", "Elsewhere")
    assert draw(NORTH_AND_SOUTH, [[np.nan], [1]], districts=districts) is None
    assert draw(Geography(), [[1], [1]], districts=districts) is None


def test_far_off_islands_go_to_an_inset_clear_of_the_land():
    shapes = country(30, square(0, 0, 2)).shapes | {"Isle": square(9, 1, 0.05), "Rock": square(-7, 9, 0.05)}
    layout = lay_out(list(shapes), geography_of(shapes))
    boxes = [shapely.box(*view.on_map.ravel()) for view in layout.views[1:]]
    assert len(boxes) == 2 and layout.size.max() < 400
    assert boxes[0].intersection(boxes[1]).area == 0
    holds = np.array([shapely.contains_xy(box, *layout.centres.T) for box in boxes])
    assert holds.sum(axis=0).tolist() == [0] * 30 + [1, 1]
    assert np.hypot(*(layout.ground_centres[-2] - layout.ground_centres[0])) > 700


def test_an_even_archipelago_keeps_one_view():
    shapes = {str(x): square(3 * x, x % 2) for x in range(8)}
    assert len(lay_out(list(shapes), geography_of(shapes)).views) == 1


def test_a_national_file_does_not_shrink_one_provinces_map():
    rest = {str(x): square(x) for x in range(1, 20)}
    assert lay_out(["A"], Geography({"A": (0.5, 0.5)}, {"A": square(0)}, unreported=rest)).size.max() < 120


@pytest.mark.parametrize("seed", range(8))
def test_labels_never_overlap_each_other_an_anchor_or_the_edge(seed):
    random = np.random.default_rng(seed)
    anchors = random.normal(250, random.uniform(10, 120), (30, 2)).clip(0, 500)
    sizes = np.column_stack([random.uniform(30, 200, 30), np.full(30, 20)])
    bar = np.array([(0, 470), (130, 500)])
    labels = list(filter(None, place_labels(anchors, sizes, np.ones((500, 620)), [bar])))
    boxes = [shapely.box(*box.ravel()) for box in (bar, *(label.box for label in labels))]
    assert len(labels) >= 24
    assert all(one.intersection(other).area == 0 for one, other in combinations(boxes, 2))
    assert shapely.box(0, 0, 620, 500).covers(shapely.union_all(boxes))
    assert not shapely.contains_xy(shapely.union_all(boxes[1:]), *anchors.T).any()


def test_drawing_leaves_matplotlib_as_it_was():
    script = """
import sys, matplotlib
before = repr(dict.items(matplotlib.rcParams))
from tests.geo.simulated import *
from warn.maps.settings import MapSettings
from warn.maps import draw
from warn.maps import surfaces
forecast = forecast_of(named("A"), [[0]])
data = draw.prepare_map(map_values_of(forecast), geography_of({"A": square(0)}), MapSettings())
assert draw.draw_map(data, ["A"], ["A"], words_for(forecast))
assert "matplotlib.pyplot" not in sys.modules and repr(dict.items(matplotlib.rcParams)) == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)
