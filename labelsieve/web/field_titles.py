"""What the pages call the API's options. Fields take their titles from here, and so do messages."""

from labelsieve.labels import KINDS

TITLES = {
    "format": "Format",
    "delimiter": "Cells are separated by",
    "quoting": "Double quotes",
    "header": "The first row",
    "skip_rows": "Rows to skip at the top",
    "encoding": "Encoding",
    "decimal": "Decimal mark",
    "sheet": "Sheet",
    "no_label": "Mark for no label",
    "conventions": "Other tools' layouts",
    "text": "Text",
    "label": "Label",
    "task": "The labels are",
    "rater": "Rater",
    "item": "Item",
    "votes": "Votes",
    "opinions": "Opinions",
    "split": "Split",
    "test_dataset_id": "Test set",
    "reference_job_id": "Earlier job",
    "judge.budget": "Rows to ask about",
    "judge": "Rows to ask about",
    "guidelines": "Guidelines",
    "class_descriptions": "What each class means",
    "webhook_url": "Webhook",
    "verified": "Verified",
    "confidence": "Confidence",
    "group": "Group",
    "gold": "Gold",
    "predictions": "Predictions",
    "predictions_dataset_id": "Predictions in another file",
    "embeddings_dataset_id": "Embeddings",
    "model": "Model",
    "negatives": "Negatives",
}
CHOICES = {
    "format": {
        "csv": "CSV",
        "tsv": "TSV",
        "jsonl": "JSON Lines",
        "json": "JSON",
        "parquet": "Parquet",
        "xlsx": "XLSX",
        "fasttext": "fastText",
        "rasa": "Rasa YAML",
    },
    "delimiter": {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"},
    "quoting": {
        "standard": "enclose a cell",
        "none": "are ordinary characters",
        "backslash": "are escaped by a backslash",
    },
    "header": {"true": "names the columns", "false": "is data"},
    "decimal": {".": "point", ",": "comma"},
    "conventions": {"true": "are recognised", "false": "are read as plain columns"},
    "task": {task: kind.plural.capitalize() for task, kind in KINDS.items()},
}

_OTHER_WAYS = {
    "`split` to off": "“Split” to “None”",
    "row by row instead, set `label`": "row by row instead, set “Item” to “None”",
    "column instead, set `label`": "column instead, untick the “Votes” and set “Label”",
    "answer instead, set `label`": "answer instead, untick the “Votes”",
}
"""The form always names its label, so it switches a guess off in another way than the API does."""

PHRASES = (
    _OTHER_WAYS
    | {
        f"`{name}` to {written}": f"“{TITLES[name]}” to “{shown}”"
        for name, choices in CHOICES.items()
        for value, shown in choices.items()
        for written in [value if value.isalpha() else f'"{value}"']
    }
    | {f"`{name}`": f"“{title}”" for name, title in TITLES.items()}
)
"""To be replaced in this order. The scripts get them too, for the errors that they show."""


def in_page_words(message: str) -> str:
    for phrase, shown in PHRASES.items():
        message = message.replace(phrase, shown)
    return message
