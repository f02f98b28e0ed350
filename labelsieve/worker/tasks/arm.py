"""Does one fine-tuning of a verdict."""

from labelsieve.evaluation.verdict.training_tasks import TrainingTask, train_and_predict
from labelsieve.models.runtime import Runtime
from labelsieve.schemas.events import Outcome
from labelsieve.worker.job_input import PartInput
from labelsieve.worker.reporter import JobReporter


def run(job_input: PartInput, report: JobReporter) -> Outcome:
    task = TrainingTask.model_validate_json(job_input.task.read_bytes())
    runtime = Runtime.of(job_input.settings, job_input.scratch, job_input.scratch)
    labels = train_and_predict(task, runtime, lambda done: report.progress("training", done, 1))
    return Outcome(result=labels.tolist())
