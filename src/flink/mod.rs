//! A pure model of Flink and its operator: configuration, templates, memory and versions.

pub mod configuration;
mod defaults;
pub mod diff;
pub mod image;
mod kind;
pub mod memory;
pub mod merge;
pub mod pod;
mod resource;
mod role;
pub mod size;
pub mod uri;
mod version;

pub use self::{
    configuration::{Configuration, HighAvailability},
    defaults::Defaults,
    kind::{API_VERSION, GROUP, Kind},
    resource::{Resource, Written},
    role::Role,
    version::{FlinkVersion, Releases},
};
