"""`hwassets up` until it becomes Dagster. test_ui.py has the rest."""

import os
import socket
import stat

import pytest

from hwassets.defs.ui.launch import private_temporary_folder


def test_up_prints_its_link_and_warns_of_plain_http_beyond_loopback(bench, monkeypatch):
    started = []
    monkeypatch.setattr("hwassets.cli.serving._require_free", lambda *_: None)
    monkeypatch.setattr("hwassets.defs.ui.launch.become_dagster", lambda _, address: started.append(address))
    alone = bench.cli("up", "--port", 3001)
    team = bench.cli("up", "--host", "0.0.0.0", "--allow-host", "Perf.example.org:443")
    token = (bench.root / ".ui-token").read_text()
    assert f"http://127.0.0.1:3001/?token={token}" in alone.out
    assert f"http://{socket.gethostname()}:3000/?token={token}" in team.out
    assert ["plain HTTP" in printed.err for printed in (alone, team)] == [False, True]
    assert [address.aliases for address in started] == [(), ("perf.example.org",)]
    assert "takes one name" in bench.cli("up", "--allow-host", "http://perf", status=2).err


@pytest.mark.parametrize("planted", [None, "an open folder", "a link", "another user's folder"])
def test_the_sockets_folder_is_closed_to_others_whatever_has_its_name(tmp_path, monkeypatch, planted):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    usual = tmp_path / f"hwassets-{os.geteuid()}"
    if planted == "a link":
        usual.symlink_to(tmp_path)
    elif planted == "an open folder":
        usual.mkdir()
        usual.chmod(0o755)
    elif planted:
        if os.geteuid() != 0:
            pytest.skip("only root can make another user's folder")
        usual.mkdir(0o700)
        os.chown(usual, 12345, -1)
    folder = private_temporary_folder()
    assert (folder == usual, stat.S_IMODE(folder.lstat().st_mode)) == (not planted, 0o700)
