//! An admission webhook for the Apache Flink Kubernetes Operator's resources.
//!
//! The interface is the command line and the HTTP routes. `docs/architecture.md` is the map of the inside.

mod admission;
mod check;
mod cli;
mod cluster;
mod config;
mod finding;
mod flink;
mod inject;
mod json;
mod keys;
mod manifest;
mod name;
mod normalize;
mod path;
mod plugins;
mod pod_security;
mod rbac;
mod rules;
mod server;
mod tls;
mod yaml;

#[cfg(any(test, fuzzing))]
pub mod fuzz;
#[cfg(test)]
mod generated;

pub use cli::main;
