import numpy as np
import pytest
import reference

import transnet
from transnet.scenario.source import overridden

A, B, C = ({"weights": {name: 1.0, "TF5": -0.5}} for name in ("TF0", "TF1", "TF2"))
BASE = {"seed": 1, "replicates": 4, "generations": 200, "environment": {"factors": 8}, "target": A}


def test_each_generation_is_scored_in_the_world_then_in_force():
    modules = {"modules": 2, "smoothness": 0.5}
    changes = [{"every": 40, "targets": [B, C]}, {"at": 100, "environment": modules}]
    result = transnet.run({**BASE, "changes": changes})
    history = result.history_of([1])
    assert len(history) == 201
    for row, graph in zip(history.itertuples(), result.networks(1, history.generation), strict=True):
        target = (A, B, C)[row.generation // 40 % 3]
        world = {"target.weights": target["weights"]}
        if row.generation >= 100:
            world["environment"] = {"kind": "modules", "factors": 8, **modules}
        assert reference.World(overridden(result.scenario, world)).loss(graph) == pytest.approx(row.loss)
        assert result.target(1, row.generation) == {"output": target["weights"]}


@pytest.mark.parametrize("record_every", [1, 37])
def test_recovery_times_are_read_from_the_full_history_however_it_is_thinned(record_every):
    scenario = {**BASE, "changes": [{"at": 60, "target": B}, {"at": 150, "target": C}, {"at": 151, "target": A}]}
    full, thinned = transnet.run(scenario), transnet.run({**scenario, "record_every": record_every})
    assert len(thinned.changes) == 12
    for row in thinned.changes.itertuples():
        end = {60: 150, 150: 151, 151: 201}[row.at]
        losses = full.history_of([row.replicate]).loss[row.at : end].to_numpy()
        good = np.flatnonzero(losses <= full.scenario["epsilon"])
        assert row.loss == losses[0]
        assert row.recovery_time == good[0] + 1 if len(good) else np.isnan(row.recovery_time)
    assert 0 < thinned.changes.recovery_time.count() < 12


def test_a_function_observes_chosen_generations_and_stops_a_replicate():
    seen = {}

    def look(snapshot):
        seen[snapshot.replicate, snapshot.generation] = snapshot.network
        return snapshot.replicate == 2 and snapshot.generation == 4

    scenario = {**BASE, "epsilon": 0.0, "generations": 8}
    result = transnet.run(scenario, workers=2, observers=[transnet.Observer(look, every=4)])
    assert set(seen) == {(i, g) for i in range(4) for g in (0, 4, 8)} - {(2, 8)}
    assert result.replicates.outcome.tolist() == ["budget", "budget", "stopped", "budget"]
    unwatched = transnet.run(scenario)
    for key, graph in seen.items():
        assert set(graph.edges(data="weight")) == set(unwatched.network(*key).edges(data="weight"))


def test_a_simpy_process_sees_the_clock_and_stops_the_run():
    times = []

    def process(env, watch):
        while env.now < 6:
            yield env.timeout(3)
            times.append((env.now, {snapshot.generation for snapshot in watch.snapshots()}))
        watch.stop()

    result = transnet.run({**BASE, "epsilon": 0.0}, observers=[process])
    assert times == [(3, {3}), (6, {6})]
    assert result.replicates.generations.tolist() == [6] * 4


def test_a_kept_snapshot_does_not_show_a_later_network():
    kept = []
    transnet.run(BASE, observers=[kept.append])
    with pytest.raises(transnet.TransnetError, match="moved on"):
        _ = kept[0].network


def test_observers_carry_on_in_a_resumed_run(tmp_path):
    seen = []
    observer = transnet.Observer(lambda snapshot: seen.append(snapshot.generation), every=3)
    transnet.run({**BASE, "replicates": 1, "epsilon": 0.0, "generations": 6}, out=tmp_path, observers=[observer])
    transnet.resume(tmp_path, {"generations": 13}, observers=[observer])
    assert seen == [0, 3, 6, 9, 12]


def test_only_true_stops_a_replicate(tmp_path):
    with open(tmp_path / "losses", "w") as log:
        logged = transnet.run(BASE, observers=[lambda now: log.write(f"{now.loss}\n")])
    assert logged.replicates.equals(transnet.run(BASE).replicates)
    assert set(transnet.run(BASE, observers=[lambda now: np.True_]).replicates.outcome) == {"stopped"}


@pytest.mark.parametrize("at", [2, [2], np.array([2]), iter([2])])
def test_an_observer_takes_its_generations_in_any_form(at):
    result = transnet.run({**BASE, "epsilon": "none"}, observers=transnet.Observer(lambda now: True, at=at))
    assert set(result.replicates.generations) == {2}


@pytest.mark.parametrize(
    "observers", [3, "print", transnet.Observer(5), transnet.Observer(print, "5"), transnet.Observer(print, at=[0.5])]
)
def test_a_bad_observer_is_refused(observers):
    with pytest.raises(transnet.TransnetError, match=r"[Oo]bserver"):
        transnet.run(BASE, observers=observers)
