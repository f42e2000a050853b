import csv
import subprocess
import sys

import pytest

from deconarena import InputError
from deconarena_datasets.catalogue import file, files


def test_every_downloadable_file_has_the_published_checksum_and_url(shared):
    with (shared / "data" / "manifest.tsv").open() as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["url"]]
    expected = {row["path"]: (row["sha256"], row["url"]) for row in rows}
    assert {d.path: (d.sha256, d.url) for d in files("")} == expected


def test_every_url_is_pinned_to_a_commit():
    assert {len(download.url.split("/")[5]) for download in files("")} == {40}


def test_a_prefix_gives_its_files_in_order():
    assert [d.path for d in files("hoek/")] == ["hoek/RefData.RData", "hoek/bulk.RData"]


def test_a_mistyped_path_gets_a_suggestion():
    with pytest.raises(InputError, match=r'Did you mean "sdy420/sdy420\.rds"'):
        file("sdy420/sdy420.rda")
    with pytest.raises(InputError, match='Did you mean "hoek/"'):
        files("hook/")


def test_listing_the_cohorts_imports_no_numerical_library():
    code = "import sys, deconarena_datasets.cohorts; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
