"""The operator's grants in printed Roles, and the same Roles with one of them taken away."""

import json
from dataclasses import dataclass

ACCOUNT = "flink-operator"
# A scenario is planned once, in these two namespaces. Each trial then puts its own in their place.
JOBS, HOME = "planned-jobs", "planned-home"
CLUSTER = ""


@dataclass(frozen=True, order=True)
class Grant:
    """One verb on one resource, and on one object if it has a name."""

    namespace: str
    group: str
    resource: str
    name: str
    verb: str

    def __str__(self):
        scope = {JOBS: "", HOME: "in its own namespace", CLUSTER: "across the cluster"}[self.namespace]
        return " ".join(filter(None, [self.verb, self.resource, self.name, scope]))

    @property
    def is_for_informer(self):
        """The operator has informers, which it starts before anything else, on no resource of the core group."""
        return self.namespace == JOBS and self.group != "" and self.verb in ("list", "watch")


def operator_roles(manifests):
    bound = {
        (item["metadata"].get("namespace"), item["roleRef"]["name"])
        for item in manifests
        if any(subject["name"] == ACCOUNT for subject in item.get("subjects", []))
    }
    roles = [item for item in manifests if "rules" in item]
    return [role for role in roles if (role["metadata"].get("namespace"), role["metadata"]["name"]) in bound]


def grants_of_rule(role, rule):
    return {
        Grant(role["metadata"].get("namespace", CLUSTER), group, resource, name, verb)
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for name in rule.get("resourceNames", [""])
        for verb in rule["verbs"]
    }


def grants(manifests):
    roles = operator_roles(manifests)
    return {grant for role in roles for rule in role["rules"] for grant in grants_of_rule(role, rule)}


def without(manifests, lacking):
    """Rules that do not hold the grant keep their form, since the operator reads its own rules on Leases."""
    roles = operator_roles(manifests)
    return [
        item | {"rules": [kept for rule in item["rules"] for kept in rule_without(item, rule, lacking)]}
        if item in roles
        else item
        for item in manifests
    ]


def rule_without(role, rule, lacking):
    held = grants_of_rule(role, rule)
    if lacking not in held:
        return [rule]
    rules = {}
    for grant in sorted(held - {lacking}):
        names = [grant.name] if grant.name else []
        empty = {"apiGroups": [grant.group], "resources": [grant.resource], "resourceNames": names, "verbs": []}
        rules.setdefault((grant.group, grant.resource, grant.name), empty)["verbs"].append(grant.verb)
    return list(rules.values())


def placed(manifests, jobs, home):
    return json.loads(json.dumps(manifests).replace(JOBS, jobs).replace(HOME, home))
