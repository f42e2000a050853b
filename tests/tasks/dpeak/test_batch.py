import shutil

import numpy as np
import pandas as pd
import pytest

import deconarena
from deconarena import InputError, Method
from deconarena.formats.gct import read_annotated_gct, read_gct
from deconarena.tasks.dpeak.read import barcode_map_of, write_plate
from deconarena.tasks.dpeak.simulate import simulate_plate

METHOD = "barcode-median"


@pytest.fixture(scope="module")
def simulated():
    return simulate_plate("shrna", wells=8, barcodes=6)


@pytest.fixture
def plates(tmp_path, simulated):
    for name in ("one", "two"):
        write_plate(simulated.plate, tmp_path / "plates" / name, name)
    path = tmp_path / "plates/barcode_to_gene_map.txt"
    barcode_map_of(simulated.plate).to_csv(path, sep="\t", index=False)
    return tmp_path / "plates"


def keep_beads(path, limits):
    beads = pd.read_table(path)
    kept = beads.groupby("barcode_id").cumcount() < beads["barcode_id"].map(limits).fillna(999)
    beads[kept].to_csv(path, sep="\t", index=False)


def test_a_plate_becomes_a_gct_of_genes_by_wells_with_its_counts(plates, tmp_path, simulated):
    out = tmp_path / "plate.gct"
    deconarena.predict(METHOD, plates / "one", out=out, plate_map=simulated.layout)
    beads = pd.read_table(plates / "one/one_A03.txt").query("barcode_id == 14")["FI"]
    gct = read_annotated_gct(out)
    assert gct.values.shape == (12, 8)
    assert gct.values.loc["L14", "A03"] == beads.median()
    assert read_gct(tmp_path / "plate.counts.gct").loc["L14", "A03"] == len(beads)
    assert gct.columns["perturbation"].tolist() == simulated.layout["perturbation"].tolist()


class Inventor:
    def fit(self, train):
        pass

    def predict(self, plate):
        return pd.DataFrame(100.0, plate.samples, plate.genes)


def test_what_has_no_beads_is_blank_and_flagged_whatever_the_method_says(plates, tmp_path):
    (plates / "one/one_A01.txt").write_text("barcode_id\tFI\n")
    keep_beads(plates / "one/one_A02.txt", {12: 0, 13: 4, 14: 19, 15: 20})
    out = tmp_path / "plate.gct"
    deconarena.predict(
        "inventor",
        plates / "one",
        out=out,
        normalise=True,
        plugins=[Method("inventor", "dpeak", Inventor)],
    )
    values = read_gct(out)
    assert values["A01"].isna().all()
    assert values["A02"].isna().tolist() == [True, True, False, False, False, False] * 2
    flags = pd.read_table(tmp_path / "plate.flags.tsv").query("well == 'A02'")
    assert flags["flag"].tolist() == ["no beads", "too few beads", "few beads"] * 2
    wells = pd.read_table(tmp_path / "plate.wells.tsv", index_col="well")
    assert wells.loc["A01", ["status", "reason"]].tolist() == ["failed", "no beads"]
    assert read_gct(tmp_path / "plate.zscore.gct").isna().equals(values.isna())


def test_a_file_cut_at_a_line_end_is_named(plates, caplog):
    path = plates / "one/one_A04.txt"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:200]))
    deconarena.predict(METHOD, plates / "one")
    assert "may be truncated): one_A04.txt" in caplog.text


def test_a_damaged_plate_stops_no_other_and_only_it_is_done_again(plates, tmp_path):
    out, damaged = tmp_path / "out", plates / "one/one_A02.txt"
    whole = damaged.read_text()
    damaged.write_text(whole + "12\t")
    with pytest.raises(InputError, match=r"one_A02\.txt: truncated(?s:.*)1 of 2 plates"):
        deconarena.predict(METHOD, plates, out=out)
    assert not (out / "one.gct").exists()
    written = (out / "two.gct").stat().st_ino
    damaged.write_text(whole)
    summary = deconarena.predict(METHOD, plates, out=out)
    assert summary["wells"].to_dict() == {"one": 8, "two": 8}
    assert (out / "two.gct").stat().st_ino == written
    assert read_gct(out / "one.gct").equals(read_gct(out / "two.gct"))


def test_changed_beads_methods_and_lost_files_are_not_taken_as_done(plates, tmp_path):
    out = tmp_path / "out"
    deconarena.predict(METHOD, plates, out=out)
    keep_beads(plates / "one/one_A01.txt", {12: 0})
    (out / "two.counts.gct").unlink()
    deconarena.predict(METHOD, plates, out=out)
    assert np.isnan(read_gct(out / "one.gct").loc["H12", "A01"])
    assert (out / "two.counts.gct").exists()
    before = read_gct(out / "two.gct")
    deconarena.predict("random", plates, task="dpeak", out=out)
    assert not read_gct(out / "two.gct").equals(before)


def test_files_of_an_earlier_call_do_not_outlive_their_values(plates, tmp_path):
    (own := tmp_path / "plate.liss.gct").write_text("someone else's")
    deconarena.predict(METHOD, plates / "one", out=tmp_path / "plate.gct", normalise=True)
    deconarena.predict(METHOD, plates / "two", out=tmp_path / "plate.gct")
    assert not (tmp_path / "plate.zscore.gct").exists()
    assert own.exists()


def test_several_plates_in_memory_have_their_own_well_names(plates):
    values = deconarena.predict(METHOD, plates / "one", plates / "two")
    assert values.index[[0, -1]].tolist() == ["one:A01", "two:A08"]


def test_a_plate_without_a_map_says_how_to_give_one(plates, tmp_path):
    shutil.copytree(plates / "one", tmp_path / "alone")
    with pytest.raises(InputError, match="--map FILE"):
        deconarena.predict(METHOD, tmp_path / "alone")


@pytest.mark.parametrize("ending", ["gct", "gctx", "csv"])
def test_a_written_prediction_is_scored_by_its_ids(plates, tmp_path, simulated, ending):
    values = deconarena.predict(METHOD, plates / "one", out=(out := tmp_path / f"p.{ending}"))
    truth = (values * 2).iloc[::-1, ::-1].rename(index="PLATE:{}".format)
    scores = deconarena.score("dpeak", truth=truth, prediction=out).loc["overall"]
    assert scores[["spearman", "log2_bias"]].tolist() == pytest.approx([1, -1])


def test_lxb_files_go_through_every_level(shared, tmp_path):
    data = shared / "data/l1000"
    chip, out = data / "l1ktools_misc/L1000_EPSILON.R2.chip", tmp_path / "plate.gctx"
    deconarena.predict(
        METHOD, data / "rep.a028", map=chip, out=out, normalise=True, lone_genes=True
    )
    levels = {name: read_gct(tmp_path / f"plate.{name}.gctx") for name in ("liss", "zscore")}
    assert read_gct(out).shape == (978, 24)
    assert levels["liss"].loc["2597"].median() > 12  # GAPDH is among the brightest genes.
    assert levels["zscore"].median(axis=1).abs().max() < 1e-9


def test_log2_values_are_not_scored_as_intensities(simulated, caplog):
    scores = deconarena.score("dpeak", truth=np.log2(simulated.exact), prediction=simulated.exact)
    assert scores.loc["overall", "log2_mse"] == pytest.approx(0)
    assert "read as log2" in caplog.text
