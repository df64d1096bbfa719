import csv

import pytest

from tests.geo.simulated import collection, feature, named, square
from tests.shared import shared
from warn.core.districts import District
from warn.errors import InputError
from warn.geo.locate import Geography, locate, propose_id
from warn.geo.settings import Boundaries


@pytest.fixture
def place(tmp_path):
    """Locates districts among squares in a row, one for each dict of properties."""

    def run(districts, *properties, aliases=None, **settings):
        path = tmp_path / "b.geojson"
        path.write_text(collection(*(feature(square(x)) | {"properties": p} for x, p in enumerate(properties))))
        return locate(districts, Boundaries(path=path, **settings), aliases or {})

    return run


def squares_of(geography):
    return {location: int(longitude) for location, (longitude, _) in geography.centres.items()}


def test_an_id_under_properties_is_found(place):
    found = place(named("B7", "A3"), {"kind": "x", "code": "A3"}, {"kind": "x", "code": "B7"})
    assert squares_of(found) == {"A3": 0, "B7": 1}


@pytest.mark.parametrize("stated", [None, "id"])
def test_a_top_level_id_is_found_beside_another_under_properties(tmp_path, stated):
    features = [feature(square(x), uid) | {"properties": {"id": f"z{x}"}} for x, uid in enumerate(["aB", "Ab"])]
    path = tmp_path / "b.json"
    path.write_text(collection(*features))
    assert squares_of(locate(named("Ab", "aB"), Boundaries(path=path, id=stated), {})) == {"aB": 0, "Ab": 1}
    assert propose_id(named("Ab"), path) == "id"


def test_the_code_wins_over_the_name(place):
    districts = [District("A3", "South"), District("B7", "North")]
    found = place(districts, {"code": "A3", "name": "North"}, {"code": "B7", "name": "South"})
    assert squares_of(found) == {"A3": 0, "B7": 1}


def test_the_name_is_tried_when_the_code_fails(place):
    districts = [District("A3", "North"), District("old", "SAO  JOAO")]
    found = place(districts, {"code": "A3", "nome": "North"}, {"code": "B7", "nome": "São João"}, id="CODE")
    assert squares_of(found) == {"A3": 0, "old": 1}
    assert found.names["old"] == "São João"


def test_codes_match_as_numbers_but_not_across_their_dots(place):
    found = place(named("007", "1.11"), {"code": 7.0}, {"code": "11.1"})
    assert squares_of(found) == {"007": 0}


@pytest.mark.parametrize("aliases", [{"Saigon": "Ho Chi Minh"}, {"HỒ CHÍ MINH": "saigon"}])
def test_an_alias_works_in_either_direction(place, aliases):
    assert squares_of(place(named("Saigon"), {"n": "Huế"}, {"n": "Hồ Chí Minh"}, aliases=aliases)) == {"Saigon": 1}


def test_a_near_miss_is_suggested_and_not_used(place):
    found = place(named("Ubá", "Brazopolis", "Xyz"), {"n": "Ubá"}, {"n": "Brasópolis"})
    assert squares_of(found) == {"Ubá": 0}
    assert found.unmatched == {"Brazopolis": "Brasópolis", "Xyz": None}
    assert list(found.unreported) == ["Brasópolis"]


def test_a_boundary_is_offered_only_to_the_district_most_like_it(place):
    found = place(named("Ubá", "Santa Rosal", "Santa Rosario"), {"n": "Ubá"}, {"n": "Santa Rosa"})
    assert found.unmatched == {"Santa Rosal": "Santa Rosa", "Santa Rosario": None}


