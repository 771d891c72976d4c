"""Start the course, test it, or time it. The first run installs all that is needed into .venv.

python run.py [FOLDER] [JupyterLab's options]
python run.py test [pytest's options]
python run.py lint
python run.py benchmark [PART ...]
"""

import ast
import hashlib
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(BIN / ("python.exe" if os.name == "nt" else "python"))
TORCH = "torch==2.13.0"
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
PIP_SOURCES = {"index-url", "extra-index-url", "find-links", "no-index"}


def torch_source(pip_config: str, platform: str, has_nvidia: bool) -> "list[str]":
    """pip's options for torch, given what `pip config list` prints (PIP_* variables included).

    On Linux, PyPI's torch brings several GB of CUDA. But a pip with its own sources is obeyed.
    """
    settings = (line.split("=", 1) for line in pip_config.splitlines() if "=" in line)
    own_source = any(
        key.rpartition(".")[2] in PIP_SOURCES and ast.literal_eval(value) not in ("", "0", "false")
        for key, value in settings
    )
    return [] if own_source or has_nvidia or platform != "linux" else ["--index-url", CPU_INDEX]


def install(extra: str) -> None:
    """Bring .venv up to date. A stamp, written last, lets later starts skip all of this."""
    recipe = (ROOT / "pyproject.toml").read_bytes() + f"{TORCH} {ROOT}".encode()
    stamp = VENV / f"installed-{extra}-{hashlib.sha256(recipe).hexdigest()[:16]}"
    if stamp.exists() and os.path.exists(PYTHON):
        return
    print(f"Installing into {VENV}. This takes a few minutes, once.", flush=True)
    pip = [PYTHON, "-m", "pip"]
    subprocess.run([sys.executable, "-m", "venv", str(VENV)], check=True)
    config = subprocess.check_output([*pip, "config", "list"], text=True)
    source = torch_source(config, sys.platform, shutil.which("nvidia-smi") is not None)
    subprocess.run([*pip, "install", TORCH, *source], check=True)
    subprocess.run([*pip, "install", "-e", f".[{extra}]" if extra else "."], check=True, cwd=ROOT)
    stamp.touch()


def main(arguments: "list[str]") -> int:
    if sys.version_info < (3, 10):  # noqa: UP036 (this file must start on any Python)
        sys.exit("The course needs Python 3.10 or newer.")
    task = arguments.pop(0) if arguments[:1] in (["test"], ["lint"], ["benchmark"]) else ""
    commands = {
        "": [["yolo_lesson", *arguments]],
        "test": [["pytest", "--nbval", "--nbval-current-env", *arguments]],
        "lint": [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"]],
        "benchmark": [["benchmarks", *arguments]],
    }
    try:
        install(task.replace("benchmark", "test"))
    except subprocess.CalledProcessError:
        sys.exit("Installing failed; the reason is above. Mend it and run this again.")
    env = dict(os.environ, PATH=f"{BIN}{os.pathsep}{os.environ.get('PATH', '')}")
    folder = {"": None, "benchmark": ROOT / "scripts"}.get(task, ROOT)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for JupyterLab, which asks first
    codes = [
        subprocess.call([PYTHON, "-m", *command], cwd=folder, env=env) for command in commands[task]
    ]
    return next(filter(None, codes), 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
