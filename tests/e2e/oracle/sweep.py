"""Runs the trials of a scenario side by side. They share one operator, unless what one lacks would harm the others."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .api import Api
from .audit import AuditLog
from .clock import Clock
from .grants import JOBS
from .process import OperatorProcess
from .trial import Trial

NUMBERS = itertools.count(1)


@dataclass(frozen=True)
class Lab:
    api: Api
    audit: AuditLog
    clock: Clock
    # Real Flink or its stand-in: it has `options` for the operator, the `address` of a Service, and a `step_timeout`
    # that only keeps a broken trial from hanging.
    flink: object
    directory: Path


def needs_own_operator(scenario, grant):
    return grant.namespace != JOBS or (grant.is_for_informer and scenario.stops_on_informer_error)


def sweep(lab, scenario, grants):
    """Returns the control, and then a trial for each grant."""

    def new_operator():
        home = f"operator-{next(NUMBERS)}"
        return OperatorProcess(lab.api, home, lab.directory / f"{scenario.name}-{home}")

    def new_trial(operator, lacking=None, control=None):
        return Trial(lab, scenario, operator, f"trial-{next(NUMBERS)}", lacking, control)

    control = new_trial(new_operator())
    trials = [control]
    for grant in grants:
        operator = new_operator() if needs_own_operator(scenario, grant) else control.operator
        trials.append(new_trial(operator, grant, control))

    def run(operator):
        run_operator(lab, operator, scenario.options, [trial for trial in trials if trial.operator is operator])

    in_parallel(run, dict.fromkeys(trial.operator for trial in trials))
    return trials


def run_operator(lab, operator, options, trials):
    for trial in trials:
        trial.prepare()
    finished = threading.Event()
    try:
        operator.start(options | lab.flink.options)
        threading.Thread(target=publish_services, args=(lab, operator, finished), daemon=True).start()
        in_parallel(Trial.run, trials)
    finally:
        finished.set()
        operator.stop()


def publish_services(lab, operator, finished):
    """Does for the operator what cluster DNS does for a pod."""
    published = {}
    while not finished.wait(0.2):
        addresses = {
            f"{service['metadata']['name']}.{namespace}": lab.flink.address(service)
            for namespace in operator.watched
            for service in lab.api.items("Service", namespace)
            if service["spec"]["clusterIP"] != "None"
        }
        if addresses != published:
            operator.resolve(addresses)
            published = addresses


def in_parallel(function, items):
    with ThreadPoolExecutor(len(items)) as pool:
        list(pool.map(function, items))
