"""The keys of a scenario and the values that each may take. `None` means "derive a default".

The keys' docstrings are the manual's reference: `python scripts/write_reference.py` writes them into it.
"""

import math
import re
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Discriminator, Field, Tag, model_validator

MAX_FACTORS = 10_000_000
MAX_SAMPLES = 100_000_000
MAX_REPLICATES = 1_000_000
MAX_GENERATIONS = 1_000_000_000
MAX_OUTPUTS = 1_000
MAX_EDGES = 10_000  # in a founder or a target
MAX_GENOME_OUTPUTS, MAX_GENOME_EDGES = 20_000, 200_000  # the same, for a genome
MAX_DEPTH = 100
MAX_FIXED_GENES = MAX_VALUES = 1_000
MAX_STEPS = 10_000
MAX_POPULATION = 10**12
MAX_INTRODUCED = 1_000_000
MAX_MUTATIONS = 100  # to a birth, on average
MAX_DEMES = 10_000
MAX_WEIGHT = 1e30
NONE = "none"
RANDOM = "random"


def is_frame(value: Any) -> bool:
    """Whether a table is given as a DataFrame or an AnnData."""
    return hasattr(value, "columns") or hasattr(value, "obs_names")


def value_at(holder: Any, key: str) -> Any:
    """The value of a dotted key in a scenario or in its settings, or None. Of a scenario's targets, the first given."""
    if isinstance(holder, Scenario) and key.startswith("target."):
        return next(filter(None, (value_at(each, key.removeprefix("target.")) for each in holder.target)), None)
    for name in key.split("."):
        holder = holder.get(name) if isinstance(holder, dict) else getattr(holder, name, None)
    return holder


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _whole_of_any_size(value: float) -> int | float:
    if not value.is_integer():
        raise ValueError("should be a whole number")
    return int(value) if value < 2**53 else value  # TOML's integers end at 2^63


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, dict) else value


