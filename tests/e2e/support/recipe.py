"""The recipe for the operator's plugin in docs/plugins.md, with the lab's plugin in place of S3's."""

import re

import yaml

from .kube import REPOSITORY

# The rendered ConfigMap has the value `defaultConfiguration."flink-conf.yaml"` between these two lines.
DEFAULT_VALUE = re.compile(r"^# Flink Config Overrides$.*?(?=^kubernetes.operator.watched.namespaces)", re.M | re.S)


def read():
    """The values for the operator's chart, and those for ours."""
    page = (REPOSITORY / "docs/plugins.md").read_text()
    section = page.split("\n## The operator's plugin\n")[1].split("\n## ")[0]
    section = section.replace("s3-fs-presto", "vault-fs").replace(";s3", ";vault")
    theirs, ours = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", section, re.S))
    return theirs, ours


def apply(values, operator):
    """Does to the rendered chart what upstream's templates do with these values. UPSTREAM_DATA has no templates."""
    match values:
        case {
            "operatorPod": {"annotations": annotations, "labels": labels, **other_pod_values},
            "operatorSecurityContext": security_context,
            "defaultConfiguration": {"flink-conf.yaml": options, **other_files},
            **others,
        } if not (other_pod_values or other_files or others):
            operator.template["metadata"]["annotations"] |= annotations
            operator.template["metadata"]["labels"] |= labels
            operator.container["securityContext"] = security_context
            files = operator.chart["ConfigMap"]["data"]
            files["flink-conf.yaml"], replaced = DEFAULT_VALUE.subn(lambda _: options, files["flink-conf.yaml"])
            assert replaced == 1
        case _:
            raise NotImplementedError(f"the recipe has other values than those that this function renders: {values}")
