"""The requests that the API server answered with 403, from its audit log."""

import json
import threading
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Refusal:
    namespace: str
    verb: str
    group: str
    resource: str
    # RBAC allowed the request, and OwnerReferencesPermissionEnforcement refused it.
    by_admission: bool

    def __str__(self):
        return f"{self.verb} {self.resource}" + (" (owner reference)" if self.by_admission else "")

    def is_for_lack_of(self, grant):
        if grant.resource.endswith("/finalizers"):
            return self.by_admission
        return (self.verb, self.group, self.resource) == (grant.verb, grant.group, grant.resource)


class AuditLog:
    def __init__(self):
        self.file = Path("/var/log/audit.log").open("rb")  # noqa: SIM115
        self.lock = threading.Lock()
        self.unfinished_line = b""
        self.by_user = defaultdict(set)

    def refusals(self, user):
        with self.lock:
            *lines, self.unfinished_line = (self.unfinished_line + self.file.read()).split(b"\n")
            for event in (json.loads(line) for line in lines if b'"code":403' in line):
                target = event.get("objectRef", {"resource": event["requestURI"]})
                resource = "/".join(filter(None, [target["resource"], target.get("subresource")]))
                allowed = event["annotations"]["authorization.k8s.io/decision"] == "allow"
                group = target.get("apiGroup", "")
                refusal = Refusal(target.get("namespace", ""), event["verb"], group, resource, allowed)
                self.by_user[event["user"]["username"]].add(refusal)
            return set(self.by_user[user])
