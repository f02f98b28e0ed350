"""Programs written against release 0.1.0 keep working. The three tables list what it offered."""

import inspect
from importlib import import_module
from operator import attrgetter

import pytest
import typer.main

import labelsieve
from labelsieve.cli import app

NAMES = """
labelsieve: Client Model Result clean load_model __version__
labelsieve.client: Client
labelsieve.client.transport: Model Transport
labelsieve.errors: LabelsieveError InputError LimitError NotFoundError ConflictError
    UnauthorizedError ForbiddenError BusyError UnavailableError disk_full
labelsieve.library.cleaning: clean Result
labelsieve.library.frames: Rebuild write_frame
labelsieve.library.model: Rows load_model Model
labelsieve.schemas.audits: AuditRequest AuditRow Audit
labelsieve.schemas.common: Task Strategy Label T Schema Notice Paging Page Estimate
labelsieve.schemas.datasets: DatasetRow Inspection Dataset RecipeRequest
labelsieve.schemas.decisions: Action TypedLabel Word LabelColumn Signed DecisionRequest BulkDecision
    CarryOver Decision DecisionRecord DecisionQuery Change
labelsieve.schemas.events: Point Outcome Lessons Event
labelsieve.schemas.examples: Floats Ints Bools Texts MIN_USABLE_ROWS MIN_CLASS_ROWS Examples
labelsieve.schemas.findings: Finding FindingFilter FindingQuery ExportOptions
labelsieve.schemas.jobs: State Kind Progress Failure Job JobQuery Metrics PredictionRequest Worker
labelsieve.schemas.keys: DEFAULT_WORKSPACE Key
labelsieve.schemas.methods: Head AutoOptions BackTranslation TrainingOptions TwoStepOptions
    ClassTrainingOptions BaselineOptions LayerOptions NoiseLayerOptions ConfidenceLayerOptions
    MethodOptions named_models
labelsieve.schemas.problem: Model Problem validated invalid
labelsieve.schemas.recipes: CorruptRecipe RatingsRecipe SyntheticPairsRecipe RecipeSpec
labelsieve.schemas.spec: JobSpec
labelsieve.schemas.summary: Confusion ScoreBand RaterRecord Summary
labelsieve.schemas.tables: Format Reading Mapping
labelsieve.schemas.verdicts: Answer ArmName Measure VerdictRequest VerdictPlan Difference Arm
    Comparison Verdict
"""

SIGNATURES = """
clean: data, *, text=None, label=None, task=None, method='auto', strategy=None, seed=0,
    reading=None, progress=True, **columns
load_model: path
Client.__init__: self, url='http://127.0.0.1:8000', key=None, *, retries=5
Client.__enter__: self
Client.__exit__: self, *_
Client.close: self
Client.upload: self, path, **reading
Client.datasets: self
Client.dataset: self, dataset_id
Client.rows: self, dataset_id
Client.download_dataset: self, dataset_id, path
Client.reread: self, dataset_id, **reading
Client.make: self, dataset_id, recipe, **request
Client.delete_dataset: self, dataset_id
Client.submit: self, dataset_id, **spec
Client.jobs: self, **filters
Client.job: self, job_id
Client.wait: self, job_id, *, timeout=None, progress=True
Client.cancel: self, job_id
Client.delete_job: self, job_id
Client.metrics: self, job_id
Client.workers: self
Client.findings: self, job_id, **filters
Client.finding: self, job_id, row
Client.export: self, job_id, path, *, format=None, strategy=None, **options
Client.download_model: self, job_id, path
Client.predict: self, job_id, dataset_id, *, text=None
Client.decide: self, dataset_id, row, action, label=None, **more
Client.decide_all: self, job_id, action, label=None, *, by=None, **filters
Client.decisions: self, dataset_id, **filters
Client.withdraw: self, dataset_id, row, *, column=None
Client.undo: self, dataset_id, change_id
Client.carry_over: self, dataset_id, source_dataset_id, *, column=None
Client.refine: self, job_id
Client.draw_audit: self, job_id, size=100
Client.audit: self, job_id
Client.request_verdict: self, job_id, **request
Client.verdict: self, job_id
Result.__init__: self, scope, job, source, rebuild
Result.findings: self, **filters
Result.cleaned: self, strategy=None
Result.save: self, path, strategy=None
Result.save_model: self, path
Result.delete: self
Result.__repr__: self
Result._repr_html_: self
Model.__init__: self, archive
Model.predict: self, texts
Model.predict_values: self, texts
"""

COMMANDS = """
labelsieve: --version
labelsieve demo:
labelsieve clean: FILE --output -o --text --label --task --verified --confidence --group --rater
    --predictions --gold --method --effort --model --option --strategy --seed --validation --joint
    --pretrain --spec --read --server --fail-above --json
labelsieve jobs: --limit --after --json
labelsieve findings: JOB_ID --flagged --unflagged --repairable --unrepairable --undecided --decided
    --given --suggested --search -q --limit --after --json
labelsieve decide: JOB_ID ACTION ROW --label --flagged --unflagged --repairable --unrepairable
    --undecided --decided --given --suggested --search -q --by --json
labelsieve audit: JOB_ID --size --ask --no-ask --by --json
labelsieve refine: JOB_ID --json
labelsieve verdict: JOB_ID --test --fine-tune --seeds --json
labelsieve export: JOB_ID --output -o --strategy --escape-formulas
labelsieve report: JOB_ID --output -o
labelsieve inspect: FILE --read --json
labelsieve make: RECIPE FILE --output -o --rate --positive --rule --rows --text --label --task
    --group --seed --read
labelsieve serve: --host --port
labelsieve worker: --check
labelsieve migrate:
labelsieve fetch: MODELS
labelsieve delete: JOB_ID --dataset
labelsieve decisions:
labelsieve decisions list: JOB_ID --history --limit --after --json
labelsieve decisions undo: JOB_ID WHAT
labelsieve decisions carry-over: JOB_ID --from --json
labelsieve keys:
labelsieve keys create: --name --workspace --read-only
labelsieve keys list:
labelsieve keys revoke: KEY_ID
"""


def entries(table):
    """Each is `subject: words`, and goes on in the indented lines below it."""
    lines = [line.partition(":") for line in table.replace("\n    ", " ").strip().splitlines()]
    return [pytest.param(subject, words, id=subject) for subject, _, words in lines]


@pytest.mark.parametrize(("module", "names"), entries(NAMES))
def test_every_name_imports(module, names):
    assert [name for name in names.split() if not hasattr(import_module(module), name)] == []


@pytest.mark.parametrize(("name", "parameters"), entries(SIGNATURES))
def test_every_call_binds_as_it_did(name, parameters):
    released = inspect.signature(eval(f"lambda {parameters}: None")).parameters
    now = inspect.signature(attrgetter(name)(labelsieve)).parameters.values()
    kept = [each.replace(annotation=each.empty) for each in now if each.name in released]
    assert kept == list(released.values())
    added = [each for each in now if each.name not in released]
    assert [p for p in added if p.kind != p.KEYWORD_ONLY or p.default is p.empty] == []


@pytest.mark.parametrize(("path", "words"), entries(COMMANDS))
def test_every_command_keeps_its_arguments_and_flags(path, words):
    command = typer.main.get_command(app)
    for name in path.split()[1:]:
        command = command.commands[name]
    arguments = [p.name.upper() for p in command.params if p.param_type_name == "argument"]
    assert arguments == [word for word in words.split() if not word.startswith("-")]
    flags = {flag for p in command.params for flag in (*p.opts, *p.secondary_opts)}
    assert {word for word in words.split() if word.startswith("-")} <= flags
