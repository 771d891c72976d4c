"""The mistakes of reading a cfg, and code that makes them."""

from typing import Any

from ..checker.exercise import Mistake

Blocks = list[dict[str, Any]]

ANCHORS_AS_TEXT = Mistake(
    "anchors left as text",
    "The anchors are still strings. Every value in a block is text until `float` converts it.",
    2,
)
ANCHORS_UNPAIRED = Mistake(
    "anchors not in pairs",
    "The numbers are right, but they are in one flat list. Each anchor is a pair: (width, height).",
    2,
)
PAIRS_OVERLAP = Mistake(
    "anchor pairs overlap",
    "The pairs overlap: one anchor's height is used again as the next one's width. Step by 2.",
    2,
)
PAIRS_FROM_HALVES = Mistake(
    "anchor list cut in half",
    "The first half of the list was taken as widths, but widths and heights take turns.",
    2,
)
WHOLE_ANCHORS = Mistake(
    "anchors read with int",
    "The anchors are read as whole numbers, but they may have decimals, as YOLOv2's do.",
    2,
)


def faulty_pairs(text: str, bug: Mistake) -> list[Any]:
    """Read a list of anchors, with one mistake."""
    convert = {ANCHORS_AS_TEXT: str, WHOLE_ANCHORS: int}.get(bug, float)
    numbers = [convert(item) for item in text.split(",")]
    if bug == ANCHORS_UNPAIRED:
        return numbers
    if bug == PAIRS_OVERLAP:
        return list(zip(numbers, numbers[1:], strict=False))
    if bug == PAIRS_FROM_HALVES:
        return list(zip(numbers, numbers[len(numbers) // 2 :], strict=False))
    return list(zip(numbers[0::2], numbers[1::2], strict=True))


FILTERS_UNCHANGED = Mistake(
    "filters not updated",
    "`classes` has changed, but the `filters` of the layer before the head has not.",
    2,
)
CLASSES_UNCHANGED = Mistake(
    "classes not updated", "`filters` has changed, but the head's own `classes` has not.", 2
)
NUM_FOR_MASK = Mistake(
    "num instead of mask",
    "`filters` counts all `num` anchors, but a head predicts only with those in its `mask`.",
    2,
)
ALWAYS_THREE = Mistake(
    "three anchors assumed", "`filters` assumes three anchors. Count those in the head's `mask`.", 2
)
MASK_LETTERS = Mistake(
    "length of the mask's text",
    "`mask` is a string, so `len` counts its commas too. Split it first.",
    2,
)
FOUR_PLUS_CLASSES = Mistake(
    "objectness not counted",
    "A slot has 5 + C numbers, not 4 + C: objectness is missing from `filters`.",
    2,
)
CLASSES_SHARED = Mistake(
    "classes counted once per cell",
    "`filters` is A × 5 + C, but every anchor has its own classes: A × (5 + C).",
    2,
)
FIRST_HEAD_ONLY = Mistake(
    "only the first head updated", "Only the first head has changed. A cfg may have several.", 2
)
VALUES_AS_NUMBERS = Mistake(
    "numbers in a block",
    "Some values in your blocks are numbers, but a block holds only strings, such as `'14'`.",
    2,
)


def faulty_set_classes(blocks: Blocks, classes: int, bug: Mistake, as_text: str = "") -> Blocks:
    """Change a cfg's number of classes, with one mistake. The key `as_text` is always a string."""
    blocks = [dict(block) for block in blocks]
    heads = [i for i, block in enumerate(blocks) if block["type"] == "yolo"]
    write = int if bug == VALUES_AS_NUMBERS else str
    for i in heads[:1] if bug == FIRST_HEAD_ONLY else heads:
        head, A = blocks[i], len(blocks[i]["mask"].split(","))
        filters = {
            FILTERS_UNCHANGED: int(blocks[i - 1]["filters"]),
            NUM_FOR_MASK: int(head["num"]) * (5 + classes),
            ALWAYS_THREE: 3 * (5 + classes),
            MASK_LETTERS: len(head["mask"]) * (5 + classes),
            FOUR_PLUS_CLASSES: A * (4 + classes),
            CLASSES_SHARED: A * 5 + classes,
        }
        blocks[i - 1]["filters"] = write(filters.get(bug, A * (5 + classes)))
        if bug != CLASSES_UNCHANGED:
            head["classes"] = write(classes)
    return [{k: str(v) if k == as_text else v for k, v in block.items()} for block in blocks]


POOL_PADDED_TWICE = Mistake(
    "pool padding doubled",
    "The padding is counted twice. In a `[maxpool]` it is already the total of both sides.",
    2,
)
POOL_UNPADDED = Mistake(
    "pool without padding",
    "The padding is missing. A `[maxpool]` that does not name it has `size - 1`, not 0.",
    2,
)
FIRST_WINDOW_LOST = Mistake(
    "first window not counted",
    "The result is 1 too small: it counts the window's steps, but not the place where it starts.",
    2,
)
PART_OF_A_WINDOW = Mistake(
    "part of a window counted",
    "The division is not rounded down. A window that does not fit gives no output: use `//`.",
    2,
)
POOL_SIZE_ONE = Mistake(
    "pool size defaults to 1",
    "Without a `size` line, a `[maxpool]` has a window as large as its stride, not of 1.",
    2,
)
POOL_STRIDE_IS_SIZE = Mistake(
    "pool stride defaults to size",
    "Without a `stride` line, Darknet steps by 1. It is PyTorch that steps by the window's size.",
    2,
)
POOL_PADDING_UNREAD = Mistake(
    "pool padding not read",
    "The block's own `padding` is not used. `size - 1` is only the default.",
    2,
)


def faulty_pool_output(n: int, block: dict[str, str], bug: Mistake) -> float:
    """The side of a pooled map, with one mistake."""
    stride = int(block.get("stride", block.get("size", 1) if bug == POOL_STRIDE_IS_SIZE else 1))
    size = int(block.get("size", 1 if bug == POOL_SIZE_ONE else stride))
    padding = int(block.get("padding", 0 if bug == POOL_UNPADDED else size - 1))
    padding = {POOL_PADDED_TWICE: 2 * padding, POOL_PADDING_UNREAD: size - 1}.get(bug, padding)
    room = n + padding - size
    steps = room / stride if bug == PART_OF_A_WINDOW else room // stride
    return steps if bug == FIRST_WINDOW_LOST else steps + 1


LAST_BLOCK_LOST = Mistake(
    "last block lost",
    "The last block is missing. No `[section]` follows it, so add a block when it opens, not when "
    "the next one does.",
    2,
)
NET_DROPPED = Mistake(
    "[net] dropped", "`[net]` is missing. It is not a layer, but it is the first block.", 2
)
BRACKETS_KEPT = Mistake(
    "brackets kept in the type", "The type still has its brackets: `'[net]'` should be `'net'`.", 2
)
ONE_DICT = Mistake(
    "one dict for all blocks",
    "All your blocks are the same dict. Make a new one at each `[section]`.",
    2,
)
SECTIONS_MERGED = Mistake(
    "sections merged by name",
    "Sections with the same name have become one block, but each is a layer of its own.",
    2,
)
COMMENTS_READ = Mistake(
    "comments not skipped",
    "Your parser reads a plain cfg, but not one with empty lines and comments (`#` or `;`).",
    2,
)
BLANKS_KEPT = Mistake(
    "blanks not removed",
    "Your parser reads a tidy cfg, but not one with spaces and tabs. Darknet removes them all, "
    "also inside a value.",
    2,
)
LAST_KEY_WINS = Mistake(
    "last duplicate key wins", "When a key is set twice, Darknet keeps the first value.", 2
)


def faulty_parse(text: str, bug: Mistake) -> Blocks:
    """Parse a cfg without comments or blanks, with one mistake."""
    blocks: Blocks = []
    for line in text.split():
        key, _, value = line.partition("=")
        if line.startswith("["):
            blocks.append({"type": line if bug == BRACKETS_KEPT else line[1:-1]})
        elif bug == LAST_KEY_WINS or key not in blocks[-1]:
            blocks[-1][key] = int(value) if bug == VALUES_AS_NUMBERS and value.isdigit() else value
    if bug == ONE_DICT:
        return [{key: value for block in blocks for key, value in block.items()}] * len(blocks)
    if bug == SECTIONS_MERGED:
        return list({block["type"]: block for block in blocks}.values())
    return {LAST_BLOCK_LOST: blocks[:-1], NET_DROPPED: blocks[1:]}.get(bug, blocks)
