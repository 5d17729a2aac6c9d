//! Reads the memory keys, with Flink's defaults and deprecated spellings. A key that Flink would
//! not read is not parsed, so a bad value in it is no fault.

use super::{Stop, share::Share};
use crate::flink::{
    role::Role,
    size::{self, MIB, Size, flink_size, java_trim},
};

/// The spellings of one option. The first that is set wins.
type Key = &'static [&'static str];

struct ShareKeys {
    fraction: Key,
    min: Key,
    max: Key,
}

/// The options that both roles have.
struct ProcessKeys {
    process: Key,
    flink: Key,
    metaspace: Key,
    overhead: ShareKeys,
    /// Flink 1 takes these for the process size when it deploys to Kubernetes.
    legacy_size: Key,
    legacy_mib: Key,
}

macro_rules! process_keys {
    ($role:literal) => {
        ProcessKeys {
            process: &[concat!($role, ".memory.process.size")],
            flink: &[concat!($role, ".memory.flink.size")],
            metaspace: &[concat!($role, ".memory.jvm-metaspace.size")],
            overhead: ShareKeys {
                fraction: &[concat!($role, ".memory.jvm-overhead.fraction")],
                min: &[concat!($role, ".memory.jvm-overhead.min")],
                max: &[concat!($role, ".memory.jvm-overhead.max")],
            },
            legacy_size: &[concat!($role, ".heap.size")],
            legacy_mib: &[concat!($role, ".heap.mb")],
        }
    };
}

const JOB_MANAGER: ProcessKeys = process_keys!("jobmanager");
const HEAP: Key = &["jobmanager.memory.heap.size"];
const OFF_HEAP: Key = &["jobmanager.memory.off-heap.size"];

const TASK_MANAGER: ProcessKeys = process_keys!("taskmanager");
const FRAMEWORK_HEAP: Key = &["taskmanager.memory.framework.heap.size"];
const FRAMEWORK_OFF_HEAP: Key = &["taskmanager.memory.framework.off-heap.size"];
const TASK_HEAP: Key = &["taskmanager.memory.task.heap.size"];
const TASK_OFF_HEAP: Key = &["taskmanager.memory.task.off-heap.size"];
const MANAGED_SIZE: Key = &["taskmanager.memory.managed.size", "taskmanager.memory.size"];
const MANAGED_FRACTION: Key = &["taskmanager.memory.managed.fraction"];
const NETWORK: ShareKeys = ShareKeys {
    fraction: &[
        "taskmanager.memory.network.fraction",
        "taskmanager.network.memory.fraction",
    ],
    min: &[
        "taskmanager.memory.network.min",
        "taskmanager.network.memory.min",
    ],
    max: &[
        "taskmanager.memory.network.max",
        "taskmanager.network.memory.max",
    ],
};
const LEGACY_BUFFERS: Key = &["taskmanager.network.numberOfBuffers"];
const SEGMENT_SIZE: Key = &["taskmanager.memory.segment-size"];

/// Every key that sizes a part of the process, the likeliest cause of a misfit first.
pub fn part_keys(role: Role, flink_major: u32) -> impl Iterator<Item = &'static str> {
    let (process, own): (_, &[Key]) = match role {
        Role::JobManager => (&JOB_MANAGER, &[HEAP, OFF_HEAP]),
        Role::TaskManager => (
            &TASK_MANAGER,
            &[
                TASK_HEAP,
                MANAGED_SIZE,
                MANAGED_FRACTION,
                TASK_OFF_HEAP,
                NETWORK.min,
                NETWORK.fraction,
                NETWORK.max,
                FRAMEWORK_HEAP,
                FRAMEWORK_OFF_HEAP,
            ],
        ),
    };
    let ProcessKeys {
        flink,
        metaspace,
        overhead,
        ..
    } = process;
    let buffers = (role == Role::TaskManager && flink_major < 2).then_some(LEGACY_BUFFERS);
    let jvm = [*metaspace, overhead.min, overhead.fraction, overhead.max];
    [*flink]
        .into_iter()
        .chain(own.iter().copied())
        .chain(buffers)
        .chain(jvm)
        .flatten()
        .copied()
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub process: Option<u64>,
    /// The process less metaspace and overhead.
    pub flink: Option<u64>,
    pub metaspace: u64,
    pub overhead: Share,
    pub parts: Parts,
}

/// What Flink's own memory is divided into.
#[derive(Clone, Copy)]
pub enum Parts {
    JobManager {
        heap: Option<u64>,
        off_heap: Option<u64>,
    },
    TaskManager(TaskManager),
}

#[derive(Clone, Copy)]
pub struct TaskManager {
    pub framework_heap: u64,
    pub framework_off_heap: u64,
    pub task_heap: Option<u64>,
    pub task_off_heap: u64,
    pub managed: Managed,
    pub network: Share,
}

#[derive(Clone, Copy)]
pub enum Managed {
    Size(u64),
    Share(Share),
}

