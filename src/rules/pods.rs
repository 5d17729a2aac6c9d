//! Reports faults of the merged pods at the place where they were written.

use std::collections::HashSet;

use super::{Case, Report, case::Doubt, report::MAX_FINDINGS};
use crate::{flink::Role, json::Lenient, keys, path::FieldPath};

/// Tracing a fault back to its template costs a search, and no answer has room for more.
const MAX_TRACED: usize = 200;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Fault {
    /// From the pod's root.
    pub path: FieldPath,
    /// A lower-case clause.
    pub clause: String,
    pub fix: Option<String>,
    pub doubt: Doubt,
}

/// Reports the faults of both pods. One that they share is reported once.
pub fn report(case: &Case, report: &mut Report, faults_of: impl Fn(Role) -> Vec<Fault>) {
    let [job_manager, task_manager] = Role::BOTH.map(|role| traced(case, role, faults_of(role), report));
    let shared = &job_manager.iter().collect::<HashSet<_>>() & &task_manager.iter().collect();
    let of_job_manager = job_manager.iter().map(|fault| {
        (if shared.contains(fault) { "JobManager and TaskManager pods" } else { "JobManager pod" }, fault)
    });
    let of_task_manager = task_manager.iter().filter(|fault| !shared.contains(fault));
    for (pods, fault) in of_job_manager.chain(of_task_manager.map(|fault| ("TaskManager pod", fault))) {
        let finding = report.at(fault.path.clone(), format!("In the {pods}, {}.", fault.clause));
        if let Some(fix) = &fault.fix {
            finding.fix(fix.clone());
        }
        finding.doubt(fault.doubt);
    }
}

fn traced(case: &Case, role: Role, mut faults: Vec<Fault>, report: &mut Report) -> Vec<Fault> {
    let by_name = "The operator's defaults, which are not known here, may merge lists by name.";
    let doubt = (!faults.is_empty() && case.resource.merge_is_in_doubt(role)).then_some(by_name);
    for fault in faults.drain(MAX_FINDINGS.min(faults.len())..) {
        report.leave_out(fault.doubt.or(doubt).is_none());
    }
    faults.shrink_to_fit();
    for (index, fault) in faults.iter_mut().enumerate() {
        fault.path = if index < MAX_TRACED {
            case.resource.source_of(role, &fault.path)
        } else {
            case.resource.path("podTemplate")
        };
        fault.doubt = fault.doubt.or(doubt);
    }
    faults
}

/// The doubt about something that a pod lacks, if it calls on another injector, such as Vault's or Istio's.
pub fn unless_injected(case: &Case, role: Role) -> Doubt {
    let metadata = &case.resource.template(role)["metadata"];
    let mut keys = metadata["annotations"].entries().chain(metadata["labels"].entries());
    let is_foreign = |key: &str| key.contains("inject") && !key.starts_with(keys::PREFIX);
    keys.any(|(key, value)| is_foreign(key) && value != "false").then_some("Another webhook may supply it.")
}
