"""Learn a few rules from labelled series, and say how well they hold on others."""

from collections.abc import Sequence
from typing import Unpack

from finmine._core.errors import InputError
from finmine._core.progress import stage
from finmine._core.words import items_of
from finmine.distance import Window
from finmine.envelopes import RuleParams
from finmine.io import Reading, SeriesSet, Source
from finmine.prices import MAX_MISSING, Cleaning
from finmine.studies._inputs.prices import Day
from finmine.studies._result import Result
from finmine.studies._rules import page
from finmine.studies._rules.labels import LabelSource
from finmine.studies._rules.model import RulesModel
from finmine.studies._rules.training import Training, read_collection, relabelled
from finmine.studies._rules.trials import Plan, Yardstick, held_out, tested
from finmine.studies._study import study


@study
def rules(
    data: Source | SeriesSet,
    *,
    test: Source | SeriesSet | None = None,
    target: str | None = None,
    labels: LabelSource | None = None,
    row_labels: str | Sequence[str] = (),
    classes: str | Sequence[object] = (),
    attributes: str = "envelopes",
    envelope: str = "both",
    m: int | None = None,
    q: int | None = None,
    conditions: str | None = None,
    consistent: bool | None = None,
    max_rules: int | None = None,
    splits: int | None = None,
    train_size: float | None = None,
    test_size: int | None = None,
    window: Window = 0.1,
    start: Day | None = None,
    end: Day | None = None,
    actions: Source | None = None,
    max_missing: float = MAX_MISSING,
    repair: bool = True,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    **reading: Unpack[Reading],
) -> Result:
    """Learn rules from series, or from prices with `labels`, and score them on held-out series.

    Those are `test`, or `splits` random draws with `train_size` and `test_size` of each class, or
    else five folds. `row_labels` reads like "1-100=normal", and `classes` keeps only some.
    `window` is the band of the yardstick, 1-NN DTW. `EnvelopeClassifier` has the other settings.

    >>> from finmine.datasets import make_control_charts
    >>> result = rules(SeriesSet(*make_control_charts(90)), classes="normal,cyclic")
    >>> sorted(result.tables["rules"]["class"]), result.summary["cross_validation"]["accuracy"]
    (['cyclic', 'normal'], 1.0)
    """
    recipe = RuleParams(attributes, envelope, m, q, conditions, consistent, max_rules, seed)
    plan = Plan(splits, train_size, test_size)
    if plan and test is not None:
        raise InputError("--splits, --train-size and --test-size take the place of --test.")
    label_column = target or (reading.get("columns") or {}).get("label")
    if labels is not None:  # the column is then one of that file's
        roles = {k: v for k, v in (reading.get("columns") or {}).items() if k != "label"}
        target, reading = None, reading | {"columns": roles or None}
    cleaning = Cleaning(max_missing, repair)
    with stage("Reading series"):
        source = read_collection(data, target, (start, end), actions, cleaning, **reading)
        source = relabelled(source, labels, label_column, items_of(row_labels))
    training = Training.of(source, items_of(classes))

    learnt = recipe.learn(
        training.X, training.classes[training.y], training.step_names, training.shape
    )
    model = RulesModel(learnt, target, cleaning if source.market else None)
    answers = trials = None
    if test is not None:
        new = model.read(test, **reading)
        answers = model.answer(relabelled(new, labels, label_column, ()) if new.market else new)
        trials = tested(training, answers, Yardstick(window), only_known=bool(items_of(classes)))
    trials = trials or held_out(training, recipe, plan, window)
    return page.learned(training, model, trials, answers)