impl Settings {
    pub(super) fn read(
        role: Role,
        flink_major: u32,
        get: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, Stop> {
        let reader = Reader {
            get,
            reads_legacy_keys: flink_major < 2,
        };
        let keys = match role {
            Role::JobManager => &JOB_MANAGER,
            Role::TaskManager => &TASK_MANAGER,
        };
        Ok(Self {
            process: reader.process_size(keys)?,
            flink: reader.size(keys.flink)?,
            metaspace: reader.size(keys.metaspace)?.unwrap_or(256 * MIB),
            overhead: reader.share(&keys.overhead, 192 * MIB, 1024 * MIB)?,
            parts: match role {
                Role::JobManager => Parts::JobManager {
                    heap: reader.size(HEAP)?,
                    off_heap: reader.size(OFF_HEAP)?,
                },
                Role::TaskManager => Parts::TaskManager(reader.task_manager()?),
            },
        })
    }
}

struct Reader<'a> {
    get: &'a dyn Fn(&str) -> Option<String>,
    reads_legacy_keys: bool,
}

impl Reader<'_> {
    fn process_size(&self, keys: &ProcessKeys) -> Result<Option<u64>, Stop> {
        match self.size(keys.process)? {
            None if self.reads_legacy_keys => match self.size(keys.legacy_size)? {
                None => Ok(self.count(keys.legacy_mib)?.map(|mib| mib * MIB)),
                legacy => Ok(legacy),
            },
            size => Ok(size),
        }
    }

    fn task_manager(&self) -> Result<TaskManager, Stop> {
        let managed = match self.size(MANAGED_SIZE)? {
            Some(bytes) => Managed::Size(bytes),
            None => Managed::Share(Share {
                fraction: self.fraction(MANAGED_FRACTION, 0.4)?,
                min: 0,
                max: size::MAX,
            }),
        };
        Ok(TaskManager {
            framework_heap: self.size(FRAMEWORK_HEAP)?.unwrap_or(128 * MIB),
            framework_off_heap: self.size(FRAMEWORK_OFF_HEAP)?.unwrap_or(128 * MIB),
            task_heap: self.size(TASK_HEAP)?,
            task_off_heap: self.size(TASK_OFF_HEAP)?.unwrap_or(0),
            managed,
            network: self.network()?,
        })
    }

    /// Flink 1 sizes the network by a count of buffers when no newer key is set.
    fn network(&self) -> Result<Share, Stop> {
        if self.reads_legacy_keys
            && self.find(LEGACY_BUFFERS).is_some()
            && [NETWORK.fraction, NETWORK.min, NETWORK.max]
                .into_iter()
                .all(|key| self.find(key).is_none())
            && let Some(buffers) = self.count(LEGACY_BUFFERS)?
        {
            let segment = self.size(SEGMENT_SIZE)?.unwrap_or(32 << 10);
            if !segment.is_power_of_two() || !(4 << 10..=1 << 30).contains(&segment) {
                let why = format!(
                    "a segment must be a power of two from 4k to 1g, not {}",
                    Size(segment)
                );
                return Err(Stop::Invalid(
                    self.spelling(SEGMENT_SIZE).unwrap_or_default(),
                    why,
                ));
            }
            return Ok(Share::exactly(buffers * segment));
        }
        self.share(&NETWORK, 64 * MIB, size::MAX)
    }

    fn share(&self, keys: &ShareKeys, default_min: u64, default_max: u64) -> Result<Share, Stop> {
        let min = self.size(keys.min)?.unwrap_or(default_min);
        let max = self.size(keys.max)?.unwrap_or(default_max);
        if min > max {
            let key = self
                .spelling(keys.min)
                .or_else(|| self.spelling(keys.max))
                .unwrap_or_default();
            let why = format!(
                "the minimum of {} is above the maximum of {}",
                Size(min),
                Size(max)
            );
            return Err(Stop::Invalid(key, why));
        }
        Ok(Share {
            fraction: self.fraction(keys.fraction, 0.1)?,
            min,
            max,
        })
    }

    /// A Java `float`, which Flink widens before it multiplies.
    fn fraction(&self, key: Key, default: f32) -> Result<f64, Stop> {
        let Some((key, text)) = self.find(key) else {
            return Ok(default.into());
        };
        // Java also reads hexadecimal floats.
        if text.contains("0x") || text.contains("0X") {
            return Err(Stop::Unsure);
        }
        let text = java_trim(&text);
        match text
            .strip_suffix(['f', 'F', 'd', 'D'])
            .unwrap_or(text)
            .parse::<f32>()
        {
            Ok(fraction) if (0.0..1.0).contains(&fraction) => Ok(fraction.into()),
            Ok(other) => Err(Stop::Invalid(
                key,
                format!("a fraction must be at least 0 and below 1, not {other}"),
            )),
            Err(_) => Err(Stop::Unparsable(key)),
        }
    }

    fn size(&self, key: Key) -> Result<Option<u64>, Stop> {
        self.parse(key, flink_size)
    }

    /// A Java `int` that is not negative.
    fn count(&self, key: Key) -> Result<Option<u64>, Stop> {
        self.parse(key, |text| text.parse::<i32>().ok()?.try_into().ok())
    }

    fn parse(&self, key: Key, parse: fn(&str) -> Option<u64>) -> Result<Option<u64>, Stop> {
        self.find(key)
            .map(|(key, text)| parse(&text).ok_or(Stop::Unparsable(key)))
            .transpose()
    }

    fn spelling(&self, key: Key) -> Option<&'static str> {
        self.find(key).map(|(spelling, _)| spelling)
    }

    fn find(&self, key: Key) -> Option<(&'static str, String)> {
        key.iter()
            .find_map(|&spelling| Some((spelling, (self.get)(spelling)?)))
    }
}
