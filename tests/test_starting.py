"""run.py and the yolo-lesson command."""

import json
import os
import runpy
import subprocess
import sys
import time
import urllib.error
import urllib.request

import pytest
from helpers import ROOT

from yolo_lesson import cli

RUN = runpy.run_path(str(ROOT / "run.py"))
CPU = ["--index-url", "https://download.pytorch.org/whl/cpu"]


@pytest.mark.parametrize(
    ("settings", "platform", "nvidia", "expected"),
    [
        ({}, "linux", False, CPU),
        ({"PIP_TIMEOUT": "60", "PIP_NO_INDEX": "0"}, "linux", False, CPU),
        ({}, "linux", True, []),
        ({}, "darwin", False, []),
        ({}, "win32", False, []),
        ({"PIP_INDEX_URL": "https://mirror.example/simple?a=b"}, "linux", False, []),
        ({"PIP_EXTRA_INDEX_URL": "https://mirror.example/simple"}, "linux", False, []),
        ({"PIP_FIND_LINKS": "/wheels"}, "linux", False, []),
    ],
)
def test_where_torch_comes_from(settings, platform, nvidia, expected):
    env = {k: v for k, v in os.environ.items() if not k.startswith("PIP_")}
    env |= settings | {"PIP_CONFIG_FILE": os.devnull}
    config = subprocess.check_output(
        [sys.executable, "-m", "pip", "config", "list"], env=env, text=True
    )
    assert RUN["torch_source"](config, platform, nvidia) == expected


def test_an_index_in_a_config_file_is_obeyed():
    assert RUN["torch_source"]("global.index-url='https://mirror.example'\n", "linux", False) == []


def test_lessons_are_copied_but_never_over_edits(tmp_path):
    folder = tmp_path / "my course é"
    cli.main([str(folder), "--copy-only"])
    names = sorted(path.name for path in (ROOT / "notebooks").glob("*.ipynb"))
    assert sorted(os.listdir(folder)) == names
    (folder / names[0]).write_text("my notes")
    (folder / names[-1]).unlink()
    cli.main(["--copy-only", str(folder)])
    assert (folder / names[0]).read_text() == "my notes"
    assert (folder / names[-1]).read_bytes() == (ROOT / "notebooks" / names[-1]).read_bytes()


def test_an_options_value_is_not_taken_for_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli.main(["--port", "9000", "--copy-only"])
    assert os.listdir(tmp_path) == ["my-lessons"]


def test_a_newcomer_gets_lesson_one_and_later_the_start_page(tmp_path, monkeypatch):
    pages = []
    monkeypatch.setattr(cli, "open_lab", lambda folder, page, _: pages.append(folder / page))
    cli.main([str(tmp_path)])
    cli.main([str(tmp_path)])
    assert [page.name for page in pages] == ["01_first_look.ipynb", "00_start.ipynb"]
    assert all(page.exists() for page in pages)


def test_jupyterlab_opens_lesson_one_on_localhost_behind_a_token(tmp_path):
    homes = {f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("RUNTIME", "CONFIG")}
    command = [sys.executable, "-m", "yolo_lesson", str(tmp_path / "work"), "--no-browser"]
    server = subprocess.Popen(command, env=os.environ | homes)
    get = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    try:
        for _ in range(600):
            page = "".join(path.read_text() for path in tmp_path.glob("RUNTIME/*-open.html"))
            if "</html>" in page or server.poll() is not None:
                break
            time.sleep(0.2)
        (file,) = tmp_path.glob("RUNTIME/jpserver-*.json")
        info = json.loads(file.read_text())
        assert info["hostname"] == "localhost" and len(info["token"]) >= 32
        assert cli.FIRST_LESSON in page
        lesson = f"{info['url']}api/contents/{cli.FIRST_LESSON}"
        with pytest.raises(urllib.error.HTTPError, match="403"):
            get(lesson)
        assert json.load(get(f"{lesson}?token={info['token']}"))["type"] == "notebook"
    finally:
        server.terminate()
        server.wait()
