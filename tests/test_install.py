"""The wheel, built and installed away from the checkout."""

import os
import site
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT


def run(*command, folder):
    env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = ["wheel", "--no-deps", "--no-build-isolation", "--no-index", ROOT]
    run(sys.executable, "-m", "pip", *build, folder=folder)
    (file,) = folder.glob("*.whl")
    return file


def test_the_wheel_holds_the_course_and_nothing_else(wheel):
    def files(folder):
        found = (path.relative_to(ROOT) for path in (ROOT / folder).rglob("*") if path.is_file())
        return {
            p.as_posix() for p in found if not any(s.startswith((".", "__pyc")) for s in p.parts)
        }

    data = files("cfg") | files("images") | files("notebooks")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert packed == files("yolo_lesson") | {f"yolo_lesson/{name}" for name in data}


def test_the_installed_command_gives_lessons_that_run(wheel, tmp_path):
    venv.create(home := tmp_path / "env", symlinks=os.name != "nt")
    programs = home / ("Scripts" if os.name == "nt" else "bin")
    python = programs / Path(sys.executable).name
    install = ["--python", python, "install", "--no-deps", "--no-index", wheel]
    run(sys.executable, "-m", "pip", *install, folder=tmp_path)
    # It borrows torch and the rest. A folder named in a .pth file brings no editable install along.
    packages = run(python, "-c", "import site; print(site.getsitepackages()[-1])", folder=tmp_path)
    Path(packages, "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    where = run(python, "-c", "import yolo_lesson; print(yolo_lesson.CFG)", folder=tmp_path)
    assert Path(where).resolve().is_relative_to(home.resolve())

    run(programs / "yolo-lesson", "lessons", "--copy-only", folder=tmp_path)
    lessons = tmp_path / "lessons"
    assert sorted(os.listdir(lessons)) == sorted(p.name for p in ROOT.glob("notebooks/*.ipynb"))
    # Between them, these read every kind of file: weights, photos, cfgs and Darknet's recordings.
    chosen = [*lessons.glob("0[012]_*"), *lessons.glob("13_*")]
    report = run(python, "-m", "pytest", "--nbval", "--nbval-current-env", *chosen, folder=lessons)
    assert len(chosen) == 4 and " passed" in report
