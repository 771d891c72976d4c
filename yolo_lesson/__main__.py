"""`python -m yolo_lesson` is the `yolo-lesson` command."""

from .cli import main

main()
