//! The rules under which missing permissions are reported.

use crate::engine::finding::{Basis, Rule, Severity};

const GRANT: &str = "Grant it. `flink-admission rbac FILE` prints minimal Roles for a manifest.";
const GRANT_OPERATOR: &str =
    "Grant it. `flink-admission rbac --operator FILE` prints minimal Roles for a manifest.";

const fn rule(
    id: &'static str,
    severity: Severity,
    cause: &'static str,
    fix: &'static str,
) -> Rule {
    Rule {
        id,
        severity,
        basis: Basis::Cluster,
        cause,
        fix,
    }
}

pub static SERVICE_ACCOUNT: Rule = rule(
    "rbac/service-account",
    Severity::Deny,
    "The ServiceAccount of the JobManager or the TaskManagers does not exist.",
    "Create it, or name one that exists.",
);
pub static JOBMANAGER: Rule = rule(
    "rbac/jobmanager",
    Severity::Deny,
    "The JobManager's ServiceAccount lacks a permission.",
    GRANT,
);
pub static TASKMANAGER: Rule = rule(
    "rbac/taskmanager",
    Severity::Deny,
    "The TaskManagers' ServiceAccount lacks a permission.",
    GRANT,
);
pub static OPERATOR: Rule = rule(
    "rbac/operator",
    Severity::Deny,
    "The operator's ServiceAccount lacks a permission.",
    GRANT_OPERATOR,
);
pub static OWNER_REFERENCES: Rule = rule(
    "rbac/owner-references",
    Severity::Deny,
    "The API server enforces owner references, as OpenShift's does, and a ServiceAccount may not update the `finalizers` of \
     an owner that it names (FLINK-32103).",
    GRANT_OPERATOR,
);
pub static LEASES: Rule = rule(
    "rbac/leases",
    Severity::Deny,
    "Leader election is on, and the operator may not use Leases in its own namespace (FLINK-32041).",
    GRANT_OPERATOR,
);
pub static NODES: Rule = rule(
    "rbac/nodes",
    Severity::Warn,
    "The REST service is a NodePort or a LoadBalancer, and the operator may not list nodes to find its address.",
    "Set `rbac.nodesRule.create=true` in the operator's chart, or use a ClusterIP service.",
);
pub static OPERATOR_ACCOUNT: Rule = rule(
    "operator/no-account",
    Severity::Warn,
    "A configured operator's ServiceAccount does not exist, so its permissions were not checked.",
    "Correct `operators` in this webhook's configuration, or install the operator.",
);

pub static RULES: [&Rule; 8] = [
    &SERVICE_ACCOUNT,
    &JOBMANAGER,
    &TASKMANAGER,
    &OPERATOR,
    &OWNER_REFERENCES,
    &LEASES,
    &NODES,
    &OPERATOR_ACCOUNT,
];
