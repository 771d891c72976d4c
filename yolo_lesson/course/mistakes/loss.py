"""The mistakes of Darknet's two losses. `loss_code` has the code that makes them."""

from ..checker.exercise import Mistake

DELTA_SIGN = Mistake(
    "the delta's sign",
    "The sign is the wrong way round. Darknet's delta is target − output: the way to move, which "
    "is minus the gradient.",
    12,
)
NO_SIZE_WEIGHT = Mistake(
    "the 2 - w*h weight dropped",
    "The weight 2 − w·h is missing from the box, so small objects count no more than large ones.",
    12,
)
WEIGHT_IN_CELLS = Mistake(
    "2 - w*h in cells",
    "2 − w·h is worked out in cells, where it soon turns negative. Its w and h are the truth's, "
    "in image fractions.",
    12,
)
WEIGHT_FROM_TARGETS = Mistake(
    "2 - w*h from the targets",
    "2 − w·h is worked out from the targets, which are logarithms. Its w and h are the truth's, "
    "in image fractions.",
    12,
)
WEIGHT_ON_SIZE_ONLY = Mistake(
    "2 - w*h on w and h only", "2 − w·h weights only w and h, but x and y need it too.", 12
)
NO_SCALE = Mistake(
    "a scale forgotten", "A scale is left out: each delta is scale × (target − output).", 12
)
NOTHING_IGNORED = Mistake(
    "no slot ignored",
    "Slots with a good box are pushed down like background, but their objectness should get no "
    "push at all.",
    12,
)
NO_RESCORE = Mistake(
    "rescore forgotten",
    "The responsible slot's objectness aims at 1, but with `rescore` it aims at its box's IoU.",
    12,
)
RESCORE_BY_BEST = Mistake(
    "rescore by the best IoU",
    "Objectness aims at the best IoU with any truth, but `rescore` uses the IoU with the truth "
    "that the slot answers for.",
    12,
)
PAST_THE_END = Mistake(
    "truths read past the end",
    "Rows after the first x of 0 are counted, but that row ends the list, whatever follows it.",
    12,
)
END_AT_ANY_ZERO = Mistake(
    "truths ended by any zero",
    "The list ends at a row with any 0 in it, but only x counts: class 0 is a real class.",
    12,
)
FULL_LIST_LOST = Mistake(
    "full list of truths lost",
    "This fails when all rows are in use. Such an image has no x of 0, and all its rows count.",
    12,
)
NO_SLOPE = Mistake(
    "the sigmoid's slope forgotten",
    "The sigmoid's slope, output × (1 − output), is missing on x, y or objectness.",
    12,
)
SLOPE_EVERYWHERE = Mistake(
    "the slope on too many entries",
    "The sigmoid's slope is applied to too many entries. `[region]` applies it to x, y and "
    "objectness, and hands back the deltas of w, h and the classes unchanged.",
    12,
)
SLOPE_OF_OUTPUT = Mistake(
    "the slope taken at the output",
    "The outputs go through the sigmoid again, but they have been through it: the slope is "
    "output × (1 − output).",
    12,
)
SQUARED_ERROR = Mistake(
    "squared error for cross-entropy",
    "This is the squared error on a sigmoid's output, whose gradient carries the sigmoid's slope. "
    "`[yolo]` trains x, y, objectness and the classes by cross-entropy.",
    13,
)
SQUARED_CENTRE = Mistake(
    "squared error on x and y",
    "x and y get the squared error, as in many ports, but Darknet's `[yolo]` trains them by "
    "cross-entropy too.",
    13,
)
COST_AS_LOSS = Mistake(
    "cost taken for the loss",
    "This is Σ delta², the cost that Darknet prints. Darknet does not train on it.",
    13,
)
NO_HALF = Mistake(
    "squared error not halved",
    "The squared error of w and h lacks its ½, so its gradient is twice Darknet's.",
    13,
)
NOT_ACTIVATED = Mistake(
    "delta from the raw numbers",
    "The raw numbers are taken from the targets, but x, y, objectness and the classes must pass "
    "through the sigmoid first.",
    13,
)
SIGMOID_BEFORE_LOGITS = Mistake(
    "sigmoid before a loss with logits",
    "The sigmoid is applied twice: `binary_cross_entropy_with_logits` wants the raw numbers.",
    13,
)
CLASSES_EVERYWHERE = Mistake(
    "classes trained on background",
    "The classes of every slot are trained, but only a responsible slot has a class to learn.",
    13,
)
MEAN_FOR_SUM = Mistake(
    "mean for sum",
    "Errors are averaged, as PyTorch's losses do by default, but Darknet adds them up. A mean "
    "changes the balance of the terms, and can be NaN on an image with no object.",
    13,
)
NAN_WITHOUT_OBJECTS = Mistake(
    "NaN on an image with no object",
    "An image with no object gives NaN, because a mean over nothing is 0 / 0. One such image "
    "spoils the loss of its whole batch.",
    13,
)
MEAN_OVER_ALL_SLOTS = Mistake(
    "mean over all slots",
    "The sum is divided by the number of all slots, not by that of the responsible ones.",
    13,
)
UNSAFE_LOGARITHM = Mistake(
    "logarithm of a rounded sigmoid",
    "This is right only for small raw numbers. A large one has a sigmoid that rounds to exactly "
    "1, so log(1 − output) is lost: use `binary_cross_entropy_with_logits` on the raw numbers.",
    13,
)
