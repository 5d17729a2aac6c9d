"""The roll-out of docs/install.md, with the very commands of that page."""

import os
import re

from support.flink import flink_deployment, grant_plenty, image_root
from support.kube import REPOSITORY, Namespace, eventually, run
from support.webhook import UNSERVED, Release

DENIAL = "[rbac/service-account]"


def test_the_roll_out_enforces_for_one_team_and_then_for_all(operator_namespace, tmp_path):
    page = (REPOSITORY / "docs/install.md").read_text()
    section = page.split("\n## A safe roll-out\n")[1].split("\n## ")[0].replace("REGISTRY/", "")
    values, install, look, enforce_for_a, enforce_for_all = re.findall(r"```\w+\n(.*?)```", section, re.S)
    (tmp_path / "roll-out.yaml").write_text(values.replace("interval: 1m", "interval: 2s"))
    (tmp_path / "deploy").symlink_to(REPOSITORY / "deploy")
    environment = os.environ | {"PATH": f"{image_root()}:{os.environ['PATH']}"}

    def shell(script):
        return run("env", "--chdir", tmp_path, "sh", "-ec", script, env=environment)

    def refusal(team, name):
        return team.refusal(flink_deployment(name) | {"spec": without_account}, dry_run="none")

    # Neither team has the ServiceAccount that its job names.
    teams = a, b = [Namespace.create(name, level="privileged", labels=UNSERVED) for name in ("team-a", "team-b")]
    stored = [team.apply(flink_deployment("orders")) for team in teams]
    without_account = stored[0]["spec"] | {"serviceAccount": "absent"}
    release = Release(operator_namespace, "flink-admission")
    try:
        shell(install)
        eventually("the audit", lambda: len(re.findall(rf"(?m)^team-[ab] .*{re.escape(DENIAL)}", shell(look))) == 2)
        assert refusal(b, "early") == ""

        grant_plenty(a)
        eventually("the end of the finding", lambda: "orders" in shell(enforce_for_a.splitlines()[0]))
        shell(enforce_for_a)
        names = (f"probe-{number}" for number in range(1000))
        eventually("a denial for one team", lambda: DENIAL in refusal(a, next(names)))
        assert refusal(b, "later") == ""

        shell(enforce_for_all)
        # The kubelet refreshes a mounted ConfigMap within a minute, and at once when its pod changes.
        release.namespace.kubectl("annotate", "pods", "--selector=app.kubernetes.io/instance=flink-admission", "a=b")
        eventually("a denial for the other", lambda: DENIAL in refusal(b, next(names)))
        versions = [team.find("flinkdeployment/orders")["metadata"]["resourceVersion"] for team in teams]
        assert versions == [job["metadata"]["resourceVersion"] for job in stored]
    finally:
        if release.registrations():
            release.helm("uninstall")
        for team in teams:
            team.delete()
    eventually("its pods to go", lambda: not release.pods())
