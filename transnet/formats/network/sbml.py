"""SBML in which each gene relaxes to the level that its gate gives: dx/dt = (gate(input) - x) / response time."""

import re
from typing import Any
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

import networkx as nx

from transnet.errors import TransnetError
from transnet.formats.gates import GATE_FORMS, ZERO
from transnet.formats.network.edges import NETWORK_NUMBERS, add_edge

_NAMESPACE = "urn:transnet:network"


def sbml_text(graph: nx.DiGraph) -> str:
    """Return an SBML Level 3 model. Factors are boundary species, at level 1 until the user sets them."""
    try:
        import libsbml
    except ImportError:
        raise TransnetError(
            "Writing SBML needs python-libsbml. Install transnet's extra 'sbml': pip install python-libsbml"
        ) from None
    for regulator, gene, weight in graph.edges(data="weight"):
        if weight is None:
            raise TransnetError(
                f"SBML needs a weight on every edge, and {regulator} -> {gene} has none. Give it one, or write GraphML."
            )

    for gene, data in graph.nodes(data=True):
        gate = data.get("gate", "linear")
        if gate not in GATE_FORMS:
            raise TransnetError(
                f"SBML needs a rate law, and the gate {gate!r} of {gene} is none of {', '.join(GATE_FORMS)}."
            )
        if GATE_FORMS[gate].joins != "plus" and data.get("basal"):
            raise TransnetError(f"{gene} has a basal level, which a {gate} gene cannot have.")

    document = libsbml.SBMLDocument(3, 2)
    units = dict.fromkeys(("SubstanceUnits", "ExtentUnits", "TimeUnits", "VolumeUnits"), "dimensionless")
    model = _set(document.createModel(), Id="network", **units)
    _set(model.createCompartment(), Id="cell", Size=1.0, SpatialDimensions=3, Constant=True)
    _annotate(model, "network")
    taken = {"network", "cell", "time"}
    # Names that are valid ids keep them, so that a simulator's user can write model["lacZ"].
    in_turn = sorted(graph, key=lambda node: not libsbml.SyntaxChecker.isValidSBMLSId(node))
    ids = {node: _new_id(node, taken) for node in in_turn}
    values: dict[str, float] = {}

    def parameter(name: str, value: float, tag: str, **attributes: str) -> str:
        name = _new_id(name, taken)
        element = _set(model.createParameter(), Id=name, Value=0.0, Units="dimensionless", Constant=True)
        _annotate(element, tag, **attributes)
        values[name] = value
        return name

    shared = {key: parameter(key, graph.graph[key], key) for key in NETWORK_NUMBERS if key in graph.graph}
    response = shared.get("response")
    for gene, data in graph.nodes(data=True):
        described = {key: str(data[key]) for key in ("role", "gate", "start_level") if data.get(key)}
        is_input = not graph.in_degree(gene) and data.get("role") not in ("intermediate", "output")
        is_input &= not data.keys() & {"gate", "basal"}
        species = _set(
            model.createSpecies(),
            Id=ids[gene],
            Name=gene.replace("&", "&amp;"),  # libsbml leaves alone whatever looks like an entity.
            Compartment="cell",
            InitialConcentration=data.get("start_level", float(is_input)),
            HasOnlySubstanceUnits=False,
            BoundaryCondition=is_input,
            Constant=False,
        )
        if described:
            _annotate(species, "gene", **described)
        own, gate, terms = ids[gene], data.get("gate", "linear"), []
        for regulator, _, weight in graph.in_edges(gene, data="weight"):
            name = parameter(f"w_{ids[regulator]}_{own}", weight, "edge", regulator=ids[regulator], target=own)
            terms.append(_apply("times", _symbol(name), _symbol(ids[regulator])))
        if "basal" in data and gate != "product":
            terms.append(_symbol(parameter(f"b_{own}", data["basal"], "basal", gene=own)))
        if GATE_FORMS[gate].is_logic:
            read = (ids[name] for name, _, weight in graph.in_edges(gene, data="weight") if weight)
            terms = [_apply("gt", _symbol(name), ZERO) for name in read] or ["<false/>"]
        if terms or gate == "threshold":
            reaction = _add_reaction(model, _new_id(f"synthesis_{own}", taken), _level(gate, terms), response)
            _set(reaction.createProduct(), Species=own, Stoichiometry=1.0, Constant=True)
            for regulator in graph.pred[gene]:
                if regulator != gene:
                    _set(reaction.createModifier(), Species=ids[regulator])
        if not is_input:
            reaction = _add_reaction(model, _new_id(f"decay_{own}", taken), _symbol(own), response)
            _set(reaction.createReactant(), Species=own, Stoichiometry=1.0, Constant=True)

    # libsbml prints 15 digits, and a float needs up to 17.
    return re.sub(
        r'(<parameter id="(\w+)" value=)"0"',
        lambda found: f'{found[1]}"{values[found[2]]!r}"',
        libsbml.writeSBMLToString(document),
    )


