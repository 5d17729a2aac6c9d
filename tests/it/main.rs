//! Tests that drive the binary as its users do.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a test's helpers fail by panicking"
)]
#![cfg_attr(
    not(feature = "lab"),
    allow(dead_code, reason = "some helpers serve only the lab's tests")
)]

mod architecture;
mod check;
mod docs;
mod explain;
mod install_plugins;
#[cfg(feature = "lab")]
mod lab;
mod limits;
mod mutate;
mod operator;
mod plan;
mod rbac;
mod roots;
mod rules;
mod secrets;
mod server;
mod sources;
mod stored;
mod support;
mod verdict;
mod why;
