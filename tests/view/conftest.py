import pytest

import transnet
from transnet.scenario.source import read_settings

HOSTILE = ["</script>", "a$b_c$", "=1+1", "σ70", "1-Mar", "[red]", "_x", '"><img src=x onerror=alert(1)>', "{0}<!--"]


@pytest.fixture(scope="session")
def hostile_scenario():
    return {
        "title": "</title><script>alert(1)</script> $a_b$ {title}",
        "description": "<b>bold?</b> &amp;",
        "source": "<i>",
        "seed": 1,
        "replicates": 3,
        "epsilon": 0.01,
        "environment": {"factors": HOSTILE},
        "target": {"gene": "@<u>$^$", "weights": dict.fromkeys(HOSTILE, 1.0)},
        "network": {"max_fan_in": len(HOSTILE)},
        "selection": {"samples": "exact"},
    }


@pytest.fixture(scope="session")
def hostile(hostile_scenario, tmp_path_factory):
    """A result in which every awkward name is a regulator, and its folder."""
    folder = tmp_path_factory.mktemp("hostile")
    return transnet.run(hostile_scenario, out=folder), folder


@pytest.fixture(scope="session")
def lac(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lac")
    return transnet.run("lac-operon", out=folder), folder


@pytest.fixture(scope="session")
def compared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared")
    scenario = {
        "seed": 1,
        "replicates": 3,
        "generations": 60,
        "environment": {"factors": 8},
        "target": {"weights": {"TF1": 1.0, "TF2": -0.8, "TF3": 0.6}},
        "variants": {"<b>$^$": {"selection.samples": "exact"}, "=2": {"selection.samples": 5000}},
    }
    return transnet.compare(scenario, {"network.max_fan_in": [1, 3]}, out=folder), folder


@pytest.fixture(scope="session")
def switched(tmp_path_factory):
    """Populations whose target changes at generation 500."""
    folder = tmp_path_factory.mktemp("switched")
    return transnet.run(read_settings("diet-switch") | {"replicates": 3, "generations": 1200}, out=folder), folder


@pytest.fixture(scope="session")
def waists(tmp_path_factory):
    """Two founders of six intermediates in two layers. In the second, one gene of each layer carries everything."""
    factors, layers = ["a", "b", "c"], [["p", "q", "r"], ["s", "t", "u"]]

    def founder(live, size):
        wiring = zip([factors, *layers], [*layers, ["output"]], strict=True)
        start = {
            gene: {regulator: size if {gene, regulator} <= {*live, *factors, "output"} else 0.01 for regulator in above}
            for above, genes in wiring
            for gene in genes
        }
        return {"network.start": start}

    scenario = {
        "seed": 1,
        "replicates": 1,
        "generations": 0,
        "epsilon": 1e-9,
        "measures": ["narrowest_layer"],
        "environment": {"factors": factors},
        "target": {"weights": dict.fromkeys(factors, 1.0)},
        "network": {"max_weight": 10},
        "variants": {"wide": founder("pqrstu", 0.5), "narrow": founder("ps", 1.0), "strong": founder("pqrstu", 9.0)},
    }
    folder = tmp_path_factory.mktemp("waists")
    return transnet.compare(scenario, out=folder), folder
