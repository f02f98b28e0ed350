"""Chat fine-tuning rows: the user's last turn is the text, and the reply to it is the label.

Turns are spelt as by OpenAI (`role`, `content`), ShareGPT (`from`, `value`) or Gemini (`role`,
`parts`).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from labelsieve.errors import InputError
from labelsieve.files.cells import Cell, quoted, text_of
from labelsieve.files.conventions.base import Changes, Convention, DerivedColumn, SampledCells
from labelsieve.files.mapping.guess import has_label_name
from labelsieve.files.profile import Role

_NAMES = ("messages", "conversation", "conversations", "contents", "chat", "dialog", "dialogue")
_USER = ("user", "human")
_ASSISTANT = ("assistant", "gpt", "model")
_CONTENT = ("content", "value", "parts")


@dataclass
class _Turn(DerivedColumn):
    source: int

    def _split(self, cells: Sequence[Cell]) -> tuple[list[Cell], Cell]:
        """The turns before the final reply, and that reply if there is one."""
        turns = cells[self.source] if isinstance(cells[self.source], list) else []
        return (turns[:-1], turns[-1]) if turns and _role(turns[-1]) in _ASSISTANT else (turns, {})


class UserTurn(_Turn):
    def read(self, cells: Sequence[Cell]) -> Cell:
        # Earlier exchanges are most often worked examples, the same in every row.
        latest = takewhile(lambda turn: _role(turn) not in _ASSISTANT, self._split(cells)[0][::-1])
        return "\n".join([_said(turn) for turn in latest if _role(turn) in _USER][::-1])

    def write(self, cells: Sequence[Cell], label: Cell) -> Changes:
        raise InputError(
            "format_cannot_hold",
            "A label cannot be written into the user's turn of a chat. Set `label` to another "
            "column, or use the strategy mark.",
        )


class AssistantTurn(_Turn):
    def read(self, cells: Sequence[Cell]) -> Cell:
        return _said(self._split(cells)[1])

    def write(self, cells: Sequence[Cell], label: Cell) -> Changes:
        turns, reply = self._split(cells)
        like: Cell = reply or next((turn for turn in turns[::-1] if _role(turn)), {})
        key = _content_key(like)
        if not reply:
            role = "model" if key == "parts" else "assistant"
            reply = {"from": "gpt"} if "from" in like else {"role": role}
        content: Cell = text_of(label)
        if isinstance(like.get(key), list):
            content = [{"text": content} if key == "parts" else {"type": "text", "text": content}]
        return {self.source: [*turns, reply | {key: content}]}


def recognise(sample: SampledCells) -> Convention | None:
    source = next((n for n in range(len(sample.columns)) if _is_chat(sample, n)), None)
    if source is None:
        return None
    name, width = sample.columns[source].name, len(sample.columns)
    if any(c.name.casefold() == "text" and c.filled for c in sample.columns):
        return None  # The chat is only the context of a row that has its own text.
    roles: dict[int, Role] = {width: "text", width + 1: "other"}
    message = (
        f"{quoted(name)} holds chats. The user's last turn is {quoted(f'{name}.user')}, and the "
        f"assistant's reply is {quoted(f'{name}.assistant')}."
    )
    if not any(map(has_label_name, sample.columns)):
        roles[width + 1] = "label"
    derived: list[DerivedColumn] = [UserTurn(width, source), AssistantTurn(width + 1, source)]
    return Convention(message, derived, roles, [f"{name}.user", f"{name}.assistant"])


def _is_chat(sample: SampledCells, column: int) -> bool:
    if sample.columns[column].name.rpartition(".")[2].casefold() not in _NAMES:
        return False
    cells = sample.filled(column)
    chats = sum(isinstance(c, list) and any(_role(turn) in _USER for turn in c) for c in cells)
    return chats > len(cells) / 2


def _role(turn: Cell) -> str:
    return text_of(turn.get("role") or turn.get("from")).lower() if isinstance(turn, dict) else ""


def _content_key(turn: Cell) -> str:
    return next((key for key in _CONTENT if key in turn), "content")


def _said(turn: Cell) -> str:
    content = turn.get(_content_key(turn))
    if not isinstance(content, list):
        return text_of(content)
    parts = (text_of(part.get("text") if isinstance(part, dict) else part) for part in content)
    return "\n".join(filter(None, parts))
