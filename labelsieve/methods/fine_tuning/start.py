"""The model that a run starts from."""

from labelsieve.errors import InputError
from labelsieve.labels.scale import Scale
from labelsieve.methods.interface import MethodInput
from labelsieve.models.language import default_model
from labelsieve.models.runtime import Runtime
from labelsieve.models.training.card import Card
from labelsieve.models.training.model import TextModel
from labelsieve.models.training.trainer import TrainingSet
from labelsieve.schemas.examples import Examples
from labelsieve.schemas.methods import TrainingOptions


def starting_model(problem: MethodInput, options: TrainingOptions, runtime: Runtime) -> TextModel:
    """An earlier job's head is kept where it is of the same kind and has the same outputs."""
    examples = problem.examples
    if problem.pretrained is None:
        encoder = options.model or default_model(examples.texts)
        return TextModel.start(Card.of(encoder, examples, options), runtime)

    earlier = Card.read(problem.pretrained)
    if options.model not in (None, earlier.encoder):
        raise InputError(
            "models_differ",
            f"The earlier job fine-tuned {earlier.encoder!r}, but this one names "
            f"{options.model!r}. Leave `model` out to go on from the earlier job.",
        )
    card = Card.of(earlier.encoder, examples, options)
    model = TextModel.start(card, runtime, problem.pretrained)
    if (earlier.head, earlier.classes) == (card.head, card.classes):
        model.load_head(problem.pretrained)
    return model


def pretraining_set(examples: Examples, model: TextModel) -> TrainingSet:
    """Scores are moved onto the model's scale, so the other dataset may use any unit."""
    examples = examples.take(examples.labelled.nonzero()[0])
    targets = examples.labels
    if model.card.scale:
        targets = model.card.scale.restore(Scale.of(targets).standardise(targets))
    return TrainingSet(model.tokenise(examples.texts), targets)
