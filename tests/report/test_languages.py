import re
from pathlib import Path
from typing import get_args

import pytest
from babel.messages.extract import extract_from_dir
from babel.messages.frontend import parse_mapping_cfg
from babel.messages.pofile import read_po

import warn
from tests.report.situations import every_form, make_briefing, make_job, message_for
from warn.base.settings import Language

PACKAGE = Path(warn.__file__).parent
TRANSLATED = [language for language in get_args(Language) if language != "en"]


@pytest.fixture(scope="module")
def texts():
    with (PACKAGE / "locale/extract.ini").open() as mapping:
        methods, options = parse_mapping_cfg(mapping)
    return {text for _, _, text, *_ in extract_from_dir(PACKAGE, methods, options)}


def placeholders(text):
    return sorted(re.findall(r"%\(\w+\)s|%", text))


@pytest.mark.parametrize("language", TRANSLATED)
def test_a_catalogue_has_every_text_and_keeps_its_placeholders(language, texts):
    with (PACKAGE / f"locale/{language}.po").open("rb") as source:
        catalogue = read_po(source, abort_invalid=True)
    entries = [entry for entry in catalogue if entry.id]
    assert {entry.id for entry in entries} == texts
    for entry in entries:
        original, forms = (entry.id[0], entry.string) if entry.pluralizable else (entry.id, [entry.string])
        assert not entry.fuzzy
        assert all(form and placeholders(form) == placeholders(original) for form in forms), original


def test_no_text_hides_from_extraction_in_an_f_string():
    assert [
        path.name for path in PACKAGE.glob("report/**/*.py") if re.search(r"(\b_|gettext)\('", path.read_text())
    ] == []


@pytest.mark.usefixtures("no_pictures")
@pytest.mark.parametrize(
    ("language", "phrases"),
    [
        ("id", ["Naik ke tingkat tinggi, Juni 2024", "12.345 kasus", "dibuat oleh mesin"]),
        ("es", ["Ascenso a nivel alto, junio de 2024", "12.345 casos", "traducción es automática"]),
        ("pt", ["Subida para o nível alto, junho de 2024", "12.345 casos", "feita por máquina"]),
        ("fr", ["Passage au niveau élevé, juin 2024", "12 345 cas", "traduction est automatique"]),
    ],
)
def test_months_numbers_and_classes_are_local(language, phrases):
    message = message_for(make_briefing({"Aru": ([1, 12345], [1] * 3)}), language=language)
    assert all(phrase in form for phrase in phrases for form in every_form(message))
    assert f'<html lang="{language}">' in message.html
    assert message.data["escalations"][0]["to"] == "high"


@pytest.mark.usefixtures("no_pictures")
def test_the_offices_own_class_names_are_not_translated():
    job = make_job(risk={"classes": ["low", "Map", "reported"]})
    message = message_for(make_briefing({"Aru": ([60, 400], [1] * 3)}, job=job), language="id")
    assert "tingkat reported" in message.text and "Map 0" in message.text
