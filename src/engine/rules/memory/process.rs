//! A role's memory options, with the size that the spec's fields state laid over them.

use crate::{
    flink::{EffectiveSpec, FlinkVersion, Role, size},
    path::FieldPath,
};

pub struct Process<'a> {
    spec: &'a EffectiveSpec<'a>,
    key: &'static str,
    stated: Option<u64>,
    /// Where its size is set.
    pub path: FieldPath,
    pub version: FlinkVersion,
}

impl<'a> Process<'a> {
    /// None if the stated size cannot be read, which `memory/size` reports.
    pub fn of(spec: &'a EffectiveSpec<'a>, role: Role) -> Option<Self> {
        let key = role.choose(
            "jobmanager.memory.process.size",
            "taskmanager.memory.process.size",
        );
        let (stated, path) = match spec.memory(role) {
            Some((text, path)) => (Some(size::resource_memory(&text)?), path),
            None => (None, spec.option_path(key)),
        };
        Some(Self {
            spec,
            key,
            stated,
            path,
            version: spec.version.unwrap_or(FlinkVersion(1, 20)),
        })
    }

    pub fn get(&self, key: &str) -> Option<String> {
        match self.stated {
            Some(bytes) if key == self.key => Some(bytes.to_string()),
            _ => self.spec.conf.get(key).map(Into::into),
        }
    }
}
