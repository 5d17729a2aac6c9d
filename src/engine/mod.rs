//! Every decision, as pure functions. The server and the commands gather the facts, and the engine
//! does the rest.
//!
//! A create or an update of a Flink resource takes these steps:
//!
//! 1. [`Change::new`] compares the [`Resource`] with the stored one, and says what the job is about
//!    to go through.
//! 2. The caller fetches a [`Context`].
//! 3. [`Admission::prepare`] builds one [`Workload`](workload::Workload) for each operator that may
//!    apply. `/mutate` stops here.
//! 4. The caller puts the workloads' questions to the cluster, and gets [`Facts`].
//! 5. [`Admission::evaluate`] runs the rules, and [`policy`] gives each finding its severity.
//!
//! Each module uses only those that `tests/it/architecture.rs` lists before it.

mod admission;
pub mod audit;
mod carry;
mod change;
pub mod config;
pub mod facts;
pub mod finding;
pub mod inject;
pub mod keys;
mod nulls;
pub mod operator;
mod overrides;
mod ownership;
pub mod permissions;
pub mod plugins;
pub mod policy;
pub mod resource;
pub mod rules;
pub mod workload;

#[cfg(test)]
mod tests;

pub use self::{
    admission::{Admission, Outcome, admit_deletion, admit_pod, admit_status, combine},
    change::{Change, Intent},
    config::Config,
    facts::{Context, Fact, Facts},
    resource::Resource,
};
