//! An admission webhook for the Apache Flink Kubernetes Operator's resources.

mod path;
mod plugins;
mod tls;
