"""A FlinkBlueGreenDeployment that the real operator deployed, and switched once, before the webhook was installed.

The tests share it, and run in order.
"""

import json

import pytest

from support import upstream
from support.kube import eventually, manifest
from support.operated import API_VERSION, Operated, application
from support.webhook import is_carried

pytestmark = pytest.mark.skipif(not upstream.is_at_least("1.14.0"), reason="this operator has no blue-green")

KIND, NAME = "FlinkBlueGreenDeployment", "orders"
AUTOSCALER_OPTION = "job.autoscaler.stabilization.interval"


class Parent:
    def __init__(self, namespace):
        self.namespace = namespace
        template = {"spec": application(NAME)["spec"]}
        template["spec"]["job"]["upgradeMode"] = "savepoint"
        configuration = {"kubernetes.operator.bluegreen.reconciliation.reschedule-interval": "2 s"}
        spec = {"configuration": configuration, "template": template}
        namespace.create_without_warning(manifest(API_VERSION, KIND, NAME, spec=spec))

    def set_option(self, key, value):
        patch = {"spec": {"template": {"spec": {"flinkConfiguration": {key: value}}}}}
        self.namespace.kubectl("patch", KIND, NAME, "--type=merge", "--patch", json.dumps(patch))

    def await_active(self, color):
        """Returns that child, once it is the only one and has completed a checkpoint."""
        child = Operated(self.namespace, f"{NAME}-{color}")

        def is_active():
            state = self.namespace.find(KIND, NAME).get("status", {}).get("blueGreenState")
            children = [item["metadata"]["name"] for item in self.namespace.items("flinkdeployments")]
            return state == f"ACTIVE_{color.upper()}" and children == [child.name]

        eventually(f"{color} to be active", is_active)
        child.await_running()
        child.await_checkpoint()
        return child

    def switch_to(self, color):
        self.set_option("pipeline.name", color)
        return self.await_active(color)


@pytest.fixture(scope="module")
def parent(site):
    site.start_operator()
    parent = Parent(site.jobs)
    parent.await_active("blue")
    # Only a child that came from a switch has an initialSavepointPath, which the operator's next update of it changes.
    assert parent.switch_to("green").stored()["spec"]["job"]["initialSavepointPath"]

    site.install_webhook()
    site.restrict()
    return parent


def assert_an_autoscaler_option_keeps_the_pods(parent, color, value):
    child = parent.await_active(color)
    lives, template = child.lives(), child.stored()["spec"]["podTemplate"]
    assert len(lives) == 2

    parent.set_option(AUTOSCALER_OPTION, value)
    eventually(
        "the option to reach the child",
        lambda: child.stored()["spec"]["flinkConfiguration"].get(AUTOSCALER_OPTION) == value,
    )
    assert child.stored()["spec"]["podTemplate"] == template
    assert parent.await_active(color).lives() == lives


def test_a_child_from_before_the_install_keeps_its_pods_through_an_autoscaler_change(parent):
    assert_an_autoscaler_option_keeps_the_pods(parent, "green", "2 min")


def test_a_switch_finishes_and_the_new_child_keeps_its_pods_through_an_autoscaler_change(parent):
    child = parent.switch_to("blue")

    assert is_carried(child.stored())
    assert child.checkpoints()["latest"]["restored"]["is_savepoint"]
    assert_an_autoscaler_option_keeps_the_pods(parent, "blue", "3 min")
