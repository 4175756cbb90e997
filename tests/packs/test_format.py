from copy import deepcopy

import jsonschema_rs
import pytest
import yaml
from django.apps import apps
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from audit.log import TERMINAL
from integrations.connectors import KINDS, connector_class
from integrations.models import Application
from integrations.packs import PackError, export_pack, import_pack, json_schema
from integrations.packs.section import sections, sections_in
from integrations.packs.sections import Connections
from tests.packs.samples import PLANT, places_in, plant_with, put

# Configuration that belongs to one hub and is never promoted to another.
NOT_IN_PACKS = {"Credential", "Role", "HubSettings"}


@pytest.mark.parametrize("section", sections(), ids=lambda section: section.name)
def test_every_model_field_is_in_the_format_or_deliberately_left_out(section):
    options = section.model._meta
    fields = {field.name for field in (*options.concrete_fields, *options.many_to_many)}
    declared = {key.field for key in section.all_keys} | set(section.left_out)
    assert fields - {"id", section.parent_field} == declared, "Add a Key, or a `left_out` reason."


def test_every_configuration_model_has_a_section_or_is_deliberately_left_out():
    configuration = {
        model
        for model in apps.get_models()
        if "history" in vars(model) and not model.__name__.startswith("Historical")
    }
    packed = {section.model._meta.concrete_model for section in sections()}
    assert {model._meta.concrete_model.__name__ for model in configuration} - NOT_IN_PACKS == {
        model.__name__ for model in packed
    }


@pytest.mark.parametrize("kind", KINDS)
def test_no_connector_setting_hides_behind_a_key_of_the_connection(kind):
    [section] = [each for each in sections() if isinstance(each, Connections)]
    taken = {key.name for key in section.keys} | set(section.left_out) | set(sections_in(section))
    assert not taken & set(connector_class(kind).Settings.model_json_schema().get("properties", {}))


def test_the_schema_for_editors_accepts_packs_and_marks_mistakes(db):
    is_valid = jsonschema_rs.validator_for(json_schema(), offline=True).is_valid
    import_pack(TERMINAL, PLANT)
    assert is_valid(yaml.safe_load(PLANT))
    assert is_valid(yaml.safe_load(export_pack(TERMINAL)))
    assert is_valid(yaml.safe_load(plant_with("values: [L1, L2], default: L1", "type: list, items: string")))
    for old, new in [
        ("timeout_seconds", "timeuot"),
        ("mode: sync", "mode: later"),
        ("        kind: http", "        kind: pigeon"),
        ("path: /notes", "paht: /notes"),
        ("attempts: 3", "attempts: many"),
        ("max: 10000", "maximum: 10000"),
    ]:
        assert not is_valid(yaml.safe_load(plant_with(old, new))), new


_PLANT = yaml.safe_load(PLANT)
_ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["code", "x"]), inner),
    max_leaves=3,
)


@settings(max_examples=60)
@given(st.sampled_from(places_in(_PLANT)), _ANYTHING)
def test_any_value_anywhere_is_refused_whole_or_imports_repeatably(db, place, value):
    pack = put(deepcopy(_PLANT), place, value)
    with transaction.atomic():
        try:
            import_pack(TERMINAL, yaml.safe_dump(pack))
        except PackError as error:
            assert all(problem.line for problem in error.problems) or "not a Pack" in str(error)
            assert not Application.objects.exists()
        else:
            assert import_pack(TERMINAL, export_pack(TERMINAL)).changes == []
        transaction.set_rollback(True)
