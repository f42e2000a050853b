import pandas as pd
import pytest

from deconarena import InputError
from deconarena.tasks.response.signatures import built_in, read_signature


def test_the_built_in_lists_are_the_published_ones(shared):
    published = pd.read_csv(shared / "golden/signatures.tsv", sep="\t")
    aliases = {"PDL1": "CD274", "CT1.2": "MAGEA2", "MAGEA2A": "MAGEA2"}
    published = published.replace(aliases).drop_duplicates(["signature", "gene_as_published"])
    expected = published.groupby("signature")["gene_as_published"].agg(tuple).to_dict()
    assert {name: signature.genes for name, signature in built_in().items()} == expected


def test_the_papers_own_file_is_known_by_its_genes(shared):
    signature = read_signature(shared / "data/xiong2020/ImSig.rds")
    assert (len(signature.genes), signature.studies) == (108, ("GSE78220",))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("lines.txt", "CD8A\nGZMB\nPRF1\n"),
        ("windows.txt", "\ufeff# mine\r\nGene\r\n CD8A \r\n\r\nGZMB\r\nPRF1\r\nCD8A\r\n"),
        ("commas.txt", "CD8A, GZMB,\nPRF1"),
        ("spaces.txt", "CD8A GZMB PRF1"),
        ("weights.csv", "My genes;\nweight;symbol\n0,5;CD8A\n1,5;GZMB\n2;PRF1\n"),
        ("from_r.csv", '"","x"\n"1","CD8A"\n"2","GZMB"\n"3","PRF1"\n'),
        ("from_r.tsv", "gene\tp\n1\tCD8A\t0.1\n2\tGZMB\t0.2\n3\tPRF1\t0.3\n"),
        ("one.gmt", "mine\tna\tCD8A\tGZMB\tPRF1\t\n"),
        ("two.gmt::mine", "other\t\tIFNG\nmine\t\tCD8A\tGZMB\tPRF1\n"),
    ],
)
def test_a_list_is_read_however_it_was_saved(tmp_path, name, text):
    (tmp_path / name.partition("::")[0]).write_bytes(text.encode())
    assert read_signature(f"{tmp_path}/{name}").genes == ("CD8A", "GZMB", "PRF1")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("two.gmt", b"a\t\tIFNG\nb\t\tCD8A\n", r"2 gene sets \(a, b\). Name one"),
        ("twice.gmt", b"a\t\tIFNG\na\t\tCD8A\n", 'two gene sets are named "a"'),
        ("commas.gmt", b"a,na,IFNG\n", "separated by tabs"),
        ("empty.txt", b"\n", "holds no genes"),
        ("binary.txt", b"\xff\xfe\x00\x81", "Save it as UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_signature(tmp_path / name)


def test_a_name_may_be_short_and_a_misspelled_one_gets_a_hint():
    assert read_signature("ifng").name == "IFNG.Sig"
    with pytest.raises(InputError, match=r'Did you mean "ImmuneCells\.Sig"'):
        read_signature("ImmuneCell.Sig")


def test_a_lightly_edited_signature_keeps_its_study_and_another_list_has_none():
    genes = built_in()["ImmuneCells.Sig"].genes
    assert read_signature([*genes[10:], "CD8A"]).studies == ("GSE78220",)
    assert read_signature([*genes[:5], *built_in()["IMPRES.Sig"].genes]).studies == ()
