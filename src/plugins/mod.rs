//! Plugins: what an annotation asks for, and how the init container fetches it.

pub mod download;
pub mod install;
pub mod item;
pub mod settings;

pub use settings::Settings;
