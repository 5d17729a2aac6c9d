//! The embedded tables, which are read leniently, must have no line that is lost that way.

use super::{reads::Reader, *};

#[test]
fn every_line_of_the_catalogs_is_read() {
    for (catalog, text) in [
        (&*FLINK, include_str!("flink.txt")),
        (&*OPERATOR, include_str!("operator.txt")),
    ] {
        assert_eq!(
            catalog.entries.len(),
            text.lines().count() - 2,
            "{}",
            catalog.program
        );
        assert!(
            catalog.entries.is_sorted_by_key(|entry| entry.key) && catalog.releases.is_sorted()
        );
    }
    assert_eq!(FLINK.releases.first(), Some(&Release(1, 15)));
}

#[test]
fn an_option_is_found_by_the_name_of_any_release() {
    assert_eq!(
        FLINK.replacement("state.checkpoints.dir", Release(2, 2)),
        Some("execution.checkpointing.dir")
    );
    assert_eq!(
        FLINK.replacement("execution.checkpointing.dir", Release(1, 15)),
        Some("state.checkpoints.dir")
    );
    assert_eq!(
        FLINK.replacement("state.backend.forst.local-dir", Release(1, 20)),
        None
    );
}

#[test]
fn the_options_that_people_commonly_set_are_known_to_be_read() {
    let common = "
        execution.checkpointing.interval execution.checkpointing.timeout execution.checkpointing.min-pause
        execution.checkpointing.mode execution.checkpointing.max-concurrent-checkpoints
        execution.checkpointing.tolerable-failed-checkpoints execution.checkpointing.unaligned.enabled
        execution.checkpointing.externalized-checkpoint-retention execution.runtime-mode
        state.checkpoints.num-retained state.backend.incremental state.backend.local-recovery
        state.backend.rocksdb.memory.managed state.backend.rocksdb.thread.num state.backend.rocksdb.block.cache-size
        restart-strategy.fixed-delay.attempts restart-strategy.fixed-delay.delay
        restart-strategy.exponential-delay.max-backoff restart-strategy.failure-rate.delay
        taskmanager.numberOfTaskSlots state.storage.fs.memory-threshold slot.request.timeout pipeline.max-parallelism
        pipeline.object-reuse pipeline.auto-watermark-interval heartbeat.timeout heartbeat.interval
        pekko.ask.timeout jobmanager.scheduler web.submit.enable web.cancel.enable rest.flamegraph.enabled
        kubernetes.rest-service.exposed.type kubernetes.jobmanager.labels kubernetes.taskmanager.annotations
        kubernetes.taskmanager.node-selector kubernetes.taskmanager.tolerations
        kubernetes.taskmanager.cpu.limit-factor kubernetes.jobmanager.memory.limit-factor";
    let releases = [Release(1, 18), Release(1, 20), Release(2, 2)];
    let pairs = common
        .split_whitespace()
        .flat_map(|name| releases.map(|release| (name, release)));
    let unread: Vec<_> = pairs
        .filter(|(name, release)| reads::of(name, *release).is_empty())
        .collect();
    assert_eq!(unread, []);
}

#[test]
fn outside_the_measured_releases_only_the_operators_reads_count() {
    assert!(reads::of("heartbeat.timeout", Release(1, 17)).is_empty());
    let labels = reads::of("kubernetes.jobmanager.labels", Release(2, 3));
    assert!(!labels.is_empty() && labels.iter().all(|read| read.reader == Reader::Operator));
}
