"""What the tested binary says: the grants that a scenario needs, and its verdict without each of them."""

import json
import re
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from enum import StrEnum
from functools import cache
from pathlib import Path

import yaml

from support import upstream
from support.flink import image_root
from support.kube import manifest

from .grants import ACCOUNT, HOME, JOBS, grants, without
from .process import write_configuration


class Verdict(StrEnum):
    DENIED = "denied"
    WARNED = "warned"
    ADMITTED = "admitted"


@contextmanager
def configured_binary(options):
    """Gives a function that runs the binary for an operator with `options`. A list stands for a file of manifests."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        write_configuration(directory, [JOBS], options)
        operator = {"namespace": HOME, "serviceAccount": ACCOUNT, "version": upstream.VERSION, "configDir": name}
        config = {"ownerReferenceEnforcement": True, "operators": [operator]}
        (directory / "webhook.yaml").write_text(json.dumps(config))

        def run(*arguments):
            command = [image_root() / "flink-admission"]
            for index, argument in enumerate(arguments):
                if isinstance(argument, list):
                    command.append(directory / f"{index}.yaml")
                    command[-1].write_text("\n---\n".join(map(json.dumps, argument)))
                else:
                    command.append(argument)
            command += ["--config", directory / "webhook.yaml", "--namespace", JOBS]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            # `check` exits with 1 when it denies something.
            assert done.returncode in (0, 1), done.stderr
            return done.stdout

        yield run


def printed_rbac(options, resource=None):
    """What `rbac --operator` prints for a resource, or with none for every job of a namespace."""
    with configured_binary(options) as run:
        printed = run("rbac", "--operator", [resource]) if resource else run("rbac", "--operator")
    return [item for item in yaml.load_all(printed, upstream.LOADER) if item]


@cache
def roles(scenario):
    resources = [*scenario.given, scenario.subject]
    return [item for resource in resources for item in printed_rbac(scenario.options, resource)]


@cache
def verdict(scenario, lacking):
    account = manifest("v1", "ServiceAccount", ACCOUNT)
    account["metadata"]["namespace"] = HOME
    namespaces = [manifest("v1", "Namespace", name) for name in (JOBS, HOME)]
    state = [*namespaces, account, *without(roles(scenario), lacking)]
    with configured_binary(scenario.options) as run:
        report = run("check", "--output=json", "--cluster-state", state, [*scenario.given, scenario.subject])
    subject = (scenario.subject["kind"], scenario.subject["metadata"]["name"])
    severities = {
        finding["severity"]
        for finding in json.loads(report)["findings"]
        if finding["rule"].startswith("rbac/") and (finding["kind"], finding["name"]) == subject
    }
    if "deny" in severities:
        return Verdict.DENIED
    return Verdict.WARNED if severities else Verdict.ADMITTED


@cache
def subject_grants(scenario):
    return grants(printed_rbac(scenario.options, scenario.subject))


def swept(scenario):
    """The grants to take away: those that its base scenario lacks or judges otherwise, and those that it repeats."""

    def is_new(grant):
        base = scenario.base
        if not base:
            return not scenario.only_repeats
        # The children of a blue-green deployment are ordinary FlinkDeployments, but for their names.
        like = grant if grant in subject_grants(base) else replace(grant, name=re.sub("-blue|-green", "", grant.name))
        return like not in subject_grants(base) or verdict(base, like) != verdict(scenario, grant)

    return sorted(grant for grant in subject_grants(scenario) if scenario.repeats(grant) or is_new(grant))
