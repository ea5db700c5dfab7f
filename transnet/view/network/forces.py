"""Large networks, spread by forces: edges pull, genes repel, and separate parts are packed in rows."""

import networkx as nx
import numpy as np

from transnet.view.network.geometry import MOST_BOXES, Layout, box_width, least_width

STEPS = 120
REPELLERS = 200  # Each step repels from a sample this large, so time grows with the genes, not their square.
PIVOTS = 30


def force_layout(graph: nx.DiGraph) -> Layout:
    """Return places for the genes of any network."""
    rng = np.random.default_rng(0)
    rank = {node: index for index, node in enumerate(graph)}
    parts = [sorted(part, key=rank.__getitem__) for part in nx.weakly_connected_components(graph)]
    parts.sort(key=len, reverse=True)
    if len(graph) <= MOST_BOXES:
        across, down = max(least_width(graph), *map(box_width, graph)) + 26, 44.0
    else:
        across = down = float(np.clip(350 / np.sqrt(len(graph)), 8, 18))
    shapes = [_spread(graph, part, rng) for part in parts]
    shapes = [shape.real * across + 1j * shape.imag * down for shape in shapes]

    sizes = [(np.ptp(shape.real) + 1.5 * across, np.ptp(shape.imag) + 1.5 * down) for shape in shapes]
    row_width = max(max(width for width, _ in sizes), 0.95 * np.sqrt(sum(w * h for w, h in sizes)))
    places = Layout()
    x = top = row_height = 0.0
    for index in sorted(range(len(parts)), key=lambda index: -sizes[index][1]):
        shape, (width, height) = shapes[index], sizes[index]
        if x + width > row_width:
            x, top, row_height = 0.0, top - row_height, 0.0
        shape = np.round(shape + complex(x - shape.real.min(), top - shape.imag.max()), 2)
        places.update(zip(parts[index], ((z.real, z.imag) for z in shape.tolist()), strict=True))
        x, row_height = x + width, max(row_height, height)
    return places


def _spread(graph: nx.DiGraph, nodes: list, rng: np.random.Generator) -> np.ndarray:
    """Place one connected part in the complex plane, with genes about a unit or more apart."""
    from scipy.sparse import coo_array

    count = len(nodes)
    if count <= 2:
        return 1.5 * np.arange(count, dtype=complex)
    index = {node: position for position, node in enumerate(nodes)}
    tails, heads = np.array([(index[u], index[v]) for u, v in graph.edges(nodes) if u != v]).T
    links = coo_array((np.ones(len(tails)), (tails, heads)), shape=(count, count)).tocsr()
    links = links + links.T
    degree = links.sum(axis=1)

    z = _by_distances(links, rng)
    z = z / np.abs(z).std().clip(0.3) + 0.1 * (rng.normal(size=count) + 1j * rng.normal(size=count))
    z *= np.sqrt(count) / np.abs(z).max()
    # Hubs repel more, as in ForceAtlas2 (Jacomy et al. 2014), which opens up the core.
    mass = degree + 1
    for heat in np.geomspace(np.sqrt(count) / 3, 0.05, STEPS):
        others = rng.permutation(count)[:REPELLERS]
        single = z.astype(np.complex64)
        apart = single[:, None] - single[others]
        push = (apart / (apart.real**2 + apart.imag**2 + 0.05)) @ mass[others].astype(np.complex64)
        force = 0.1 * mass * push * count / len(others) + (links @ z - degree * z) - 0.12 * mass * z
        force /= 1.5 * mass
        z += force / np.maximum(1, np.abs(force) / heat)

    z -= z.mean()
    z *= np.exp(-0.5j * np.angle((z**2).sum()))  # Lay the long axis across the page.
    return _separated(z * 0.72 * np.sqrt(count) / np.sqrt(np.mean(np.abs(z) ** 2)))


def _by_distances(links: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Start untangled, from path lengths to a few pivots (Brandes and Pich 2006)."""
    from scipy.sparse.csgraph import shortest_path

    squares = shortest_path(links, unweighted=True, indices=rng.permutation(links.shape[0])[:PIVOTS]) ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    axes = np.linalg.svd(squares, full_matrices=False)[2]
    return (axes[0] + 1j * axes[1]) * np.sqrt(links.shape[0])


def _separated(z: np.ndarray) -> np.ndarray:
    """Push apart genes that lie within a unit of one another."""
    from scipy.spatial import KDTree

    for _ in range(150):
        first, second = KDTree(np.column_stack([z.real, z.imag])).query_pairs(0.97, output_type="ndarray").T
        if not len(first):
            break
        apart = z[first] - z[second]
        push = 0.5 * (1.05 - np.abs(apart)) * np.exp(1j * np.angle(apart))
        np.add.at(z, first, push)
        np.add.at(z, second, -push)
    return z
