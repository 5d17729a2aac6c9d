//! An admission webhook for the Apache Flink Kubernetes Operator's resources.

mod flink;
mod path;
mod plugins;
mod pod_security;
mod tls;
