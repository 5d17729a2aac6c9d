//! The `injection` part of the configuration.

use std::{collections::BTreeMap, num::NonZeroU32};

use serde::Deserialize;

use crate::{engine::plugins::settings::Size, kubernetes::Name};

/// The user that owns `/opt/flink` in Flink's image and in the operator's.
pub const FLINK_USER: u32 = 9999;

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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

/// The same keys in an override, where each may be unset.
#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Changes {
    mode: Option<Mode>,
    image: Option<String>,
    image_pull_policy: Option<PullPolicy>,
    image_pull_secrets: Option<Vec<Name>>,
    run_as_user: Option<NonZeroU32>,
    size_limit: Option<Size>,
    size_limits: BTreeMap<String, Size>,
}

impl Changes {
    pub fn over(&self, general: &Settings) -> Settings {
        let pull_secrets = self.image_pull_secrets.as_ref();
        let mut size_limits = general.size_limits.clone();
        size_limits.extend(self.size_limits.clone());
        Settings {
            mode: self.mode.unwrap_or(general.mode),
            image: self.image.as_ref().unwrap_or(&general.image).clone(),
            image_pull_policy: self.image_pull_policy.or(general.image_pull_policy),
            image_pull_secrets: pull_secrets.unwrap_or(&general.image_pull_secrets).clone(),
            run_as_user: self.run_as_user.or(general.run_as_user),
            size_limit: self
                .size_limit
                .as_ref()
                .or(general.size_limit.as_ref())
                .cloned(),
            size_limits,
        }
    }
}

impl Settings {
    pub fn user(&self) -> i64 {
        self.run_as_user.map_or(FLINK_USER, NonZeroU32::get).into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Every pod of Flink or its operator that needs it is injected.
    Auto,
    /// Only pods with our annotations or our label are.
    Requested,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
