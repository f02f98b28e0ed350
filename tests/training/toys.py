"""Datasets that a tiny encoder learns in a second, and a reporter that remembers."""

import shutil
from dataclasses import replace
from itertools import product

import numpy as np
from pydantic import TypeAdapter

from labelsieve.models.runtime import Reporter
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.methods import MethodOptions

SCORES = {"awful": 0.0, "bad": 1.0, "dull": 2.0, "fine": 3.0, "good": 4.0, "great": 5.0}
COLOURS = ("red", "green", "blue")
THINGS = (
    *("film", "book", "meal", "room", "song", "game", "trip", "show"),
    *("cat", "dog", "bird", "fish", "man", "woman", "child"),
)


def options_for(name, **options):
    defaults = {"name": name, "learning_rate": 3e-3, "epochs": 3}
    return TypeAdapter(MethodOptions).validate_python(defaults | options)


def _phrases(words, rows, seed):
    """Distinct texts that start with one of `words`."""
    everything = list(product(words, THINGS, THINGS))
    return [
        everything[at] for at in np.random.default_rng(seed).permutation(len(everything))[:rows]
    ]


def reviews(rows=120, seed=0):
    phrases = _phrases(SCORES, rows, seed)
    labels = np.array([SCORES[phrase[0]] for phrase in phrases])
    return Examples("score", [(" ".join(phrase),) for phrase in phrases], labels)


def colours(rows=120, seed=0):
    phrases = _phrases(COLOURS, rows, seed)
    labels = np.array([COLOURS.index(phrase[0]) for phrase in phrases], dtype=float)
    return Examples("class", [(" ".join(phrase),) for phrase in phrases], labels, COLOURS)


def mined_pairs(rows=60):
    texts = [(text, f"the {text}") for (text,) in colours(rows).texts]
    return Examples("class", texts, np.zeros(rows), ("match", "other"))


def spoil(examples, every=8):
    """Makes every eighth label plainly wrong. Returns the examples, and which those are."""
    wrong = np.arange(len(examples)) % every == 0
    other = (examples.labels + 1) % 3 if examples.classes else (examples.labels + 3) % 6
    return replace(examples, labels=np.where(wrong, other, examples.labels)), wrong


class Recorder(Reporter):
    def __init__(self, folder):
        self.folder = folder
        self.steps, self.epochs, self.flags, self.checkpoints, self.training = [], [], [], [], []
        self.warnings = {}

    def progress(self, stage, done, total):
        if stage == "training":
            self.training.append(done / total)

    def step(self, step, values):
        self.steps.append((step, dict(values)))

    def epoch(self, epoch, values, flagged=None):
        self.epochs.append((epoch, dict(values)))
        self.flags.append(flagged)

    def warn(self, code, message):
        self.warnings[code] = message

    def checkpoint(self, file):
        copy = self.folder / f"checkpoint-{id(self)}-{len(self.checkpoints)}"
        self.checkpoints.append(shutil.copy(file, copy))
