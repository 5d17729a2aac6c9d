//! Tests that need an API server, helm or upstream's data.
//!
//! `make test-lab` runs the tests in every module that is named `lab` or `conformance`.

mod background_audit;
mod cases;
mod chart;
mod kubectl_like;
mod live;
mod why;
