pub mod download;
pub mod install;
