"""No module imports itself through others, counting imports within functions and those only for type checking."""

import grimp
import networkx as nx


def test_there_is_no_import_cycle():
    found = grimp.build_graph("transnet", cache_dir=None)
    imports = nx.DiGraph((a, b) for a in found.modules for b in found.find_modules_directly_imported_by(a))
    assert imports.has_edge("transnet", "transnet.runs.result")  # one for type checking
    assert [sorted(part) for part in nx.strongly_connected_components(imports) if len(part) > 1] == []
