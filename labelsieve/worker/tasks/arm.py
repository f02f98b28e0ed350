"""Does one fine-tuning of a verdict."""

from labelsieve.methods.verdict.lessons import Lesson, learn
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.events import Outcome
from labelsieve.worker.order import ArmOrder
from labelsieve.worker.reporter import JobReporter


def run(order: ArmOrder, report: JobReporter) -> Outcome:
    lesson = Lesson.model_validate_json(order.lesson.read_bytes())
    runtime = Runtime.of(order.settings, order.scratch, order.scratch)
    labels = learn(lesson, runtime, lambda done: report.progress("training", done, 1))
    return Outcome(result=labels.tolist())
