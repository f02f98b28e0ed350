"""Small datasets from model-written templates, with known right labels."""

from dataclasses import replace
from itertools import product

import numpy as np

from labelsieve.methods import auto
from labelsieve.methods.interface import MethodInput
from labelsieve.models.runtime import Reporter
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.methods import AutoOptions

TOPICS = {
    "cooking": (
        "Simmer the soup|Knead the dough|Roast the onions|Whisk the eggs|Season the sauce|"
        "Bake the pie|Fry the rice",
        "with butter|in a hot pan|before dinner|with salt and pepper|in the oven|until golden|"
        "with fresh herbs",
    ),
    "football": (
        "The striker scored|The keeper saved a penalty|The referee blew|The coach made a swap|"
        "The winger crossed|The defender was booked|The fans cheered",
        "in extra time|at the stadium|in the cup final|before half time|in the league match|"
        "after a corner kick|in the derby",
    ),
    "weather": (
        "Heavy rain is due|Snow will fall|Fog is forecast|A storm is coming|Frost is likely|"
        "Strong winds will blow|Hail may follow",
        "on the coast|overnight|with the cold front|in the hills|as clouds gather|"
        "as temperatures drop|by the weekend",
    ),
}
VERDICTS = {
    1: "Horrible, a total disaster|Awful, I hate it|Terrible, the worst ever",
    3: "Average, neither good nor bad|It is okay, nothing special|So-so, just about fair",
    5: "Wonderful, I love it|Superb, the best ever|Excellent, a real delight",
}
THINGS = "hotel room|hotel bed|hotel staff|hotel view|hotel bar|hotel pool|hotel lobby|hotel spa"


class Heard(Reporter):
    def __init__(self):
        self.warnings, self.stages, self.epochs = {}, {}, []

    def warn(self, code, message):
        self.warnings[code] = message

    def progress(self, stage, done, total):
        self.stages.setdefault(stage, []).append(done / total)

    def epoch(self, epoch, values, flagged=None):
        self.epochs.append((epoch, values, flagged))


def detect(examples, runtime, **options):
    return auto.detect(MethodInput(examples), AutoOptions(**{"effort": "fast"} | options), runtime)


def topics():
    """147 rows, sorted by class."""
    rows = [
        (f"{start} {end}.", label)
        for label, parts in enumerate(TOPICS.values())
        for start, end in product(*(part.split("|") for part in parts))
    ]
    return _examples("class", rows, classes=tuple(TOPICS))


def stars():
    """72 rows, sorted by score."""
    rows = [
        (f"The {thing}: {verdict}.", score)
        for score, verdicts in VERDICTS.items()
        for verdict, thing in product(verdicts.split("|"), THINGS.split("|"))
    ]
    return _examples("score", rows)


def pairs(mismatched):
    """Each text beside one that begins alike, but in `mismatched` rows beside another topic's."""
    texts = [text for (text,) in topics().texts]
    partners = [row // 7 * 7 + (row + 1) % 7 for row in range(len(texts))]
    for row in mismatched:
        partners[row] = (row + 50) % len(texts)
    rows = [(text, texts[partner]) for text, partner in zip(texts, partners, strict=True)]
    return Examples("class", rows, np.zeros(len(rows)), classes=("same", "different"))


def relabel(examples, changes):
    labels = examples.labels.copy()
    labels[list(changes)] = list(changes.values())
    return replace(examples, labels=labels)


def flip(examples, rows):
    count = len(examples.classes)
    return relabel(examples, {row: (examples.labels[row] + 1 + row % 2) % count for row in rows})


def extend(examples, rows, **changes):
    texts = [*examples.texts, *((text,) for text, _ in rows)]
    labels = np.append(examples.labels, [label for _, label in rows])
    return replace(examples, texts=texts, labels=labels, **changes)


def flagged(detection):
    return set(np.flatnonzero(detection.flagged).tolist())


def _examples(task, rows, **rest):
    texts, labels = zip(*rows, strict=True)
    return Examples(task, [(text,) for text in texts], np.array(labels, float), **rest)
