"""Chooses an encoder by the language of the texts."""

import math
import random
import re
import unicodedata
from collections import defaultdict

from labelsieve.schemas.examples import Texts

ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_FIRST_ROWS, _SAMPLE_ROWS = 100, 500
_SAMPLE_CHARACTERS = 300
_FOREIGN_SHARE = 0.2
"""The multilingual encoder is slower and weaker on English, so a few stray rows don't earn it."""
_PLAINLY_ENGLISH = 0.05
"""With a true share of a fifth, the first rows show less than this under once in 100,000 times."""
_WEAK_LEAD, _CLEAR_LEAD = 0.75, 3.0
"""A language's log odds against English, over the square root of the text's length."""

# Links, addresses, handles, tags and codes such as 4XM-b are in no language.
_NOT_WORDS = re.compile(r"(?<!\S)(?=\S*[\d@#_/])[!-~]+(?!\S)")


def default_model(texts: Texts) -> str:
    """The English encoder, unless over a fifth of the texts are in other languages."""
    rows = random.Random(0).sample(range(len(texts)), min(len(texts), _SAMPLE_ROWS))
    sample = [texts[row] for row in rows]
    if len(sample) > _FIRST_ROWS and _foreign_share(sample[:_FIRST_ROWS]) < _PLAINLY_ENGLISH:
        return ENGLISH_MODEL
    return MULTILINGUAL_MODEL if _foreign_share(sample) > _FOREIGN_SHARE else ENGLISH_MODEL


def _foreign_share(texts: Texts) -> float:
    wordings = [_words(text[:_SAMPLE_CHARACTERS]) for row in texts for text in row]
    leads = [_leads(words) for words in wordings if words]
    # A text of a few words is too short to tell alone. Wrong guesses at names and keywords scatter
    # over many languages, and right ones agree, so such texts count only for their joint guess.
    joint: defaultdict[str, float] = defaultdict(float)
    for lead in leads:
        if max(lead.values()) > _WEAK_LEAD:
            for language in lead:
                joint[language] += lead[language]
    common = max(joint, key=joint.__getitem__, default="en")
    foreign = sum(lead[common] > _WEAK_LEAD or max(lead.values()) > _CLEAR_LEAD for lead in leads)
    return foreign / max(len(wordings), 1)


def _words(text: str) -> str:
    """Without emoji, digits and punctuation, whose bytes the identifier takes for some script's."""
    plain = unicodedata.normalize("NFKC", _NOT_WORDS.sub(" ", text))
    kept = "".join(each if unicodedata.category(each)[0] in "LM" else " " for each in plain)
    return " ".join(word for word in kept.lower().split() if word[0].isalpha())


def _leads(words: str) -> dict[str, float]:
    """Each language's lead over English."""
    import py3langid  # It loads its model on first use.

    scores = dict(py3langid.rank(f" {words} "))
    del scores["la"]  # In a dataset, Latin is the terms of medicine, biology or law.
    english, scale = scores["en"], math.sqrt(len(words))
    return {language: float(score - english) / scale for language, score in scores.items()}
