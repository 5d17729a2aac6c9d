//! Reads the `--config` file and the operators' files, and picks up edits. `engine::config` has the
//! keys.

mod load;
mod watch;

pub use self::{
    load::{Error, load},
    watch::watch,
};
