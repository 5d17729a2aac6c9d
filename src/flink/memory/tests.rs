//! What a fault says. Whether there is one is tested against Flink itself, in `conformance`.

use super::{heap::suggested_size, *};
use Role::{JobManager, TaskManager};

/// Checks `KEY=VALUE` words, whose keys lack the `ROLE.memory.` in front.
fn verdict(role: Role, settings: &str) -> Result<(), MemoryError> {
    check(role, 1, &|key| get(settings, key)).map(drop)
}

fn get(settings: &str, key: &str) -> Option<String> {
    let (_, key) = key.split_once("manager.memory.")?;
    settings
        .split(' ')
        .find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
        .map(str::to_owned)
}

fn misfit(key: Option<&'static str>, least_mib: Option<u64>, explanation: &str) -> MemoryError {
    MemoryError::Misfit {
        key,
        explanation: explanation.into(),
        minimum_process_size: least_mib.map(|mib| mib * MIB),
    }
}

#[test]
fn a_small_process_is_itself_to_blame() {
    let sum = "768m less metaspace 256m and JVM overhead 192m leaves 320m, \
               but framework heap 128m + framework off-heap 128m + managed 128m + network 64m = 448m";
    assert_eq!(
        verdict(TaskManager, "process.size=768m"),
        Err(misfit(None, Some(982), sum))
    );

    let sum = "576m less metaspace 256m and JVM overhead 192m leaves 128m, \
               but off-heap takes 128m, which leaves nothing for the heap";
    assert_eq!(
        verdict(JobManager, "process.size=576m"),
        Err(misfit(None, Some(577), sum))
    );

    let sum = "the process has 1k, but metaspace 256m + JVM overhead 192m = 448m";
    assert_eq!(
        verdict(JobManager, "process.size=1024"),
        Err(misfit(None, Some(577), sum))
    );
}

#[test]
fn the_key_to_blame_is_one_whose_removal_helps() {
    let blamed = |settings| match verdict(TaskManager, settings) {
        Err(MemoryError::Misfit { key, .. }) => key,
        other => panic!("{other:?}"),
    };
    assert_eq!(blamed("process.size=768m managed.fraction=0.3"), None);
    assert_eq!(
        blamed("process.size=2g task.heap.size=1800m"),
        Some("taskmanager.memory.task.heap.size")
    );
    assert_eq!(
        blamed("process.size=2g size=2g"),
        Some("taskmanager.memory.size")
    );
    assert_eq!(
        blamed("process.size=1g managed.fraction=0.3 jvm-metaspace.size=512m"),
        Some("taskmanager.memory.jvm-metaspace.size")
    );
}

#[test]
fn no_size_is_suggested_for_fractions_that_take_everything() {
    let sum = "4g less metaspace 256m and JVM overhead 409.6m leaves 3430.4m, \
               but framework heap 128m + framework off-heap 128m + managed 3087.4m + network 343m = 3686.4m";
    assert_eq!(
        verdict(TaskManager, "process.size=4g managed.fraction=0.9"),
        Err(misfit(
            Some("taskmanager.memory.managed.fraction"),
            None,
            sum
        ))
    );
}

#[test]
fn a_process_can_be_too_large() {
    let sum = "the process has 4g, but heap 1g + off-heap 128m + metaspace 256m = 1408m, \
               which leaves 2688m for JVM overhead, above its maximum of 1g";
    assert_eq!(
        verdict(JobManager, "process.size=4g heap.size=1g"),
        Err(misfit(Some("jobmanager.memory.heap.size"), Some(1600), sum))
    );
}

#[test]
fn sizes_that_print_alike_show_their_difference() {
    let sum = "total Flink memory is 100m, but heap takes 100m (1b over)";
    assert_eq!(
        verdict(JobManager, "flink.size=100m heap.size=104857601"),
        Err(misfit(Some("jobmanager.memory.flink.size"), None, sum))
    );
}

#[test]
fn a_bad_value_names_its_key() {
    assert_eq!(verdict(JobManager, ""), Err(MemoryError::Unset));
    assert_eq!(
        verdict(JobManager, "flink.size=2Gi"),
        Err(MemoryError::Unparsable {
            key: "jobmanager.memory.flink.size"
        })
    );
    let why = "the minimum of 192m is above the maximum of 100m";
    assert_eq!(
        verdict(JobManager, "process.size=2g jvm-overhead.max=100m"),
        Err(misfit(
            Some("jobmanager.memory.jvm-overhead.max"),
            None,
            why
        ))
    );
    let why = "a fraction must be at least 0 and below 1, not 40";
    assert_eq!(
        verdict(TaskManager, "process.size=2g managed.fraction=40"),
        Err(misfit(
            Some("taskmanager.memory.managed.fraction"),
            None,
            why
        ))
    );
}

#[test]
fn a_notation_that_only_java_reads_is_let_through() {
    assert_eq!(
        verdict(TaskManager, "process.size=2g managed.fraction=0x1p-2"),
        Ok(())
    );
}

#[test]
fn a_suggested_size_works_and_leaves_a_heap() {
    for (role, settings, expected) in [
        (TaskManager, "", 1536),
        (JobManager, "", 1024),
        (TaskManager, "managed.fraction=0.7", 3328),
        (TaskManager, "task.heap.size=1800m", 4352),
        (JobManager, "heap.size=1g", 1792),
        (
            JobManager,
            "heap.size=1g jvm-overhead.min=200m jvm-overhead.max=200m",
            1608,
        ),
    ] {
        let suggested = suggested_size(role, 1, &|key| get(settings, key));
        assert_eq!(
            suggested.map(|bytes| bytes / MIB),
            Some(expected),
            "{settings}"
        );
        let pasted = format!("process.size={expected}m {settings}");
        let heap = check(role, 1, &|key| get(&pasted, key)).unwrap();
        assert_eq!(
            heap.map(|heap| heap >= 256 * MIB),
            (!settings.contains("heap.size")).then_some(true),
            "{settings}"
        );
    }
}