@pytest.mark.parametrize(
    ("ours", "theirs", "likely"),
    [
        ("MALUKU UTARA", "SULAWESI UTARA", False),
        ("Jawa Barat", "Jawa Timur", False),
        ("East Lombok", "West Lombok", False),
        ("North Kivu", "South Kivu", False),
        ("Ward 101", "Ward 102", False),
        ("Kep. Seribu Utara", "Kepulauan Seribu Utara", True),
        ("Bandung", "Kota Bandung", True),
        ("Dac Lac", "Đắk Lắk", True),
        ("Jogyakarta", "Yogyakarta", True),
        ("KALIMANTAN SELATA", "Kalimantan Selatan", True),
    ],
)
def test_a_shared_word_alone_does_not_make_a_likely_match(place, ours, theirs, likely):
    assert place(named("Ubá", ours), {"n": "Ubá"}, {"n": theirs}).unmatched == {ours: theirs if likely else None}


def test_parents_come_from_the_named_property(place):
    villages = [("A", "Lower Vale"), ("B", "LOWER VALE"), ("C", "Lower Vale"), ("C", 7), ("C", 7), ("D", None)]
    found = place(named(*"ABCDE"), *({"n": n, "Region": region} for n, region in villages), parent="region")
    assert found.parents == {"A": "Lower Vale", "B": "Lower Vale", "C": "7"}


def test_a_missing_parent_property_lists_those_there_are(place):
    with pytest.raises(InputError, match=r"no property 'region'; set boundaries\.parent to one of .*state \('MG'\)"):
        place(named("A"), {"n": "A", "state": "MG"}, parent="region")


def test_names_that_differ_only_by_accents_match_exactly_or_not_at_all(place):
    boundaries = {"n": "Tân An"}, {"n": "Tần An"}, {"n": "Huế"}
    assert squares_of(place(named("Tần An", "Tân An"), *boundaries)) == {"Tân An": 0, "Tần An": 1}
    assert squares_of(place(named("TAN AN", "HUE"), *boundaries)) == {"HUE": 2}
    assert squares_of(place(named("TAN AN", "Tân An"), *boundaries)) == {"Tân An": 0}


def test_two_districts_never_share_one_boundary(place):
    districts = [District("1a", "Bandung"), District("2b", "Bandung"), District("3c", "Bogor")]
    assert squares_of(place(districts, {"n": "Bandung"}, {"n": "Bogor"})) == {"3c": 1}


def test_namesakes_are_not_merged_and_an_alias_to_the_code_settles_them(place):
    boundaries = [
        {"code": 310 + 7 * n, "name": name} for n, name in enumerate(["Bom Jesus", "Ubá", "Bom Jesus", "Ijaci"])
    ]
    districts = named("Bom Jesus", "Ubá", "Ijaci")
    found = place(districts, *boundaries)
    assert squares_of(found) == {"Ubá": 1, "Ijaci": 3}
    assert found.unmatched["Bom Jesus"] == "310 or 324"
    assert squares_of(place(districts, *boundaries, aliases={"Bom Jesus": "324"}))["Bom Jesus"] == 2


def test_row_numbers_are_not_taken_for_codes(place):
    districts = [District("1", "South"), District("2", "North")]
    found = place(districts, {"n": 1, "OBJECTID": 1, "name": "North"}, {"n": 2, "OBJECTID": 2, "name": "South"})
    assert squares_of(found) == {"2": 0, "1": 1}


def test_parts_are_merged_by_their_key(place):
    villages = [{"district": district, "village": f"v{n * 3}"} for n, district in enumerate("AABBB")]
    found = place(named("A", "B"), *villages)
    assert found.shapes["B"].equals(square(2).union(square(3)).union(square(4)))
    assert not found.unreported


def test_islands_with_one_name_and_one_code_are_one_district(place):
    codes = {"Bali": 51, "Aceh": 11, "Riau": 14}
    parts = [{"name": name, "code": codes[name], "area": 90 - n} for n, name in enumerate([*codes, "Bali"])]
    assert place(named(*codes), *parts).shapes["Bali"].area == 2


def test_a_missing_property_lists_those_there_are(place):
    with pytest.raises(InputError, match=r"b.geojson: has no property 'iso'.*code \('A'\)"):
        place(named("A"), {"code": "A"}, id="iso")


