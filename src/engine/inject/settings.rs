//! The `injection` part of the configuration.

use std::{collections::BTreeMap, num::NonZeroU32};

use serde::Deserialize;

use crate::{engine::plugins::settings::Size, kubernetes::Name};

/// The user that owns `/opt/flink` in Flink's image and in the operator's.
pub const FLINK_USER: u32 = 9999;

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    pub mode: Mode,
    /// This program's image, for the init container that downloads plugins.
    pub image: String,
    pub image_pull_policy: Option<PullPolicy>,
    pub image_pull_secrets: Vec<Name>,
    /// The user that owns the images' files, and that a container with none is given.
    pub run_as_user: Option<NonZeroU32>,
    pub size_limit: Option<Size>,
    /// Limits that replace `size_limit` for single paths.
    pub size_limits: BTreeMap<String, Size>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            mode: Mode::Auto,
            image: concat!("flink-admission:", env!("CARGO_PKG_VERSION")).into(),
            image_pull_policy: None,
            image_pull_secrets: Vec::new(),
            run_as_user: None,
            size_limit: None,
            size_limits: BTreeMap::new(),
        }
    }
}

impl Settings {
    pub fn user(&self) -> i64 {
        self.run_as_user.map_or(FLINK_USER, NonZeroU32::get).into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Every pod of Flink or its operator that needs it is injected.
    Auto,
    /// Only pods with our annotations or our label are.
    Requested,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub enum PullPolicy {
    Always,
    IfNotPresent,
    Never,
}

impl PullPolicy {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Always => "Always",
            Self::IfNotPresent => "IfNotPresent",
            Self::Never => "Never",
        }
    }
}
