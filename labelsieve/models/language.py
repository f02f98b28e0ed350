"""Chooses an encoder by the language of the texts."""

import re

from labelsieve.schemas.examples import Texts

ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_SAMPLE_ROWS = 2000
_SAMPLE_CHARACTERS = 500
_FOREIGN_SHARE = 0.2
"""The multilingual encoder is slower and weaker on English, so a few stray rows don't earn it."""

_WORD = re.compile(r"[^\W\d_]+")
_ENGLISH = re.compile(
    "a|about|after|all|an|and|are|as|at|be|been|but|by|can|did|do|does|for|from|had|has|have|he|"
    "her|his|how|i|if|in|into|is|it|its|me|my|new|no|not|of|on|or|our|out|over|she|so|that|the|"
    "their|there|they|this|to|up|very|was|we|were|what|when|where|which|who|why|will|with|you|your"
)
# Common short words of languages that are often written without accents.
_FOREIGN = re.compile(
    "al|ang|att|avec|che|con|da|dan|das|de|dei|del|della|dem|den|der|des|det|di|dla|du|een|ein|"
    "eine|el|em|en|es|est|et|het|ich|ik|il|ini|ist|itu|je|jest|kwa|la|las|le|les|lo|los|mais|mga|"
    "mi|mit|muito|muy|na|ne|ng|ni|nicht|nie|niet|non|och|og|para|pas|por|pour|que|qui|sa|saya|se|"
    "sehr|si|sie|sono|su|tidak|um|uma|un|una|und|une|untuk|van|ve|von|voor|wa|ya|yang|zu"
)


def default_model(texts: Texts) -> str:
    """The English encoder, unless a fair share of the texts is in some other language."""
    rows = texts[:: max(1, len(texts) // _SAMPLE_ROWS)]
    votes = [_is_foreign(text[:_SAMPLE_CHARACTERS]) for row in rows for text in row]
    return MULTILINGUAL_MODEL if sum(votes) > _FOREIGN_SHARE * len(votes) else ENGLISH_MODEL


def _is_foreign(text: str) -> bool:
    words = _WORD.findall(text.lower())
    english = sum(_ENGLISH.fullmatch(word) is not None for word in words)
    foreign = sum(not word.isascii() or _FOREIGN.fullmatch(word) is not None for word in words)
    # Headlines and keywords do without English's short words, but a long sentence does not.
    return foreign > english or (english == 0 and len(words) >= 12)
