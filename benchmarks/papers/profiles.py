"""How large the experiments are run."""

from dataclasses import dataclass

ALL = 10**9
BERT = "google-bert/bert-base-uncased"


@dataclass(frozen=True)
class Profile:
    english: str
    multilingual: str
    translator: str
    seeds: tuple[int, ...]
    runs_by_tier: tuple[int, int, int, int]
    """How many of the seeds a row is run with, by its tier."""
    case_study_rows: int
    case_study_epochs: int
    curve_epochs: int
    rows: int
    """Of each dataset outside the case study."""
    epochs: int
    quality_epochs: int
    added_rows: int
    """Synthetic pairs."""
    rating_rows: int
    """Real ratings, to which as many converted ones are added."""
    mined_rows: int
    """Mined pairs, to which as many negatives are added."""
    sweep_rows: int
    sweep_epochs: int
    validation_rows: int
    test_rows: int


PROFILES = {
    "cpu": Profile(
        english="sentence-transformers/all-MiniLM-L6-v2",
        multilingual="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        translator="google/flan-t5-small",
        seeds=(30, 32, 40),
        runs_by_tier=(3, 3, 1, 0),
        case_study_rows=1242,
        case_study_epochs=4,
        curve_epochs=6,
        rows=1250,
        epochs=3,
        quality_epochs=2,
        added_rows=700,
        rating_rows=625,
        mined_rows=625,
        sweep_rows=1650,
        sweep_epochs=8,
        validation_rows=400,
        test_rows=1000,
    ),
    "paper": Profile(
        english=BERT,
        multilingual="google-bert/bert-base-multilingual-cased",
        translator="google/flan-t5-base",
        seeds=(30, 32, 40, 42, 43, 45, 90, 101, 3405, 3407),
        runs_by_tier=(10, 10, 10, 10),
        case_study_rows=1242,
        case_study_epochs=20,
        curve_epochs=20,
        rows=ALL,
        epochs=3,
        quality_epochs=5,
        added_rows=1534,
        rating_rows=700,
        # parabank-scored has too few wrong pairs to make up 40% of a larger sample.
        mined_rows=1350,
        sweep_rows=1650,
        sweep_epochs=20,
        validation_rows=ALL,
        test_rows=ALL,
    ),
}
