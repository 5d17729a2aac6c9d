"""Whether the real operator needs each permission that the webhook asks of its ServiceAccount.

Each trial lacks one grant that `rbac --operator` prints. It must fail if `check` denies that, and work if not.
These tests need only a control plane: `oracle.stand_in` plays the kubelet and Flink.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from oracle import plan, report
from oracle.api import Api
from oracle.audit import AuditLog
from oracle.clock import Clock
from oracle.grants import grants
from oracle.scenarios import LEADER_ELECTION, SCENARIOS
from oracle.stand_in import StandIn
from oracle.sweep import Lab, sweep
from support.flink import image_root

pytestmark = [pytest.mark.oracle, pytest.mark.control_plane]

# A scenario mostly waits, so a few at a time keep two processors busy.
AT_A_TIME = 3


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    directory = tmp_path_factory.mktemp("operators")
    print(f"\nThe operators' logs are in {directory}.")
    api = Api()
    with (directory / "controllers.log").open("w") as log:
        stand_in = StandIn(api, os.environ["KUBECONFIG"], log)
        yield Lab(api, AuditLog(), Clock(api), stand_in, directory)
        stand_in.stop()


@pytest.fixture(scope="module")
def trials_of(request, lab):
    """Starts the selected scenarios in the background, and gives a function that waits for the trials of one."""
    image_root()
    busy, waiting, started = ThreadPoolExecutor(AT_A_TIME), ThreadPoolExecutor(len(SCENARIOS)), {}

    def start(scenario):
        if scenario not in started:
            pool = busy if scenario.stops_on_informer_error else waiting
            started[scenario] = pool.submit(lambda: sweep(lab, scenario, plan.swept(scenario)))
        return started[scenario]

    for item in request.session.items:
        if item.module is request.module and hasattr(item, "callspec"):
            start(item.callspec.params["scenario"])
    yield lambda scenario: start(scenario).result()
    for pool in (busy, waiting):
        pool.shutdown(cancel_futures=True)
    finished = [future for future in started.values() if not future.cancelled() and not future.exception()]
    print(report.totals([trial for future in finished for trial in future.result()]))


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_the_operator_fails_without_a_grant_exactly_when_that_is_denied(trials_of, scenario):
    trials = trials_of(scenario)
    print(report.table(trials))
    assert [report.row(trial) for trial in trials if report.disagreement(trial)] == []


def test_the_roles_for_a_whole_namespace_hold_just_the_grants_that_were_taken_away_and_missed(trials_of):
    trials = [trial for scenario in SCENARIOS for trial in trials_of(scenario) if trial.lacking]

    def unnamed(found):
        return {str(replace(grant, name="")) for grant in found}

    printed = unnamed(grants(plan.printed_rbac(LEADER_ELECTION)))
    taken = unnamed(trial.lacking for trial in trials)
    missed = unnamed(trial.lacking for trial in trials if report.was_missed(trial))
    faults = {
        "printed, but never taken away": printed - taken,
        "taken away, but never asked for": taken - missed,
        # `rbac` may leave out a grant across the cluster, which no Role in a namespace can give.
        "needed, but not printed": {grant for grant in missed - printed if "across the cluster" not in grant},
    }
    assert {fault: sorted(found) for fault, found in faults.items() if found} == {}