def parse_sbml(content: bytes, where: str) -> nx.DiGraph:
    """Return the network in a model that `sbml_text` wrote."""
    root = ElementTree.fromstring(content)
    if root.find(".//{*}qualitativeSpecies") is not None:
        raise TransnetError(f"{where} is a logical model in SBML-qual, which is not read here. Export it as .bnet.")
    if root.find(f".//{{{_NAMESPACE}}}network") is None:
        raise TransnetError(
            f"{where} is SBML that transnet did not write, and its reactions do not say which gene regulates "
            "which. Export its network as GraphML, SIF or a table of edges."
        )
    graph, names = nx.DiGraph(), {}
    for species in root.iterfind(".//{*}species"):
        name = names[species.attrib["id"]] = species.get("name", species.attrib["id"])
        gene = species.find(f".//{{{_NAMESPACE}}}gene")
        graph.add_nodes_from([(name, {} if gene is None else gene.attrib)])
    for parameter in root.iterfind(".//{*}parameter"):
        if (edge := parameter.find(f".//{{{_NAMESPACE}}}edge")) is not None:
            ends = names[edge.attrib["regulator"]], names[edge.attrib["target"]]
            add_edge(graph, *ends, {"weight": parameter.attrib["value"]}, where)
        elif (basal := parameter.find(f".//{{{_NAMESPACE}}}basal")) is not None:
            graph.nodes[names[basal.attrib["gene"]]]["basal"] = parameter.attrib["value"]
        for key in NETWORK_NUMBERS:
            if parameter.find(f".//{{{_NAMESPACE}}}{key}") is not None:
                graph.graph[key] = parameter.attrib["value"]
    return graph


def _set(element: Any, **values: Any) -> Any:
    for name, value in values.items():
        if status := getattr(element, f"set{name}")(value):  # libsbml returns its errors.
            raise RuntimeError(f"libsbml refused {name} = {value!r} with status {status}")
    return element


def _annotate(element: Any, tag: str, **attributes: str) -> None:
    pairs = "".join(f" {key}={quoteattr(value)}" for key, value in attributes.items())
    _set(element, Annotation=f'<transnet:{tag} xmlns:transnet="{_NAMESPACE}"{pairs}/>')


def _new_id(name: str, taken: set[str]) -> str:
    base = re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)
    candidate, number = base, 1
    while candidate in taken:
        number += 1
        candidate = f"{base}_{number}"
    taken.add(candidate)
    return candidate


# MathML, since the formula parser takes genes named pi or inf for constants.
def _symbol(name: str) -> str:
    return f"<ci>{name}</ci>"


def _apply(operator: str, *operands: str) -> str:
    return f"<apply><{operator}/>{''.join(operands)}</apply>"


def _level(gate: str, terms: list[str]) -> str:
    """The level to which a gene relaxes."""
    form = GATE_FORMS[gate]
    return form.rate_law.format(_apply(form.joins, *terms) if len(terms) > 1 else "".join(terms) or ZERO)


def _add_reaction(model: Any, name: str, level: str, response: str | None) -> Any:
    """Add a reaction whose rate is a level for each response time."""
    import libsbml

    # Levels are deviations from a mean, so either rate can be negative.
    reaction = _set(model.createReaction(), Id=name, Reversible=True)
    rate = _apply("times", _symbol("cell"), _apply("divide", level, _symbol(response)) if response else level)
    namespaces = libsbml.SBMLNamespaces(3, 2)
    math = f'<math xmlns="http://www.w3.org/1998/Math/MathML" xmlns:sbml="{namespaces.getURI()}">{rate}</math>'
    _set(reaction.createKineticLaw(), Math=libsbml.readMathMLFromStringWithNamespaces(math, namespaces.getNamespaces()))
    return reaction
