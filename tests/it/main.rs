//! Tests that drive the binary as its users do.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a test's helpers fail by panicking"
)]

mod architecture;
mod background_audit;
mod cases;
mod chart;
mod check;
mod explain;
mod install_plugins;
mod kubectl_like;
mod limits;
mod live;
mod mutate;
mod operator;
mod rbac;
mod rules;
mod secrets;
mod server;
mod sources;
mod stored;
mod support;
mod verdict;
mod why;
