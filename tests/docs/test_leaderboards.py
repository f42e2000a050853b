import dataclasses
import json
import runpy
from pathlib import Path

import pytest

from deconarena.contract.registry import Registry
from deconarena.formats.parquet import read_parquet

FOLDER = Path(__file__).parents[2] / "leaderboards"


@pytest.mark.parametrize("suite", Registry().all("suite"), ids=lambda suite: suite.name)
def test_each_suite_has_a_board_of_its_present_definition(suite):
    facts = read_parquet(FOLDER / f"{suite.name}.parquet")[1]
    assert facts["suite"] == json.loads(json.dumps(dataclasses.asdict(suite)))


def test_the_page_shows_the_stored_boards():
    assert runpy.run_path(FOLDER / "update.py")["page"]() == (FOLDER / "README.md").read_text()
