from pathlib import Path

import pytest

from scheduler_ui.cli.check import main


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    """Writes the files into a folder of their own, runs the command there, and gives its status and output."""
    (tmp_path / "conf").mkdir()
    monkeypatch.chdir(tmp_path / "conf")

    def run(arguments, **files):
        for name, text in files.items():
            Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
        try:
            status = main(arguments.split())
        except SystemExit as wrong_option:
            status = wrong_option.code
        return status, "".join(capsys.readouterr())

    return run
