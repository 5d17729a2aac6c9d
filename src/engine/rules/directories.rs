//! What the rules on the checkpoint and savepoint directories share.

use crate::flink::{EffectiveSpec, Kind, configuration::Names};

/// Why the operator's validator finds no such directory, as a clause.
pub fn why_unseen(spec: &EffectiveSpec, names: Names) -> String {
    let old_name = names[1];
    match spec.conf.find(names) {
        Some((key, value)) if !value.trim().is_empty() && key == names[0] => {
            format!("this release knows the option only as `{old_name}`")
        }
        Some((_, value)) if !value.trim().is_empty() && spec.kind == Kind::SessionJob => {
            format!(
                "this release looks for `{old_name}` only in the session cluster's configuration"
            )
        }
        _ => "the spec sets none".into(),
    }
}
