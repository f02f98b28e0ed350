"""Marks the words in which the two texts of a pair differ."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import groupby

from markupsafe import Markup, escape

from labelsieve.web.wording import clip

# Thai, Japanese and Chinese put no spaces between words, so they are compared by character.
_UNSPACED = "\u0e00-\u0eff\u3040-\u9fff"
_PUNCTUATION = r"!-&(-/:-@\[-`{-~،؛؟、。，！？"
_WORD = re.compile(rf"[^\s{_UNSPACED}{_PUNCTUATION}]+|\S")
# Comparing takes time by the square of the length. Later words are left unmarked.
_MOST_WORDS = 500


def marked(texts: Sequence[str], length: int) -> list[Markup]:
    """Each text as HTML, cut to `length`. Texts that share no word need no marks."""
    texts = [clip(text, length) for text in texts]
    if len(texts) != 2:
        return [escape(text) for text in texts]
    words = [list(_WORD.finditer(text))[:_MOST_WORDS] for text in texts]
    first, second = ([word[0].casefold() for word in side] for side in words)
    blocks = SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks()
    shared = [{block[side] + i for block in blocks for i in range(block.size)} for side in (0, 1)]
    return [_mark(*side) for side in zip(texts, words, shared, strict=True)]


def _mark(text: str, words: list[re.Match[str]], shared: set[int]) -> Markup:
    if not shared:
        return escape(text)
    html, written = Markup(), 0
    for is_shared, run in groupby(range(len(words)), shared.__contains__):
        if not is_shared:
            positions = list(run)
            start, end = words[positions[0]].start(), words[positions[-1]].end()
            html += Markup("{}<mark>{}</mark>").format(text[written:start], text[start:end])
            written = end
    return html + text[written:]
