//! Reads both roles' `resources`, which operator 1.16 has in place of `resource`.

use serde_json::Value;

use crate::{
    engine::rules::prelude::*,
    flink::{Role, size},
    json::Lenient,
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "size/resources",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "In `resources`, an amount is unreadable or negative, CPU or memory is zero, or a request is above its limit.",
        fix: "Write positive amounts, with memory as a whole number such as `1536Mi`, and no request above its limit.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    for role in Role::BOTH {
        let Some(resources) = workload.spec.resources(role) else {
            continue;
        };
        let path = |bound, name| {
            workload
                .spec
                .path(field::resources(role))
                .field(bound)
                .key(name)
        };
        for bound in ["requests", "limits"] {
            for (name, value) in resources[bound].entries() {
                let problem = match amount(name, value) {
                    None => "an amount that it cannot read, or that is negative",
                    Some(0) if matches!(name, "cpu" | "memory") => "zero CPU or memory",
                    Some(_) => continue,
                };
                report.at(
                    path(bound, name),
                    format!("The operator refuses {problem}."),
                );
            }
        }
        for name in ["cpu", "memory"] {
            let [request, limit] =
                ["requests", "limits"].map(|bound| amount(name, &resources[bound][name]));
            if limit.is_some() && request > limit {
                report.at(
                    path("requests", name),
                    "The operator refuses a request that is above its limit.",
                );
            }
        }
    }
}

/// An amount in a unit that only serves to compare it. The operator reads memory as it reads
/// `resource.memory`.
fn amount(name: &str, value: &Value) -> Option<u128> {
    let text = value.text()?;
    if name == "memory" {
        size::resource_memory(&text).map(u128::from)
    } else {
        size::quantity_in_nanos(&text)
    }
}
