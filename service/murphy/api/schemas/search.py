"""Search structures and strategies, and the request and response of an analysis."""

from functools import partial
from itertools import chain
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from murphy.api import limits
from murphy.api.schemas import output
from murphy.api.schemas.fields import (
    AnyOf,
    Array,
    Bool,
    Choice,
    InputSchema,
    Int,
    Name,
    Nested,
    Number,
    build_delta_field,
)
from murphy.json_values import Json

_RESULTS = ["success", "failure"]
_Cost = partial(Number, low=0)


def _build_id_list(doc: str | None, min_length: int = 0, **options: Any) -> Array:
    return Array(Name(), doc, min_length, limits.EXPERIMENTS, **options)


class ExperimentMap(fields.Dict):
    """An object from experiments' ids to values, with each error reported at its key."""

    def __init__(self, values: fields.Field[Any], doc: str, **options: Any) -> None:
        super().__init__(values=values, metadata={"description": doc}, **options)
        self._values = values

    def _deserialize(self, value: Any, attr: Any, data: Any, **_: Any) -> Json:
        if not isinstance(value, dict):
            raise ValidationError("Give a JSON object, with experiments' ids as its keys.")
        loaded = {}
        for name, inner in value.items():
            try:
                loaded[name] = self._values.deserialize(inner)
            except ValidationError as error:
                raise ValidationError({name: error.messages}) from None
        return loaded


class Experiment(InputSchema):
    """Without `probability`, an experiment is unknown and counts towards n."""

    id = Name(required=True)
    cost = _Cost(required=True)
    probability = Number("The known probability of success.", 0, 1)
    estimate = Number("An estimate of an unknown probability.", 0, 1)
    successes = Int("With `trials`: the counts that estimate an unknown probability.")
    trials = Int()
    after = _build_id_list("It may run once these have run.")
    requires = _build_id_list("It may run once these have succeeded, and fails if one fails.")
    cost_following = ExperimentMap(_Cost(), "Its cost directly after the named experiment.")

    @validates_schema
    def _check_probability_source(self, data: Json, **_: Any) -> None:
        if ("successes" in data) != ("trials" in data):
            missing = "trials" if "successes" in data else "successes"
            raise ValidationError("Give successes and trials together.", missing)
        given = [name for name in ("probability", "estimate", "trials") if name in data]
        if len(given) > 1:
            raise ValidationError("Give only one of probability, estimate and counts.", given[1])
        if data.get("successes", 0) > data.get("trials", 0):
            raise ValidationError("Give at most as many successes as trials.", "successes")


def _select_goal_variant(value: Any) -> str:
    if not isinstance(value, dict):
        return "id"
    for form in ("and", "or", "at_least", "not", "table"):
        if form in value:
            return form
    raise ValidationError("Give an experiment's id, or an object with and, or, at_least or not.")


def _select_formula_variant(value: Any) -> str:
    if (form := _select_goal_variant(value)) == "table":
        raise ValidationError("A table must be the whole goal. Write this part as a formula.")
    return form


def _build_formula_variants() -> dict[str, fields.Field[Any]]:
    # By name, as the schemas contain one another.
    gates = {"and": "AndGoal", "or": "OrGoal", "at_least": "AtLeastGoal", "not": "NotGoal"}
    return {"id": Name(), **{form: fields.Nested(schema) for form, schema in gates.items()}}


def _build_inputs_field() -> Array:
    formula = AnyOf(_build_formula_variants(), _select_formula_variant)
    return Array(formula, None, 1, limits.EXPERIMENTS, required=True)


class _Gate(InputSchema):
    cost = _Cost("Paid once, when the first experiment under this gate runs.")


class AndGoal(_Gate):
    class Meta:
        include = {"and": _build_inputs_field()}


class OrGoal(_Gate):
    class Meta:
        include = {"or": _build_inputs_field()}


class NotGoal(_Gate):
    class Meta:
        include = {"not": AnyOf(_build_formula_variants(), _select_formula_variant, required=True)}


class AtLeastGoal(_Gate):
    at_least = Int(None, 1, limits.EXPERIMENTS, required=True)
    of = _build_inputs_field()

    @validates_schema
    def _check_input_count(self, data: Json, **_: Any) -> None:
        if data["at_least"] > len(data["of"]):
            raise ValidationError(f"Give at most {len(data['of'])}, the inputs.", "at_least")


class TableRow(InputSchema):
    when = ExperimentMap(Bool(), "Results that decide the goal: true is a success.", required=True)
    result = Choice(None, _RESULTS, required=True)


class TableGoal(InputSchema):
    table = Array(Nested(TableRow), None, 1, limits.TABLE_ROWS, required=True)
    otherwise = Choice("The result when no row fits.", _RESULTS)


class _Goal(AnyOf):
    """Checks size and depth before loading, because loading recurses."""

    def _deserialize(self, value: Any, attr: Any, data: Any, **options: Any) -> Any:
        level, size = [value], 0
        for _ in range(limits.GOAL_DEPTH + 1):
            size += len(level)
            if size > limits.GOAL_SIZE:
                raise ValidationError(f"Keep a goal within {limits.GOAL_SIZE:,} gates and leaves.")
            operands = [
                gate[name]
                for gate in level
                if isinstance(gate, dict)
                for name in gate.keys() & {"and", "or", "of", "not"}
            ]
            lists = (operand if isinstance(operand, list) else [operand] for operand in operands)
            level = list(chain.from_iterable(lists))
            if not level:
                return super()._deserialize(value, attr, data, **options)
        raise ValidationError(f"Keep a goal within {limits.GOAL_DEPTH} levels of gates.")


