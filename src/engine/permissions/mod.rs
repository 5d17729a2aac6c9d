//! Which permissions a resource needs, and what to say and do about those that are missing.
//!
//! [`table`] lists them, in the form that [`row`] defines. [`needs`] picks the rows whose
//! [`conditions`] hold and makes them questions, the cluster answers, [`confirm`] picks the refusals
//! to ask about again, and [`gaps`] turns the answers into findings.
//! [`minimal`] writes the roles that meet them.

mod conditions;
mod confirm;
mod gaps;
pub mod minimal;
mod needs;
pub mod row;
mod rules;
pub mod table;

pub use self::{
    confirm::unconfirmed,
    gaps::findings,
    needs::{Need, cluster_needs, namespace_needs, needs, operator_needs, possible_needs},
    rules::RULES,
};
