"""Does one fine-tuning of a verdict."""

from labelsieve.evaluation.verdict.training_tasks import TrainingTask, learn
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.events import Outcome
from labelsieve.worker.job_input import ArmInput
from labelsieve.worker.reporter import JobReporter


def run(order: ArmInput, report: JobReporter) -> Outcome:
    lesson = TrainingTask.model_validate_json(order.lesson.read_bytes())
    runtime = Runtime.of(order.settings, order.scratch, order.scratch)
    labels = learn(lesson, runtime, lambda done: report.progress("training", done, 1))
    return Outcome(result=labels.tolist())
