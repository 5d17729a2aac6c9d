//! The admission webhook: [`review`] and [`response`] are the wire types, [`admit`] takes a review
//! through the engine, [`server`] serves it, and [`tls`] keeps its certificate current.

pub mod admit;
pub mod response;
pub mod review;
pub mod server;
pub mod tls;
