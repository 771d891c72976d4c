"""What a saved notebook keeps of a widget: its still picture.

A widget lives in a kernel. Were it saved, the notebook would open with "model not found" in its
place, and GitHub could call the file invalid.
"""

from typing import Any

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def keep_stills(model: dict[str, Any], **_: object) -> None:
    """Jupyter's `pre_save_hook`: remove the live widget from each output that has a picture too.

    It changes the file, and not the notebook on the screen.
    """
    notebook = model.get("content") if model.get("type") == "notebook" else None
    for cell in (notebook or {}).get("cells", []):
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            if any(kind.startswith("image/") for kind in data):
                data.pop(WIDGET_VIEW, None)