class Setup(InputSchema):
    """A cost paid once, when the first of its experiments runs."""

    id = Name()
    cost = _Cost(required=True)
    experiments = _build_id_list(None, 1, required=True)


class SequenceCost(InputSchema):
    """The whole cost so far of a search that began with exactly this sequence."""

    sequence = Array(Name(), None, 1, limits.SEQUENCE_LENGTH, required=True)
    cost = _Cost(required=True)


class Structure(InputSchema):
    experiments = Array(Nested(Experiment), None, 1, limits.EXPERIMENTS, required=True)
    goal = _Goal(
        _build_formula_variants() | {"table": Nested(TableGoal)},
        _select_goal_variant,
        required=True,
    )
    setups = Array(Nested(Setup), None, 0, limits.EXPERIMENTS)
    sequence_costs = Array(Nested(SequenceCost), None, 0, limits.EXPERIMENTS)


def _build_branch_field() -> AnyOf:
    return AnyOf(
        {True: Choice(None, _RESULTS), False: Int("A node's id.")},
        lambda value: isinstance(value, str),
        required=True,
    )


class StrategyNode(InputSchema):
    id = Int(required=True)
    experiment = Name(required=True)
    on_success = _build_branch_field()
    on_failure = _build_branch_field()


class GraphStrategy(InputSchema):
    form = Choice(None, ["graph"], required=True)
    root = _build_branch_field()
    nodes = Array(Nested(StrategyNode), None, 0, limits.STRATEGY_NODES, required=True)


class OrderStrategy(InputSchema):
    """Run the first experiment that may run and is still needed, until the goal is decided."""

    form = Choice(None, ["order"], required=True)
    order = _build_id_list(None, required=True)


def build_strategy_field(doc: str | None = None, **options: Any) -> AnyOf:
    return AnyOf(
        {False: Nested(GraphStrategy), True: Nested(OrderStrategy)},
        lambda value: isinstance(value, dict) and "order" in value,
        doc,
        **options,
    )


class AnalysisRequest(InputSchema):
    structure = Nested(Structure, required=True)
    epsilon = Number("The excess cost to plan samples for.", 1 / limits.MAGNITUDE)
    delta = build_delta_field()
    time_limit = Number(
        "Seconds to search for, where no fast solver applies.",
        0.01,
        limits.SOLVING_SECONDS,
        load_default=10.0,
    )
    strategy_class = Choice(None, ["any", "depth_first"], load_default="any")
    strategy = build_strategy_field("Your own strategy or order, to compute its expected cost.")
    results = ExperimentMap(Bool(), "The results so far, in the order run, to get the next step.")
    mermaid = Bool("Also draw the strategy as a flowchart.", load_default=False)


class TheoremPlan(Schema):
    """N(I; ε, δ) of Orponen and Greiner. These integers may exceed 2⁶⁴."""

    per_experiment = output.Integer()
    total = output.Integer()


class TightPlan(Schema):
    """Fewer samples with the same guarantee."""

    per_experiment = output.Dict(values=output.Integer())
    total = output.Integer()
    method = output.String()


class Samples(Schema):
    theorem = output.Nested(TheoremPlan)
    tight = output.Nested(TightPlan)
    epsilon_after_plan = output.Float(
        "`epsilon` plus the gap to `lower_bound`. It holds only for estimates from a full plan.",
        required=False,
    )


class Regret(Schema):
    bound = output.Float("The most that the strategy's true cost exceeds the optimum by.")
    confidence = output.Float()
    method = output.String()


class Price(Schema):
    expected_cost = output.Float()
    saving = output.Float("What the returned strategy saves on each search.")


class NextStep(Schema):
    experiment = output.String("Null once the goal is decided.", nullable=True)
    result = output.String(nullable=True, validate=validate.OneOf(["success", "failure", None]))
    expected_cost = output.Float("Of what remains.")
    optimal = output.Boolean()


class Analysis(Schema):
    unknown = output.Integer("n, the number of unknown probabilities.")
    max_cost = output.Float("C, the most expensive way to run all the experiments.")
    max_cost_is_exact = output.Boolean("If not, C is an upper bound, which is safe.")
    samples = output.Nested(Samples, "Null without `epsilon`.", nullable=True)
    missing_estimates = output.List(
        output.String(), "While any experiment is listed here, there is no strategy."
    )
    strategy = build_strategy_field(required=True, allow_none=True)
    expected_cost = output.Float("At the given probabilities and estimates.", nullable=True)
    optimal = output.Boolean("True only when proved.")
    lower_bound = output.Float("No strategy costs less.", nullable=True)
    method = output.String(nullable=True)
    regret = output.Nested(Regret, "When experiments have counts.", required=False)
    submitted = output.Nested(Price, "When the request has a `strategy`.", required=False)
    next = output.Nested(NextStep, "When the request has `results`.", required=False)
    mermaid = output.String("On request. Null if too large to draw.", required=False, nullable=True)
