"""Updates of a FlinkDeployment's spec for which the operator does not redeploy it. Each edits a spec in place."""

from . import upstream
from .operated import main_container

# Release 1.7 has no nested or non-string options, and redeploys when a nonce is removed. These were measured on 1.15.
IS_RECENT = upstream.is_at_least("1.15.0")


def prepare(spec):
    """Gives a spec the things that the updates respell or remove."""
    spec["podTemplate"]["apiVersion"] = "v1"
    spec["podTemplate"]["spec"]["volumes"].append({"name": "scratch", "emptyDir": {"sizeLimit": "1Gi"}})
    if IS_RECENT:
        spec["restartNonce"] = spec["job"]["savepointRedeployNonce"] = 1
        spec["flinkConfiguration"] |= {"taskmanager.numberOfTaskSlots": "1", "e2e.list": "a;b", "e2e.null": None}


def initial_savepoint_path(spec):
    spec["job"]["initialSavepointPath"] = "file:///shared/never-read"


def upgrade_mode(spec):
    spec["job"] |= {"upgradeMode": "savepoint", "allowNonRestoredState": False}


def default_parallelism(spec):
    spec["flinkConfiguration"]["parallelism.default"] = "2"


def operator_options(spec):
    spec["flinkConfiguration"] |= {
        "job.autoscaler.stabilization.interval": "2 min",
        "kubernetes.operator.savepoint.history.max.count": "5",
    }


def operator_prefix_with_no_dot(spec):
    spec["flinkConfiguration"]["kubernetes.operators-note"] = "ignored"


def java_defaults_written_out(spec):
    spec["job"] |= {"state": "running", "args": []}
    spec["jobManager"]["replicas"] = 1


def quantity_respelled(spec):
    spec["podTemplate"]["spec"]["volumes"][-1]["emptyDir"]["sizeLimit"] = "1024Mi"


def empty_fields_added(spec):
    main_container(spec)["env"] = []
    spec["podTemplate"]["spec"] |= {"nodeSelector": {}, "tolerations": []}


def template_api_version_dropped(spec):
    del spec["podTemplate"]["apiVersion"]


def string_as_number(spec):
    spec["flinkConfiguration"]["taskmanager.numberOfTaskSlots"] = 1


def option_nested(spec):
    options = spec["flinkConfiguration"]
    options["execution"] = {"checkpointing": {"interval": options.pop("execution.checkpointing.interval")}}


def string_as_list(spec):
    spec["flinkConfiguration"]["e2e.list"] = ["a", "b"]


def empty_option_added(spec):
    spec["flinkConfiguration"]["e2e.empty"] = []


def nonces_removed(spec):
    del spec["restartNonce"], spec["job"]["savepointRedeployNonce"]


def nonces_removed_and_put_back(spec):
    """The operator compares with the spec that it last deployed, which still has them."""
    spec["restartNonce"] = spec["job"]["savepointRedeployNonce"] = 1


EVERY_RELEASE = [
    initial_savepoint_path,
    upgrade_mode,
    default_parallelism,
    operator_options,
    operator_prefix_with_no_dot,
    java_defaults_written_out,
    quantity_respelled,
    empty_fields_added,
    template_api_version_dropped,
]
RECENT = [
    string_as_number,
    option_nested,
    string_as_list,
    empty_option_added,
    nonces_removed,
    nonces_removed_and_put_back,
]
IGNORED = EVERY_RELEASE + RECENT if IS_RECENT else EVERY_RELEASE
