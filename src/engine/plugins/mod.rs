//! Which plugins an annotation asks for, and where the configuration lets them come from.

pub mod item;
pub mod settings;

pub use settings::Settings;
