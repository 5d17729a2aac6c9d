//! Flink's arithmetic. It works from the innermost size that is set: the parts, else Flink's total,
//! else the process size. An outer size that is set as well must agree.

use super::{
    Stop,
    budget::{Budget, Part, Rest, sum},
    settings::{Managed, Parts, Settings, TaskManager},
};
use crate::flink::size::MIB;

const DEFAULT_OFF_HEAP: u64 = 128 * MIB;

/// Returns what is left for the heap, unless that is set by hand.
pub(super) fn fit(settings: &Settings) -> Result<Option<u64>, Stop> {
    let metaspace = Part("metaspace", settings.metaspace);
    let mut heap = None;
    let mut parts = if let Some(flink) = settings.flink {
        heap = divide(settings.parts, Budget::Flink(flink))?;
        vec![Part("Flink memory", flink)]
    } else if let Some(parts) = sized_by_hand(settings.parts) {
        parts
    } else {
        let process = settings.process.ok_or(Stop::Unset)?;
        let jvm = [
            metaspace,
            Part("JVM overhead", settings.overhead.of(process)),
        ];
        Budget::Process(process).spend(&jvm, Rest::Any)?;
        return divide(settings.parts, Budget::Remainder(process, jvm));
    };
    parts.push(metaspace);
    if let Some(process) = settings.process {
        Budget::Process(process).spend(&parts, Rest::Within("JVM overhead", settings.overhead))?;
    }
    Ok(heap)
}

/// All of Flink's parts, if enough are set that no total is needed.
fn sized_by_hand(parts: Parts) -> Option<Vec<Part>> {
    match parts {
        Parts::JobManager { heap, off_heap } => Some(vec![
            Part("heap", heap?),
            Part("off-heap", off_heap.unwrap_or(DEFAULT_OFF_HEAP)),
        ]),
        Parts::TaskManager(
            set @ TaskManager {
                task_heap: Some(_),
                managed: Managed::Size(managed),
                ..
            },
        ) => {
            let mut parts = all_but_network(&set, managed);
            parts.push(Part("network", set.network.beside(sum(&parts))));
            Some(parts)
        }
        Parts::TaskManager(_) => None,
    }
}

/// Divides Flink's total. The heap takes what is left; when the heap is set, another part must.
fn divide(parts: Parts, total: Budget) -> Result<Option<u64>, Stop> {
    match parts {
        Parts::JobManager {
            heap: None,
            off_heap,
        } => total
            .spend(
                &[Part("off-heap", off_heap.unwrap_or(DEFAULT_OFF_HEAP))],
                Rest::Needed("the heap"),
            )
            .map(Some),
        Parts::JobManager {
            heap: Some(heap),
            off_heap: None,
        } => total.spend(&[Part("heap", heap)], Rest::Any).map(|_| None),
        Parts::JobManager {
            heap: Some(heap),
            off_heap: Some(off_heap),
        } => total
            .spend(
                &[Part("heap", heap), Part("off-heap", off_heap)],
                Rest::Nothing,
            )
            .map(|_| None),
        Parts::TaskManager(set) => {
            let managed = match set.managed {
                Managed::Size(bytes) => bytes,
                Managed::Share(share) => share.of(total.bytes()),
            };
            let mut parts = all_but_network(&set, managed);
            if set.task_heap.is_some() {
                return total
                    .spend(&parts, Rest::Within("network", set.network))
                    .map(|_| None);
            }
            parts.push(Part("network", set.network.of(total.bytes())));
            total.spend(&parts, Rest::Any).map(Some)
        }
    }
}

fn all_but_network(set: &TaskManager, managed: u64) -> Vec<Part> {
    vec![
        Part("framework heap", set.framework_heap),
        Part("framework off-heap", set.framework_off_heap),
        Part("task heap", set.task_heap.unwrap_or(0)),
        Part("task off-heap", set.task_off_heap),
        Part("managed", managed),
    ]
}
