import re
from pathlib import Path

import pytest

from knowledge.languages import detect_language
from routing.phrases.catalog import (
    CATALOG_DIRECTORY,
    find_placeholders,
    list_catalog_languages,
    load_catalog,
    load_source_templates,
)
from routing.phrases.config import find_template_error

TRANSLATED_LANGUAGES = sorted(list_catalog_languages() - {"en"})
DOCUMENTATION = (Path(__file__).parents[3] / "docs" / "languages.md").read_text(encoding="utf-8")


def test_documentation_lists_every_catalog():
    assert re.findall(r"\(`(\w\w)`\)", DOCUMENTATION) == TRANSLATED_LANGUAGES


def test_documentation_lists_every_phrase():
    assert [name for name in load_source_templates() if f"`{name}`" not in DOCUMENTATION] == []


@pytest.mark.parametrize("language", TRANSLATED_LANGUAGES)
def test_catalog_is_complete_and_keeps_placeholders(language):
    catalog, sources = load_catalog(language), load_source_templates()
    assert catalog.keys() == sources.keys()
    assert {name: error for name in catalog if (error := find_template_error(name, catalog[name]))} == {}
    for name in sources.keys() - {"salutation"}:
        assert find_placeholders(catalog[name]) == find_placeholders(sources[name]), name
    assert find_placeholders(catalog["salutation"]) in ({"name"}, {"first_name"})


@pytest.mark.parametrize("language", TRANSLATED_LANGUAGES)
def test_catalog_text_matches_language_code(language):
    assert detect_language(load_catalog(language)["handed_off"]) == language


@pytest.mark.parametrize("language", TRANSLATED_LANGUAGES)
def test_catalog_header_declares_model_translation(language):
    header = (CATALOG_DIRECTORY / f"{language}.po").read_text(encoding="utf-8").partition("msgid")[0]
    assert "Model-translated" in header
