"""The options of each method, and the traits that other code may ask of it."""

from typing import Annotated, ClassVar, Literal, get_args

from pydantic import Field, NonNegativeFloat, PositiveFloat

from labelsieve.schemas.common import Schema, Strategy, Task

Head = Literal["cls", "hconv"]


class MethodTraits(Schema):
    """What a method declares about itself. Other code asks these, and never tests its name."""

    only_task: ClassVar[Task | None] = None
    """The one kind of label that it takes. None for every kind."""
    default_strategy: ClassVar[Strategy] = "repair"
    detects: ClassVar[bool] = True
    """Whether it looks for wrong labels at all."""
    fine_tunes: ClassVar[bool] = False
    """Whether it always fine-tunes its encoder, and saves one that another job can start from."""
    takes_other_datasets: ClassVar[bool] = False
    """Whether it takes validation, joint and pretraining data, or an earlier job's model."""
    needs_confidence: ClassVar[bool] = False
    """Whether the mapping must name a `confidence` column."""

    def fine_tunes_on(self, device: str) -> bool:
        """Whether a job with these options fine-tunes on such a device, and so takes long."""
        return self.fine_tunes


class AutoOptions(MethodTraits):
    """The default detector, for every kind of label and for crowds."""

    name: Literal["auto"] = "auto"
    effort: Literal["fast", "thorough"] | None = None
    """`fast` never fine-tunes. The default is `thorough` on a GPU and `fast` elsewhere."""
    model: str | None = None
    """The encoder. By default it is chosen by the language of the texts."""
    cross_encoder: bool | None = None
    """For classes of pairs: also read each pair with an English model of entailment, which is
    slow. By default it is used where the encoder cannot learn the classes, up to 5,000 rows."""

    def fine_tunes_on(self, device: str) -> bool:
        return self.effort == "thorough" if self.effort else device != "cpu"


class BackTranslation(Schema):
    """Rewords a text by translating it into another language and back."""

    model: str = Field(examples=["google/flan-t5-base"])
    """The model that translates out of the texts' language."""
    back_model: str | None = None
    """The model that translates back, where that is another one."""
    prompt: str = Field("", examples=["translate English to German: "])
    """Put before each text on the way out, for a model that must be told what to do."""
    back_prompt: str = Field("", examples=["translate German to English: "])
    """Put before each translation on the way back."""


class TrainingOptions(MethodTraits):
    """What all methods that fine-tune an encoder share."""

    fine_tunes = True
    takes_other_datasets = True

    name: str = "training"
    model: str | None = None
    """The encoder. By default it is chosen by the language of the texts."""
    head: Head = "cls"
    """`cls` reads the first token; `hconv` convolves over all, and freezes most of BERT-base."""
    epochs: int = Field(3, ge=1, le=1000)
    """Passes over the training rows."""
    learning_rate: float | None = Field(None, gt=0, le=1)
    """The peak rate. By default 1e-4 for an encoder as narrow as MiniLM, else 2e-5."""
    batch_size: int = Field(16, ge=1, le=4096)
    """Rows in one step of the optimiser."""
    max_tokens: int = Field(128, ge=8, le=8192)
    """A longer text or pair is cut to this many tokens."""
    warmup: float = Field(0.1, ge=0, lt=1)
    """The share of training in which the learning rate rises. It then falls to zero."""
    weight_decay: float = Field(0.01, ge=0, le=1)
    """AdamW's decay of the weight matrices."""
    dropout: float = Field(0.1, ge=0, lt=1)
    """Dropout in the head. The encoder keeps its own."""
    early_stopping: bool = True
    """Keep the epoch that validates best. When false, hold out no rows and keep the last."""
    validation_share: float = Field(0.1, gt=0, le=0.5)
    """The share of rows held out for early stopping when there is no validation dataset."""
    freeze_word_embeddings: bool = True
    """Leave the table of word vectors as it is, which makes training much faster."""
    segment_reordering: bool = False
    """Also train on a copy of each row with its comma- or semicolon-separated parts shuffled."""
    back_translation: BackTranslation | None = None
    """Also train on a copy of each row that was translated there and back."""
    pretrain_epochs: int = Field(3, ge=1, le=1000)
    """Passes over the dataset to fine-tune on first, when the job names one."""


class TwoStepOptions(TrainingOptions):
    """Fine-tuning with the two-step detection of Wang, Baldwin and Verspoor (2022), for scores."""

    only_task = "score"
    default_strategy = "discard"

    name: Literal["two-step"] = "two-step"
    warm_start: bool = True
    """With nothing else to pre-fine-tune on, first imitate a quick model of the same rows."""
    criterion: Literal["two-step", "prediction"] = "two-step"
    """`prediction` flags every candidate, without the test of Pearson's r."""
    tolerance: PositiveFloat | None = None
    """τ, in label units: a label this far off is a candidate. By default 15% of the range."""
    sample_size: int = Field(8, ge=3, le=100)
    """m: how many non-candidates are drawn to test a candidate against."""
    draws: int = Field(5, ge=1, le=100)
    """K: a candidate is flagged only when all of this many draws agree."""
    threshold: NonNegativeFloat = 0.01
    """ε: how far a candidate must move Pearson's r in a draw."""


class ClassTrainingOptions(TrainingOptions):
    """What the methods that can learn classes share."""

    negatives: Literal["shuffle"] | None = None
    """Train against as many shuffled pairs. A pair file with one class always does."""


class BaselineOptions(ClassTrainingOptions):
    """Plain fine-tuning with no detection, for classes and scores."""

    detects = False

    name: Literal["baseline"] = "baseline"


class LayerOptions(ClassTrainingOptions):
    """What the two methods with a noise layer share."""

    only_task = "class"

    layer_learning_rate: float = Field(0.01, gt=0, le=1)
    """The peak learning rate of Q. It is large because the softmax is flat near the identity."""
    plain_loss: float | None = Field(None, ge=0, le=1)
    """A fading share of ordinary loss. By default 0 for two even classes, more for small ones."""


class NoiseLayerOptions(LayerOptions):
    """Fine-tuning through the label noise layer of Vahtola et al. (2022), for classes."""

    name: Literal["noise-layer"] = "noise-layer"


class ConfidenceLayerOptions(LayerOptions):
    """As `noise-layer`, with a Q that depends on each row's `confidence`."""

    needs_confidence = True

    name: Literal["confidence-layer"] = "confidence-layer"


MethodOptions = Annotated[
    AutoOptions | TwoStepOptions | NoiseLayerOptions | ConfidenceLayerOptions | BaselineOptions,
    Field(discriminator="name"),
]

METHODS: dict[str, type[MethodTraits]] = {
    options.model_fields["name"].default: options
    for options in get_args(get_args(MethodOptions)[0])
}
"""Each method's options class, by its name."""


def named_models(options: MethodOptions) -> list[str]:
    """Every model that `options` asks for by name, translation models included."""
    names = [options.model]
    if isinstance(options, TrainingOptions) and options.back_translation:
        names += [options.back_translation.model, options.back_translation.back_model]
    return [name for name in dict.fromkeys(names) if name is not None]
