//! Pure models of Kubernetes. Pod Security and the RBAC authorizer are each tested against a real
//! API server.

mod name;
mod namespace;
pub mod pod_security;
pub mod rbac;

pub use self::{name::Name, namespace::Namespace};
