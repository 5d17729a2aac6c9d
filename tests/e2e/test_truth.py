"""Deploys tests/cases on the real operator with no webhook, and compares what happens with our verdict."""

import json
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import cases, fate, upstream
from support.flink import QUICK_START, image_root
from support.kube import Failed, Namespace, kubectl
from support.operator import PROMPT, Operator

pytestmark = [
    pytest.mark.truth,
    pytest.mark.skipif(not upstream.is_at_least("1.13.0"), reason="this operator does not deploy Flink 2.2"),
]

AT_ONCE = 3
CASES = [case for case in cases.every() if case.can_be_deployed]


@dataclass(frozen=True)
class Trial:
    case: cases.Case
    findings: list[tuple[str, str]]
    """The severity and the rule of each."""
    fate: fate.Fate

    @property
    def is_denied(self):
        return any(severity == "deny" for severity, _ in self.findings)

    @property
    def is_explained(self):
        """Whether it failed as its case says, and the rule for that cause has a finding."""
        sign, rule = self.case.keys.get("sign"), self.case.keys.get("rule")
        return bool(sign and re.search(sign, self.fate.failure)) and any(rule == own for _, own in self.findings)


def start_operator():
    operator = Operator(Namespace.create("truth-operator", level="privileged"))
    operator.configure({
        **PROMPT,
        "kubernetes.operator.watched.namespaces": "JOSDK_ALL_NAMESPACES",
        "env.java.opts.all": f"{QUICK_START} -Xverify:none",
    })  # fmt: skip
    account = "--serviceaccount=truth-operator:flink-operator"
    kubectl("create", "clusterrolebinding", "truth", "--clusterrole=cluster-admin", account)
    operator.start()
    operator.await_ready()
    return operator


def verdict(deployment):
    """What the tested image's `check --live` finds, before the deployment is created."""
    with tempfile.TemporaryDirectory() as directory:
        operator = {"namespace": "truth-operator", "version": upstream.VERSION, "defaults": "none"}
        (config := Path(directory, "config.json")).write_text(json.dumps({"operators": [operator]}))
        command = [image_root() / "flink-admission", "check", "-", "--live", "--output=json", "--config", config]
        done = subprocess.run(command, input=json.dumps(deployment), capture_output=True, text=True, check=False)
    assert done.returncode < 2, done.stderr
    return [(finding["severity"], finding["rule"]) for finding in json.loads(done.stdout)["findings"]]


def attempt(case, operator):
    namespace = Namespace.create(case.name, level=case.keys.get("level", "privileged"))
    resources = "--resource=pods,configmaps,deployments.apps,deployments.apps/finalizers"
    namespace.kubectl("create", "serviceaccount", "flink")
    namespace.kubectl("create", "role", "flink", "--verb=*", resources)
    namespace.kubectl("create", "rolebinding", "flink", "--role=flink", f"--serviceaccount={namespace.name}:flink")
    for item in case.keys.get("cluster", []):
        namespace.apply(item)
    deployment = case.deployment(namespace.name)
    name, findings = deployment["metadata"]["name"], verdict(deployment)
    try:
        if refusal := namespace.refusal(deployment, dry_run="none"):
            return Trial(case, findings, fate.Fate(refusal))
        return Trial(case, findings, fate.watch(namespace, name, case.keys.get("sign", ""), operator))
    finally:
        # The operator would otherwise wait for a job that is not there, or deploy it again.
        with suppress(Failed):
            namespace.kubectl("delete", "flinkdeployment", name, "--wait=false")
            namespace.kubectl("patch", "flinkdeployment", name, "--type=merge", '-p={"metadata":{"finalizers":null}}')
        namespace.delete()


@pytest.fixture(scope="module")
def trials(request):
    """The selected cases, which are deployed a few at a time while the tests wait for them in turn."""
    selected = [item.callspec.params["case"] for item in request.session.items if hasattr(item, "callspec")]
    operator = start_operator()
    image_root()
    with ThreadPoolExecutor(AT_ONCE) as pool:
        pending = {case.name: pool.submit(attempt, case, operator) for case in selected}
        yield pending
    print_score([trial.result() for trial in pending.values() if not trial.exception()])


def print_score(trials):
    failing = [trial for trial in trials if trial.fate.failure]
    running = [trial for trial in trials if not trial.fate.failure]
    print(
        f"\nOf {len(failing)} cases that fail, we name the true cause of {sum(each.is_explained for each in failing)}"
        f" and deny {sum(each.is_denied for each in failing)}. The operator's validator refuses"
        f" {sum(each.fate.by_validator for each in failing)}."
        f"\nOf {len(running)} cases that run, we deny {sum(each.is_denied for each in running)}."
    )


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_verdict_is_what_happens(trials, case):
    trial = trials[case.name].result()
    if trial.fate.failure:
        assert trial.is_explained, f"found {trial.findings}, and it failed with:\n{trial.fate.failure[:3000]}"
    else:
        assert not trial.is_denied, f"it runs, and we found {trial.findings}"
        assert "sign" not in case.keys, "it runs, though its case says how it fails"