def _one_or_several(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _as_text(value: Any) -> Any:
    """Probe ids and sheet names are often digits, typed without quotes."""
    return str(value) if type(value) is int else value.strip() if isinstance(value, str) else value


def _none_in_words(value: Any) -> Any:
    """TOML has no None."""
    if isinstance(value, str) and value.strip().lower() != NONE:
        raise ValueError(f'should be a number, or "{NONE}" for a run with no goal')
    return None if isinstance(value, str) else value


def _a_version(value: str) -> str:
    if not re.match(r"\d+\.\d+", value):
        raise ValueError('should be a version of transnet, such as "0.3.0"')
    return value


def _shape(value: Any) -> str:
    return "<text>" if isinstance(value, str) else "<several>" if isinstance(value, list | dict) else "<number>"


def _first_if(kind: type) -> Discriminator:
    return Discriminator(lambda value: "<first>" if isinstance(value, kind) else "<second>")


First = TypeVar("First")
Second = TypeVar("Second")
# A value is checked as only one of the two, so that a mistake has one message. Messages leave out tags in <>.
Either = Annotated[First, Tag("<first>")] | Annotated[Second, Tag("<second>")]

Whole = Annotated[int, BeforeValidator(_whole)]
Count = Annotated[Whole, Field(ge=1)]
Generation = Annotated[Count, Field(le=MAX_GENERATIONS)]
NonNegative = Annotated[float, Field(ge=0)]
Weight = Annotated[float, Field(ge=-MAX_WEIGHT, le=MAX_WEIGHT)]
Size = Annotated[float, Field(gt=0, le=MAX_WEIGHT)]
Name = Annotated[str, Field(min_length=1), BeforeValidator(_as_text)]
Operator = Literal["scale", "adjust", "add", "split", "delete", "nudge", "multiply", "recruit", "duplicate"]
Gate = Literal["linear", "sigmoid", "threshold", "product", "nand", "nor"]
GATES: tuple[str, ...] = get_args(Gate)
TARGET_KINDS = ("weights", "sparsity", "rank", "column", "formula", "founder")
Plugin = Literal["mutator", "selection", "environment", "target", "loss", "fitness"]
TARGET_PLUGINS = frozenset(["target", "fitness"])  # these take the place of the target
IDLE_TARGET_KEYS = ("weights", "formula", "sparsity")  # beside them, these are kept only to be noted
AssayName = Literal[
    "robustness",
    "beneficial_share",
    "harmful_share",
    "lethal_share",
    "mutation_effect",
    "epistasis",
    "epistatic_share",
    "directional_epistasis",
]
MeasureName = Literal[
    "generations", "total_offspring", "loss", "edges", "depth", "found", "missed", "spurious", "intermediates",
    "shared_intermediates", "modularity", "narrowest_layer", "recovery_time", "settled_loss",
    "commonest_loss", "settled_commonest_loss", "best_loss", "settled_best_loss",
    "fixations", "diversity", "fst", "r2", "held_out_r2",
    "scaled_modularity", "interference", "rows_right", "settling_time",
    "feed_forward", "coherent_loops", "incoherent_loops", "coherent_paths", "incoherent_paths", "bi_fan",
    "feed_forward_coherent_1", "feed_forward_coherent_2", "feed_forward_coherent_3", "feed_forward_coherent_4",
    "feed_forward_incoherent_1", "feed_forward_incoherent_2", "feed_forward_incoherent_3", "feed_forward_incoherent_4",
    "positive_feedback", "negative_feedback", "positive_autoregulation", "negative_autoregulation", AssayName,
]  # fmt: skip
# The user's own are functions by name; in a saved scenario, their names.
Measure = Annotated[Either[dict[Name, Any], MeasureName], _first_if(dict)]
Factors = Annotated[
    Annotated[Whole, Field(ge=0, le=MAX_FACTORS), Tag("<number>")]
    | Annotated[list[Name], Field(min_length=1), Tag("<several>")]
    | Annotated[str, Tag("<text>")],
    Discriminator(_shape),
]
Samples = Annotated[Either[Literal["exact"], Annotated[Count, Field(le=MAX_SAMPLES)]], _first_if(str)]
SampleNames = Annotated[Either[Annotated[list[Name], Field(min_length=1)], Name], _first_if(list)]
Entry = Annotated[  # a gene's gate or basal level, or a regulator's weight
    Either[Gate, Weight],
    Discriminator(lambda value: "<first>" if isinstance(value, str) and value in GATES else "<second>"),
]
Regulation = Annotated[Either[dict[Name, Entry], Weight], _first_if(dict)]
Start = Annotated[Either[str, dict[Name, Regulation]], _first_if(str)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, validate_assignment=True)


class EnvironmentSection(Section):
    kind: Literal["independent", "modules", "binary", "table"] | None = None
    """How the factors vary. Default: implied by the other keys"""
    factors: Factors | None = None
    """A number (TF0, TF1, ...), a list of names, or a file of names. Default: a table's other genes"""
    modules: Count | None = None
    """How many groups of factors vary together. Default: one for every ten factors"""
    smoothness: Annotated[float, Field(ge=0, le=1)] | None = None
    """How much of each factor is its own noise, from 0 to 1. Default: 0.7 for modules, 0 for a table"""
    chance_on: Annotated[float, Field(ge=0.001, le=0.999)] | None = None
    """How often a binary factor is on. Default: 0.5"""
    table: Any = None
    """A file, a DataFrame or an AnnData."""
    truth_table: bool | None = None
    """Whether it is a truth table. Default: true if it holds only on and off"""
    sheet: Name | None = None
    """A workbook's sheet."""
    layer: Name | None = None
    """An AnnData's layer, or `"raw"`, to read in place of `X`."""
    genes_in: Literal["rows", "columns"] | None = None
    """Where its genes are. Default: found from the table"""
    samples: SampleNames | None = None
    """The only samples to use. Default: all"""
    keep: SampleNames | None = None
    """Rows or columns to use, although they are in doubt."""
    leave_out: SampleNames | None = None
    """Rows or columns not to use."""
    normalize: bool | None = None
    """Whether to correct for sequencing depth. Default: true for raw counts"""
    log2: bool | None = None
    """Whether to take log2(x + 1). Default: true for raw counts"""
    time: Name | None = None
    """A column or row of times, or `"header"`, which makes it a time course."""
    groups: str | None = None
    """A column, row or file of groups to hold out together. Default: similar samples"""


class TargetSection(Section):
    gene: Name | None = None
    """The output's name. Default: the column's, else `output`"""
    weights: Annotated[dict[Name, Weight], Field(max_length=MAX_EDGES)] | None = None
    """Given weights, by factor."""
    sparsity: Annotated[Count, Field(le=MAX_EDGES)] | None = None
    """So many random regulators with random signs, drawn for each replicate."""
    mean_sparsity: Annotated[float, Field(ge=1)] | None = None
    """With it, each gene needs from 1 to `sparsity` regulators, by a geometric law of this mean."""
    min_weight: Annotated[float, Field(ge=0, le=MAX_WEIGHT)] | None = None
    """The least size of those weights. Default: half of `max_weight`"""
    max_weight: Size | None = None
    """Their largest size. Default: twice `min_weight`, or 1"""
    rank: Count | None = None
    """A random non-negative matrix of this rank, from every factor to a block of outputs."""
    outputs: Annotated[Count, Field(le=MAX_GENOME_OUTPUTS)] | None = None
    """So many such genes, numbered after `gene`. Default: 1; with `rank`, as many as the factors"""
    norm: Size | None = None
    """The Frobenius norm of that matrix. Default: 1"""
    formula: Annotated[str, Field(min_length=1)] | None = None
    """Arithmetic or logic on the factors, as text."""
    column: Name | None = None
    """A gene of the table, which is then no factor."""
    founder: Literal[True] | None = None
    """The target is what the founder computes. Default: true if there is no `[target]`"""
    known: str | None = None
    """A network file of known regulators, to check those that evolve against."""


Targets = Annotated[list[TargetSection], Field(min_length=1, max_length=MAX_GENOME_OUTPUTS), BeforeValidator(_listed)]


class StartOptions(Section):
    """How `read_network` is to read the founder's file."""

    target_first: bool | None = None
    columns: dict[str, str | int] | None = None
    ignore_case: bool | None = None


class FrozenSection(Section):
    """A clone of a population to start from."""

    organism: dict[Name, Regulation]
    count: Annotated[Count, Field(le=MAX_POPULATION)] = 1
    replicate: Annotated[Whole, Field(ge=0)] = 0
    deme: Annotated[Whole, Field(ge=0)] = 0


def _as_clone(value: Any) -> Any:
    """A snapshot's `organisms` are pairs."""
    return {"organism": value[0], "count": value[1]} if isinstance(value, list) and len(value) == 2 else value


Clones = Annotated[list[Annotated[FrozenSection, BeforeValidator(_as_clone)]], Field(min_length=1)]
Founders = Annotated[Either[Clones, Start], _first_if(list)]
Values = Annotated[list[Weight], Field(min_length=1, max_length=MAX_VALUES)]
Regulators = Annotated[  # a table where it stands for a network, which may hold other genes too; a list as it is typed
    Either[dict[Name, Any], Annotated[list[Name], BeforeValidator(_one_or_several)]], _first_if(dict)
]
Allowed = Annotated[Either[str, dict[Name, Regulators]], _first_if(str)]


def _pair(value: Any) -> Any:
    if not (isinstance(value, list) and len(value) == 2):
        raise ValueError("should be a pair, as in frozen = [[regulator, gene]]")
    return value


class NetworkSection(Section):
    max_fan_in: Annotated[Count, Field(le=10**18)] | None = None
    """The most regulators of one gene. Default: four times what the target needs; for pursuit, just enough"""
    max_depth: Annotated[Count, Field(le=MAX_DEPTH)] | None = None
    """The most steps from a factor to an output. Default: 1, or as many as fixed genes allow"""
    max_weight: Size | None = None
    """The strongest edge. A split needs at least 1. Default: twice the target's largest weight"""
    max_genes: Annotated[Whole, Field(ge=0, le=MAX_EDGES)] | None = None
    """The most intermediate genes. Default: no limit; with feedback, 4 for each output"""
    max_edges: Annotated[Count, Field(le=10**18)] | None = None
    """The most edges."""
    max_fan_out: Annotated[Count, Field(le=10**18)] | None = None
    """The most genes that one factor or gene may regulate."""
    signs: Literal["any", "activating", "repressing", "by-regulator"] | None = None
    """The signs that edges may have. Default: `"any"`"""
    weight_values: Values | None = None
    """The only weights that an edge may have."""
    basal_values: Values | None = None
    """The only basal levels that a gene may have."""
    allowed: Allowed | None = None
    """The only regulators of some genes: `{ lacZ = ["crp"] }`, a network file or a graph."""
    frozen: list[Annotated[list[Name], BeforeValidator(_pair)]] | None = None
    """Edges of the founder that never change: `[["crp", "lacZ"]]`."""
    genes: Annotated[Whole, Field(ge=0, le=MAX_FIXED_GENES)] | None = None
    """So many fixed intermediate genes."""
    layers: Annotated[list[Count], Field(max_length=MAX_DEPTH - 1)] | None = None
    """Layers of fixed genes, of these widths."""
    gate: Gate | None = None
    """How a gene responds to its regulators. Default: `"linear"`"""
    output_gate: Gate | None = None
    """Another gate for the outputs. Default: `gate`, but linear with `"product"`"""
    basal: bool | None = None
    """Whether genes have a basal level. Default: true with sigmoid or threshold genes, a formula or `fitness`"""
    feedback: bool | None = None
    """Whether cycles are allowed. Default: only with development"""
    noise: Annotated[float, Field(ge=0, le=1e6)] | None = None
    """The standard deviation of the noise in each gene's level. Default: 0"""
    start: Founders | None = None
    """The founder: `{ lacZ = { crp = 1 } }`, a network file, a graph, a results folder or `"random"`."""
    start_density: Annotated[float, Field(ge=0, le=1)] | None = None
    """The chance of each edge in a random founder. Default: 0.5"""
    start_options: StartOptions | None = None
    """The `target_first`, `columns` and `ignore_case` of `read_network`, for the founder's file."""
    cut_cycles: bool | None = None
    """Whether to leave out the edges that close the founder's cycles. Default: false"""
    start_layers: Annotated[list[Count], Field(max_length=MAX_DEPTH - 1)] | None = None
    """A founder of full layers of these widths, with random positive weights."""
    start_scale: Size | None = None
    """The Frobenius norm of the product of those layers. Default: 1"""


class MutationSection(Section):
    kind: Literal["mixed", "pursuit"] = "mixed"
    """Whether to try every kind of change, or to add regulators greedily."""
    offspring: Annotated[float, Field(ge=1, le=1e200), AfterValidator(_whole_of_any_size)] | None = None
    """How many mutants a lineage tries in a generation. Default: enough to try every factor"""
    add_rate: Annotated[float, Field(gt=0, le=1)] | None = None
    """The share of generations in which pursuit tries to add a regulator. Default: 0.05"""
    rates: dict[Operator, Annotated[float, Field(ge=0, le=1e30)]] | None = None
    """How common each kind of mutation is. Those not named are off. Default: see Mutations"""
    step: Size | None = None
    """The usual size of a `nudge`. Default: a tenth of the target's largest weight"""
    multiply_step: Size | None = None
    """That of a `multiply`, as a share of the weight. Default: `step` if you set it, else 0.1"""


class SelectionSection(Section):
    rule: Literal["beneficial-neutral", "optimizing"] | None = None
    """Which offspring survives. Default: the first, but the second for pursuit"""
    tolerance: Annotated[float, Field(ge=1e-200, le=1e200)] | None = None
    """The least change of loss that selection notices. Default: small enough to reach epsilon"""
    samples: Samples | None = None
    """How many conditions selection sees in a generation, or `"exact"` for all. Default: `"exact"`"""
    edge_cost: Annotated[NonNegative, Field(le=1e200)] = 0.0
    """What each edge adds to the loss that selection sees."""
    depth_cost: Annotated[NonNegative, Field(le=1e200)] = 0.0
    """What each step of depth adds to it."""


class PopulationSection(Section):
    size: Annotated[Count, Field(le=MAX_POPULATION)] = 1000
    """How many organisms there are in each deme."""
    model: Literal["wright-fisher", "moran", "tournament", "truncation", "pareto"] = "wright-fisher"
    """How a generation is made."""
    mutation_rate: Annotated[float, Field(ge=0, le=1)] | None = None
    """The chance that a birth mutates. Default: 0.01"""
    mutations: Annotated[float, Field(ge=0, le=MAX_MUTATIONS)] | None = None
    """In place of that, the mean of a Poisson number of mutations in each birth, up to 100."""
    strength: NonNegative | None = None
    """Fitness is exp(−`strength` × loss). Default: such that the default epsilon costs about 10% of fitness"""
    survivors: Annotated[float, Field(gt=0, lt=1)] | None = None
    """Under truncation and Pareto selection, the share that lives on. Default: 0.5"""
    cost_chance: Annotated[float, Field(ge=0, le=1)] | None = None
    """Under Pareto selection, the chance that a generation is also ranked by edges. Default: 0.25"""
    recombination: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The chance that a birth has a second parent."""
    linkage: Literal["none", "gene"] = "none"
    """Whether a gene's edges and basal level all come from one parent."""
    demes: Annotated[Count, Field(le=MAX_DEMES)] = 1
    """How many populations of that size there are, up to 10,000."""
    migration: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The chance that a birth's parents come from another deme."""

    @property
    def organisms(self) -> int:
        """In all the demes."""
        return self.size * self.demes

    @property
    def mutant_share(self) -> float:
        """Of the births: those with at least one mutation."""
        return (self.mutation_rate or 0.0) if self.mutations is None else -math.expm1(-self.mutations)

    @property
    def is_truncated(self) -> bool:
        """Whether the best live on unchanged. One of them then stands for the population."""
        return self.model in ("truncation", "pareto")

    @model_validator(mode="after")
    def _mutate_by_default(self) -> "PopulationSection":
        if self.mutation_rate is None and self.mutations is None:
            self.mutation_rate = 0.01
        return self


class TimeSection(Section):
    steps: Annotated[Whole, Field(ge=2, le=MAX_STEPS)] | None = None
    """The length of an episode. Default: 8 times that of `settle`"""
    settle: Annotated[Whole, Field(ge=0, lt=MAX_STEPS)] | None = None
    """The first steps, which are not scored. Default: the longest lag + 4 × `response`, at least 8; in a table, 1"""
    persistence: Annotated[float, Field(ge=1, le=1e6)] | None = None
    """For how many steps a factor keeps its level, on average. Default: 4 times the longest lag, at least 12"""
    response: Annotated[float, Field(ge=1, le=1e4)] | None = None
    """A gene closes one part in so many of its gap in a step. Default: 1"""


Level = Annotated[float, Field(ge=-1e6, le=1e6)]
StartingLevels = Annotated[Either[Literal["random"], dict[Name, Level]], _first_if(str)]


class DevelopmentSection(Section):
    start: StartingLevels | None = None
    """The levels at step 0: `{ a = 1, b = -1 }`, or `"random"` for ±1, drawn for each replicate. Default: 0"""
    steps: Annotated[Count, Field(le=MAX_STEPS)] = 30
    """An organism that has not settled within so many steps is lethal."""


class PopulationChange(Section):
    size: Annotated[Count, Field(le=MAX_POPULATION)] | None = None
    mutation_rate: Annotated[float, Field(ge=0, le=1)] | None = None
    mutations: Annotated[float, Field(ge=0, le=MAX_MUTATIONS)] | None = None
    strength: NonNegative | None = None
    survivors: Annotated[float, Field(gt=0, lt=1)] | None = None
    cost_chance: Annotated[float, Field(ge=0, le=1)] | None = None
    recombination: Annotated[float, Field(ge=0, le=1)] | None = None
    migration: Annotated[float, Field(ge=0, le=1)] | None = None


class IntroduceSection(Section):
    organism: Start
    count: Annotated[Count, Field(le=MAX_INTRODUCED)] = 1


class ChangeSection(Section):
    at: Generation | None = None
    """The first generation after the change."""
    target: Targets | None = None
    """With `at`, a new target for every output."""
    environment: EnvironmentSection | None = None
    """With `at`, a new environment. It keeps the factors and, if its kind is the same, the keys it omits."""
    population: PopulationChange | None = None
    """With `at`, new values for keys of `[population]`, other than `model`, `linkage` and `demes`."""
    introduce: IntroduceSection | None = None
    """With `at`, `{ organism = { TF0 = 0.5 }, count = 1 }` replaces so many random organisms."""
    every: Generation | None = None
    """The generations between turns of a rotation, which starts from the scenario's own world."""
    targets: Annotated[list[Targets], Field(min_length=1)] | None = None
    """With `every`, the other targets."""
    environments: Annotated[list[EnvironmentSection], Field(min_length=1)] | None = None
    """With `every`, the other environments."""
    replicates: Annotated[list[Annotated[Whole, Field(ge=0)]], Field(min_length=1)] | None = None
    """The replicates that meet this change, as in `[0, 3]`. Default: all"""


Names = Annotated[list[Name], Field(min_length=1), BeforeValidator(_one_or_several)]


class QuestionSection(Section):
    """What the summary is to answer. It changes nothing that evolves."""

    measure: Names | None = None
    """A measure or `"success_rate"`, or a list. Default: the first of `measures`, else held-out R², time or loss"""
    across: Names | None = None
    """The varied key to contrast, or `"variant"`, or a list. Default: the variants, else the first varied key"""
    phases: Annotated[list[Count], Field(min_length=2)] | None = None
    """Phases to set against the first listed. Cells are contrasted in the second. Default: `[1, 2, 3]`"""


class Scenario(Section):
    title: str | None = None
    """The question, for the summary and the report."""
    description: str | None = None
    """More text for the report."""
    source: str | None = None
    """Where the numbers come from."""
    version: Annotated[str, AfterValidator(_a_version)] | None = None
    """The version that saved it. Remove one before 0.3 to have formulas checked and truth tables recognised."""
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] | None = None
    """Fixes every random draw. Default: drawn, and recorded"""
    replicates: Annotated[Count, Field(le=MAX_REPLICATES)] = 20
    """How many independent runs there are."""
    generations: Annotated[Whole, Field(ge=0, le=MAX_GENERATIONS)] | None = None
    """How long a replicate may run. Default: 5,000 for most lineages, and 1,000 for a population"""
    epsilon: Annotated[NonNegative | None, BeforeValidator(_none_in_words)] = None
    """The loss that counts as success, or `"none"`. Default: 1% of an unregulated gene's; none if measured"""
    stop_at_success: bool | None = None
    """Whether a replicate ends once it succeeds. Default: true, unless there are changes"""
    record_every: Generation = 1
    """The generations between rows of the history."""
    folds: Annotated[Whole, Field(ge=0, le=1000)] | None = None
    """Folds for the cross-validation of a measured target; 0 for none. Default: 5"""
    measures: list[Measure] | None = None
    """Further columns of the results."""
    question: QuestionSection | None = None
    constants: Literal["practical", "theorem"] = "practical"
    """Whether limits, brood and tolerance default to those of the theorems."""
    environment: EnvironmentSection
    target: Targets
    network: NetworkSection = Field(default_factory=NetworkSection)
    mutation: MutationSection = Field(default_factory=MutationSection)
    selection: SelectionSection = Field(default_factory=SelectionSection)
    population: PopulationSection | None = None
    time: TimeSection | None = None
    development: DevelopmentSection | None = None
    changes: Annotated[list[ChangeSection], BeforeValidator(_listed)] = Field(default_factory=list)
    plugins: dict[Plugin, Any] | None = None  # functions; in a saved scenario, their names
    """In a saved scenario, the names of its plug-ins."""

    @property
    def declines_epsilon(self) -> bool:
        """Whether it says epsilon = "none", which no default may replace."""
        return self.epsilon is None and "epsilon" in self.model_fields_set

    @property
    def predates_0_3(self) -> bool:
        """Whether it was saved when any comparison could stand in a formula, and no table was a truth table."""
        return self.version in ("0.1.0", "0.2.0")

    def all_targets(self) -> list[list[TargetSection]]:
        """The first target, then those of the changes in order. What a plug-in replaces is left out."""
        first = self.target
        if not TARGET_PLUGINS.isdisjoint(self.plugins or ()):
            first = [section.model_copy(update=dict.fromkeys(IDLE_TARGET_KEYS)) for section in first]
        later = (change.targets or ([change.target] if change.target else []) for change in self.changes)
        return [first, *(target for targets in later for target in targets)]

    def target_sections(self) -> list[TargetSection]:
        """Of all those targets."""
        return [section for sections in self.all_targets() for section in sections]

    def all_environments(self) -> list[EnvironmentSection]:
        """The first environment, then those of the changes in order."""
        later = (c.environments or ([c.environment] if c.environment else []) for c in self.changes)
        return [self.environment, *(environment for environments in later for environment in environments)]


SECTIONS: dict[str, type[Section]] = {
    "environment": EnvironmentSection,
    "target": TargetSection,
    "network": NetworkSection,
    "mutation": MutationSection,
    "selection": SelectionSection,
    "population": PopulationSection,
    "time": TimeSection,
    "development": DevelopmentSection,
    "changes": ChangeSection,
    "question": QuestionSection,
}
