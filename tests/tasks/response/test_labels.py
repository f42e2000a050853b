import pandas as pd
import pytest

from deconarena import InputError
from deconarena.tasks.response.labels import read_labels


def read(tmp_path, text):
    (tmp_path / "labels.csv").write_text(text)
    return read_labels(tmp_path / "labels.csv")


@pytest.mark.parametrize(
    "text",
    [
        "sample,response\na,1\nb,0\n",
        "sample;Response\na;1,0\nb;0,0\n",
        "sample,response\na,1.0E+00\nb,0E+00\n",
        "id,outcome\na,R\nb,NR\n",
        "id,age,Responder\na,61,TRUE\nb,70,FALSE\n",
        "id,class\na,Responder\nb,Non-responder\n",
        "id,response\na,PR\nb,PD\nc,NE\nd,\n",
        "class,sample\nnonPD,a\nPD,b\n",
        "sample,nonresponder\na,0\nb,1\n",
    ],
)
def test_every_usual_spelling_gives_the_same_truth(tmp_path, text):
    assert read(tmp_path, text).values["response"].to_dict() == {"a": 1, "b": 0}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,response\na,PR\nb,SD\n", 'sample "b".*"SD"; studies differ'),
        ("id,response\na,1\nb,2\n", 'sample "b", column "response": found "2"'),
        ("id,response\na,1\nb,0.1\n", 'found "0.1"'),
        ("id,response\na,1\nb,-1\n", 'found "-1"'),
        ("id,age,sex\na,1,0\nb,0,1\n", 'one column named "response", found age, sex'),
        ("id,response\na,NE\nb,NE\n", "no sample has a response"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_a_patient_column_groups_biopsies(tmp_path):
    truth = read(tmp_path, "sample,patient,response\na,P1,R\nb,P1,R\nc,,NR\n")
    assert truth.donors.tolist() == ["P1", "P1", "c"]


def test_a_series_of_booleans_is_truth():
    assert read_labels(pd.Series({"a": True, "b": False})).values["response"].tolist() == [1, 0]
