import os
import pwd
import stat

import pytest

from hwassets.defs.ui.token_file import ensure_token
from hwassets.lab.folder.paths import LabPaths

KNOWN = "k" * 48
NOBODY = pwd.getpwnam("nobody")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's file")


def lab_at(folder, mode, token_mode=None):
    folder.chmod(mode)
    paths = LabPaths(folder)
    if token_mode:
        paths.ui_token.write_text(f"{KNOWN}\n")
        paths.ui_token.chmod(token_mode)
    return paths


def is_trusted(paths):
    warnings = []
    token = ensure_token(paths, warnings.append)
    assert (paths.ui_token.read_text(), len(warnings)) == (f"{token}\n", int(token != KNOWN))
    assert ensure_token(paths, pytest.fail) == token
    return token == KNOWN


@pytest.mark.parametrize(("lab_mode", "token_mode"), [(0o755, 0o600), (0o775, 0o640)])
def test_a_token_is_kept_for_the_labs_users_until_its_file_is_deleted(tmp_path, lab_mode, token_mode):
    paths = lab_at(tmp_path, lab_mode)
    first = ensure_token(paths, pytest.fail)
    assert stat.S_IMODE(paths.ui_token.stat().st_mode) == token_mode
    assert ensure_token(paths, pytest.fail) == first
    paths.ui_token.unlink()
    assert ensure_token(paths, pytest.fail) != first


@pytest.mark.parametrize(
    ("lab_mode", "token_mode", "trusted"),
    [(0o755, 0o600, True), (0o755, 0o640, False), (0o775, 0o660, True), (0o775, 0o644, False), (0o755, 0o602, False)],
)
def test_a_token_that_is_open_to_others_is_replaced(tmp_path, lab_mode, token_mode, trusted):
    assert is_trusted(lab_at(tmp_path, lab_mode, token_mode)) == trusted


@pytest.mark.parametrize("text", ["", "\n", "short"])
def test_a_file_with_no_usable_token_is_replaced(tmp_path, text):
    paths = lab_at(tmp_path, 0o755, 0o600)
    paths.ui_token.write_text(text)
    assert not is_trusted(paths)


def test_a_link_is_replaced_and_its_target_left_alone(tmp_path):
    paths = lab_at(tmp_path, 0o755, 0o600)
    paths.ui_token.symlink_to(target := paths.ui_token.rename(tmp_path / "target"))
    assert not is_trusted(paths)
    assert target.read_text().strip() == KNOWN


@as_root
@pytest.mark.parametrize(
    ("lab_mode", "lab_group", "owner", "group", "trusted"),
    [
        pytest.param(0o775, NOBODY.pw_gid, NOBODY.pw_uid, NOBODY.pw_gid, True, id="a member's"),
        pytest.param(0o2777, 0, NOBODY.pw_uid, 0, False, id="an outsider's, which the folder gave its group"),
        pytest.param(0o775, NOBODY.pw_gid, 0, 0, False, id="another group can read it"),
    ],
)
def test_a_shared_lab_trusts_only_its_own_group(tmp_path, lab_mode, lab_group, owner, group, trusted):
    os.chown(tmp_path, -1, lab_group)
    paths = lab_at(tmp_path, lab_mode, 0o640)
    os.chown(paths.ui_token, owner, group)
    assert is_trusted(paths) == trusted
    assert paths.ui_token.stat().st_gid == lab_group
