"""Whether what is denied for its options really fails, on the real operator, and for the reason that was given."""

import json
import random
import re
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import reads, upstream
from support.flink import image_root
from support.kube import eventually
from support.options import RELEASES, Bench, Json

pytestmark = [
    pytest.mark.oracle,
    pytest.mark.skipif(not upstream.is_at_least("1.13.0"), reason="this operator does not deploy Flink 2.2"),
]

SEED, SAMPLE, AT_ONCE = 14, 30, 4
# No type takes this, not even a list of texts.
UNREADABLE = "'unreadable"
# The Flink release, the scenario, the option with its value, and Flink's words.
OTHERS = [
    ("1.20", "plain", "high-availability.type", "k8s", "Could not instantiate class 'k8s'"),
    ("2.2", "plain", "restart-strategy.type", "fixed", "fixed is an unknown value of RestartStrategyType"),
    ("2.2", "plain", "execution.checkpointing.storage", "s3", "factory class: s3"),
    ("1.20", "standalone", "state.savepoints.dir", "/savepoints", r"The scheme .* is null"),
    ("2.2", "standalone", "execution.checkpointing.dir", "file:///", "Cannot use the root directory"),
    (
        "1.20",
        "standalone",
        "kubernetes.taskmanager.memory.limit-factor",
        "0.5",
        "equal to memory limit|limit.factor.* greater",
    ),
    ("2.2", "plain", "kubernetes.jobmanager.cpu", "1", "Overlapping key prefixes"),
]


@pytest.fixture(scope="module")
def bench() -> Iterator[Bench]:
    bench = Bench("values")
    bench.start()
    yield bench
    bench.delete()


def denials(deployments: list[Json], file: str = "flink-conf.yaml") -> dict[str, str]:
    """The rule for which the tested image's `check` denies each of them, by name."""
    with tempfile.TemporaryDirectory() as directory:
        operator = {"version": upstream.VERSION, "defaults": "none", "configFile": file}
        Path(directory, "config").write_text(json.dumps({"operators": [operator]}))
        for deployment in deployments:
            Path(directory, f"{deployment['metadata']['name']}.json").write_text(json.dumps(deployment))
        command = [
            image_root() / "flink-admission",
            "check",
            "--output=json",
            f"--config={directory}/config",
            directory,
        ]
        output = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
    return {
        Path(each["file"]).stem: each["rule"] for each in json.loads(output)["findings"] if each["severity"] == "deny"
    }


def outcome(bench: Bench, deployment: Json, reason: str) -> str:
    name = deployment["metadata"]["name"]
    bench.deploy(deployment)

    def settled() -> str:
        if re.search(reason, bench.failure(name)):
            return "fails"
        return "runs" if "job" in deployment["spec"] and bench.works(deployment) else ""

    try:
        return str(eventually(f"{name} to fail", settled))
    except AssertionError:
        return f"does not fail for that reason: {bench.failure(name)[-1500:]}"
    finally:
        bench.remove(name)


def assert_each_fails(bench: Bench, cases: dict[str, tuple[Json, str]]) -> None:
    def attempt(label: str) -> str:
        found = outcome(bench, *cases[label])
        print(f"{label}: {found}", flush=True)
        return found

    with ThreadPoolExecutor(AT_ONCE) as pool:
        assert dict(zip(cases, pool.map(attempt, cases), strict=True)) == dict.fromkeys(cases, "fails")


def complaint(key: str, flink: str) -> str:
    """Flink names the option's present key, whichever of its names is set."""
    known = [*reads.options("flink", flink).values(), *reads.operators_options().values()]
    keys = {option.names[0] for option in known if key in option.names}
    return f"Could not parse value.* for key '({'|'.join(map(re.escape, sorted(keys)))})'"


def test_a_sample_of_the_options_that_are_denied_for_their_value_fail(bench: Bench) -> None:
    rng = random.Random(SEED)
    typed = sorted(
        {key for flink in RELEASES for key, each in reads.options("flink", flink).items() if each.type != "text"}
    )
    typed += reads.options("operator", "1.15")
    tried = {
        f"option-{number}": (key, rng.choice(list(RELEASES)), rng.choice(list(reads.SCENARIOS)))
        for number, key in enumerate(typed)
    }
    deployments = {
        name: bench.scenario(name, flink, scenario, {key: UNREADABLE}) for name, (key, flink, scenario) in tried.items()
    }
    denied = sorted(name for name, rule in denials(list(deployments.values())).items() if rule == "config/value")
    print(f"{len(denied)} of {len(typed)} options are denied")
    cases = {
        " ".join(tried[name]): (deployments[name], complaint(*tried[name][:2])) for name in rng.sample(denied, SAMPLE)
    }
    assert_each_fails(bench, cases)


def test_the_names_ranges_directories_and_keys_that_are_denied_fail(bench: Bench) -> None:
    cases = {
        f"{key} {flink} {scenario}": (bench.scenario(f"other-{number}", flink, scenario, {key: value}), reason)
        for number, (flink, scenario, key, value, reason) in enumerate(OTHERS)
    }
    assert len(denials([deployment for deployment, _ in cases.values()])) == len(cases)
    assert_each_fails(bench, cases)


@pytest.mark.skipif(upstream.is_at_least("1.16.0"), reason="FLINK-40055 is fixed")
def test_flink_1_fails_under_an_operator_that_reads_config_yaml() -> None:
    bench = Bench("yaml")
    try:
        data = bench.operator.chart["ConfigMap"]["data"]
        data["config.yaml"] = json.dumps(bench.operator.options())
        del data["flink-conf.yaml"]
        volumes = bench.operator.template["spec"]["volumes"]
        volumes[:] = json.loads(json.dumps(volumes).replace("flink-conf.yaml", "config.yaml"))
        bench.start()
        deployment = bench.scenario("plain", "1.20", "plain", {})
        assert denials([deployment], "config.yaml") == {"plain": "operator/config-yaml"}
        assert_each_fails(bench, {"Flink 1.20": (deployment, r"URISyntaxException.*\['local:")})
    finally:
        bench.delete()
