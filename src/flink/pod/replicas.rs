//! How many pods a role has.

use super::options::Options;
use crate::flink::{FlinkVersion, Role, field, job, release, value};

pub fn replicas(options: &Options) -> Option<u64> {
    match options.role {
        Role::JobManager => Some(job_managers(options)),
        Role::TaskManager if options.is_native => native_task_managers(options),
        Role::TaskManager => standalone_task_managers(options),
    }
}

fn count(options: &Options, name: &'static str) -> Option<u64> {
    let (count, _) = options.parsed(&[name], value::integer)?;
    count.try_into().ok()
}

/// The field is 1 by default, so the option counts only in a spec with no `jobManager` at all.
fn job_managers(options: &Options) -> u64 {
    let spec = options.spec;
    let stated = spec.get(field::JOB_MANAGER_REPLICAS).as_u64();
    stated
        .or(spec.has(field::JOB_MANAGER).then_some(1))
        .or_else(|| count(options, "kubernetes.jobmanager.replicas"))
        .unwrap_or(1)
}

/// The operator sets the Deployment's replicas. In reactive mode too, where the job follows them.
fn standalone_task_managers(options: &Options) -> Option<u64> {
    let spec = options.spec;
    let stated = spec
        .get(field::TASK_MANAGER_REPLICAS)
        .as_u64()
        .or_else(|| count(options, "kubernetes.internal.taskmanager.replicas"));
    if stated.is_some() || !options.has_job {
        return stated.or(Some(1));
    }
    let parallelism = largest_override(options).or(spec.get(field::PARALLELISM).as_u64())?;
    Some(parallelism.div_ceil(job::slots(spec)?))
}

fn largest_override(options: &Options) -> Option<u64> {
    if !options.operator(release::SIZES_FOR_PARALLELISM_OVERRIDES) {
        return None;
    }
    let overrides = options.map("pipeline.jobvertex-parallelism-overrides.");
    let each = overrides.iter().map(|(_, (text, _))| text.parse().ok());
    each.max()?.filter(|largest| *largest > 0)
}

/// Flink starts what the job's parallelism needs, within its slot manager's bounds. The operator
/// always replaces `parallelism.default`.
fn native_task_managers(options: &Options) -> Option<u64> {
    let slots = job::slots(options.spec)?;
    let for_job = if options.has_job {
        let (parallelism, _) = job::parallelism(options.spec)?;
        let spare = count(options, "slotmanager.redundant-taskmanager-num").unwrap_or(0);
        Some(parallelism.div_ceil(slots).saturating_add(spare))
    } else {
        None
    };
    let at_least = count(options, "slotmanager.number-of-slots.min")
        .filter(|least| *least > 0 && options.flink >= FlinkVersion(1, 19))
        .map(|least| least.div_ceil(slots));
    let wanted = for_job.max(at_least)?;
    let at_most = count(options, "slotmanager.number-of-slots.max");
    Some(at_most.map_or(wanted, |most| wanted.min(most / slots)))
}
