import re
from pathlib import Path

import pytest
import yaml

from audit.log import TERMINAL
from integrations.contracts import Contract
from integrations.packs import import_pack
from tests.packs.samples import expose, exposed_codes


def example(page, language):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    return re.search(rf"```{language}\n(.*?)```", text, re.DOTALL)[1]


@pytest.mark.django_db
def test_the_examples_of_the_packs_page_run(capsys):
    import_pack(TERMINAL, example("packs.md", "yaml"))
    expose("CREATE_ORDER", "GET_ORDER")
    assert exposed_codes() == {"CREATE_ORDER", "GET_ORDER"}
    exec(example("packs.md", "python"))
    assert "+ Application WMS" in capsys.readouterr().out


def test_the_example_of_the_contracts_page_is_a_contract():
    contract = Contract.from_parameters(yaml.safe_load(example("contracts.md", "yaml"))["parameters"])
    assert contract.check({"order": 7}) == {"order": "7", "line": "L1"}