def test_a_wrong_property_names_the_right_one(place):
    with pytest.raises(InputError, match=r'set boundaries\.id to "code"'):
        place(named("11", "12"), {"code": 11, "other": 5}, {"code": 12, "other": 6}, id="other")


def test_another_areas_file_is_refused(place):
    with pytest.raises(InputError, match="no property that matches the data's districts, such as 'Andir'"):
        place(named("Andir"), {"name": "Hà Nội"})


def test_a_sources_boundaries_are_used_when_the_job_has_none():
    fetched = collection(feature(square(4), "O6uvpzGd5pu", code=None, name="Bo", level="2"))
    found = locate([District("O6uvpzGd5pu", "Bo"), District("fdc6uOvgoji", "Bombali")], None, {}, fetched)
    assert found.centres == {"O6uvpzGd5pu": (4.5, 0.5)}
    assert found.unmatched == {"fdc6uOvgoji": None}


def test_a_districts_own_coordinates_place_it(place):
    districts = [District("A", "A", 50, 50), District("B", "B", 7, 8), District("C", "C", 0, 0), District("D", "D")]
    assert locate(districts, None, {}) == Geography({"A": (50, 50), "B": (7, 8)}, unmatched={"C": None, "D": None})
    assert place(districts, {"n": "A"}).centres == {"A": (0.5, 0.5), "B": (7, 8)}
    assert locate(named("A"), None, {}) == Geography()


def test_swapped_coordinate_columns_are_refused():
    with pytest.raises(InputError, match=r"Andir has longitude -6.9 and latitude 107.6.*swapped"):
        locate([District("a", "Andir", -6.9, 107.6)], None, {})


SERIBU = {f"Kep. Seribu {side}": f"Kepulauan Seribu {side}" for side in ("Selatan", "Utara")}


@pytest.mark.parametrize(
    ("table", "column", "boundaries", "count", "unreported"),
    [
        ("panels/vietnam.csv", "location", "panels/vietnam.geojson", 63, 0),
        ("panels/vietnam.csv", "location_name", "panels/vietnam.geojson", 63, 0),
        ("bandung/incidence-2017-2021.csv", "Kecamatan", "bandung/kecamatan.json", 30, 0),
        ("exports/jakarta/cases.csv", "kecamatan", "exports/jakarta/villages.geojson", 44, 2),
    ],
)
def test_real_boundaries_match_unedited(table, column, boundaries, count, unreported):
    rows = csv.DictReader(shared(f"data/{table}").read_text(encoding="utf-8").splitlines())
    found = locate(named(*{row[column] for row in rows}), Boundaries(path=shared(f"data/{boundaries}")), SERIBU)
    assert (len(found.shapes), found.unmatched, len(found.unreported)) == (count, {}, unreported)
    assert all(shape.is_valid for shape in found.shapes.values())


def test_minas_gerais_capitals_match_its_accented_names():
    lines = shared("data/exports/minas-gerais/dengue_2019.csv").read_text(encoding="latin-1").splitlines()
    districts = named(*(line.split(";")[0].strip('". ') for line in lines if line.startswith('"...')))
    found = locate(districts, Boundaries(path=shared("data/exports/minas-gerais/municipalities.json")), {})
    assert found.unmatched == {"BRAZOPOLIS": "Brasópolis"}
    assert len(found.shapes) + len(found.unreported) == 853


@pytest.mark.parametrize("locations", [("310620", "355030"), ("310620 B. HORIZONTE", "355030 S. PAULO")])
def test_brazils_codes_match_without_their_check_digit(place, locations):
    found = place(named(*locations), {"CD_MUN": "3550308"}, {"CD_MUN": "3106200"})
    assert squares_of(found) == {locations[0]: 1, locations[1]: 0}


def test_other_seven_digit_codes_are_not_cut_to_fit(place):
    with pytest.raises(InputError, match="no property that matches"):
        place(named("327301", "327302"), {"kode": "3273010"}, {"kode": "3273020"})
