//! Questions about what a ServiceAccount may do, and Kubernetes' RBAC authorizer over manifests.

mod question;
mod roles;

pub use self::{
    question::{Access, Question, ServiceAccount, user_name},
    roles::{Decision, Roles},
};
