from deconarena import assert_conforms


def test_it_keeps_its_declarations():
    assert_conforms("marker-ratio")
