import pytest


@pytest.fixture
def sysfs(tmp_path, monkeypatch):
    """Writes files into a folder of a fake /sys."""
    monkeypatch.setenv("HWASSETS_SYSFS", str(root := tmp_path / "sys"))

    def write(folder, **files):
        (root / folder).mkdir(parents=True, exist_ok=True)
        for name, value in files.items():
            (root / folder / "next").write_text(f"{value}\n")
            (root / folder / "next").replace(root / folder / name)

    return write
