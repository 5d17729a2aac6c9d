//! Reads the `--config` file and the operators' files, and picks up edits. `engine::config` has the
//! keys.

mod load;
mod watch;

pub use self::{
    load::{Error, Read, load, load_from, read_defaults},
    watch::watch,
};
