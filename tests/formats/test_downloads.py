"""Downloads, against a server that the test starts on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from deconarena import Download, InputError, UnmetNeedError
from deconarena.formats.downloads import parsed

CONTENT = b"gene\tS1\nCD3D\t7\n" * 100


@pytest.fixture
def served(tmp_path, monkeypatch):
    """`served(name)` is a Download of CONTENT; `served.asked` lists the requests."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(404 if self.path == "/absent" else 200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(
                {"/truncated": CONTENT[:99], "/corrupt": CONTENT[::-1]}.get(self.path, CONTENT)
            )

        def log_message(self, *_):
            pass

    monkeypatch.setenv("DECONARENA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("DECONARENA_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()

        def served(name):
            url = f"http://127.0.0.1:{server.server_port}/{name}"
            return Download("study/file.tsv", url, hashlib.sha256(CONTENT).hexdigest())

        served.asked = asked
        yield served
        server.shutdown()


def test_a_file_is_downloaded_once_and_again_if_its_copy_is_damaged(served):
    path = served("good").fetch()
    assert served("good").fetch().read_bytes() == CONTENT
    assert served.asked == ["/good"]
    path.write_bytes(b"rot")
    assert served("good").fetch().read_bytes() == CONTENT


@pytest.mark.parametrize("name", ["truncated", "corrupt", "absent"])
def test_a_bad_download_is_refused_and_leaves_nothing(served, tmp_path, name):
    with pytest.raises(UnmetNeedError, match=f"could not download .*{name}.*DECONARENA_DATA"):
        served(name).fetch()
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_the_data_folder_comes_first_and_is_checked(served, write):
    given = write("data/study/file.tsv", CONTENT.decode())
    assert served("good").fetch() == given
    given.write_text("edited")
    with pytest.raises(InputError, match="checksum"):
        served("good").fetch()
    assert served.asked == []


def test_a_parsed_copy_is_made_once_for_each_version_of_its_source(served):
    calls = []

    def parse():
        calls.append(1)
        return {"rows": len(calls)}

    assert [parsed("t", [served("good")], parse) for _ in range(2)] == [{"rows": 1}] * 2
    assert parsed("t", [Download("study/file.tsv", "", "another")], parse) == {"rows": 2}
