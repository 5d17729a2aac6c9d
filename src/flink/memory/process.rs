//! A role's memory options, with the size that the spec's fields state laid over them.

use super::{MemoryError, check, heap::suggested_size};
use crate::{
    flink::{EffectiveSpec, FlinkVersion, Role, size},
    path::FieldPath,
};

const NETWORK_MAX: &str = "taskmanager.memory.network.max";

pub struct Process {
    pub role: Role,
    /// What [`check`] says of its memory.
    pub heap: Result<Option<u64>, MemoryError>,
    /// In bytes, if a field of the spec gives its size.
    stated: Option<u64>,
}

impl Process {
    /// None if the stated size cannot be read, which `memory/size` reports.
    pub fn of(spec: &EffectiveSpec, role: Role) -> Option<Self> {
        let stated = match spec.memory(role) {
            Some(text) => Some(size::resource_memory(&text)?),
            None => None,
        };
        let (get, version) = (options(spec, role, stated), version(spec));
        let mut heap = check(role, version.0, &get);
        // Before 1.17 the network's share stopped at 1g. The arithmetic is the later releases', so
        // both must fail.
        if heap.is_err() && version < FlinkVersion(1, 17) {
            let capped = |key: &str| get(key).or_else(|| (key == NETWORK_MAX).then(|| "1g".into()));
            if check(role, version.0, &capped).is_ok() {
                heap = Ok(None);
            }
        }
        Some(Self { role, heap, stated })
    }

    pub fn is_sized_by_a_field(&self) -> bool {
        self.stated.is_some()
    }

    /// Where its size is set.
    pub fn path(&self, spec: &EffectiveSpec) -> FieldPath {
        if self.is_sized_by_a_field() {
            spec.memory_path(self.role)
        } else {
            spec.option_path(size_option(self.role))
        }
    }

    /// A size that works with the other settings unchanged, and leaves room for a job.
    pub fn suggested_size(&self, spec: &EffectiveSpec) -> Option<u64> {
        let get = options(spec, self.role, self.stated);
        suggested_size(self.role, version(spec).0, &get)
    }
}

fn options(
    spec: &EffectiveSpec,
    role: Role,
    stated: Option<u64>,
) -> impl Fn(&str) -> Option<String> {
    move |key| match stated {
        Some(bytes) if key == size_option(role) => Some(bytes.to_string()),
        _ => spec.conf.get(key).map(Into::into),
    }
}

fn size_option(role: Role) -> &'static str {
    role.choose(
        "jobmanager.memory.process.size",
        "taskmanager.memory.process.size",
    )
}

fn version(spec: &EffectiveSpec) -> FlinkVersion {
    spec.version.unwrap_or(FlinkVersion(1, 20))
}
