//! The errors that are common enough to have a fix of their own, wherever they are reported.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::regex;

pub struct Sign {
    pattern: &'static str,
    /// A clause that follows "since", if the error does not speak for itself.
    pub meaning: Option<&'static str>,
    pub fix: &'static str,
    pub rules: &'static [&'static str],
}

/// The way out once a JobManager has failed to restore, after which the operator applies no other
/// change. It is a macro so that `concat!` takes it.
macro_rules! redeploy {
    () => {
        "If the operator does not act on that, also set a new `job.savepointRedeployNonce`, and \
         `job.initialSavepointPath` to the newest snapshot.\n\
         Its path is in `status.jobStatus.upgradeSavepointPath`, or after `Restoring job` in the JobManager's log."
    };
}

/// The first that matches wins.
const SIGNS: &[Sign] = &[
    Sign {
        pattern: "violates PodSecurity",
        meaning: None,
        fix: "Change the pod template, or the namespace's `pod-security.kubernetes.io/enforce` label. If this webhook \
              repaired such pods before, check that it is installed and serves the namespace.",
        rules: &["pod/security"],
    },
    Sign {
        pattern: "exceeded quota",
        meaning: None,
        fix: "Raise the ResourceQuota, free some of it, or make the job smaller.",
        rules: &["quota/"],
    },
    Sign {
        pattern: r"failed quota|(?:maximum|minimum) \S+ usage per|limit to request ratio",
        meaning: None,
        fix: "Give each container the requests and limits that the namespace's quota and LimitRange ask for.",
        rules: &["quota/container", "limit-range/"],
    },
    Sign {
        pattern: r#"serviceaccount "\S+" not found"#,
        meaning: None,
        fix: "Create the ServiceAccount, or correct `spec.serviceAccount`.",
        rules: &["rbac/service-account"],
    },
    Sign {
        pattern: r#"forbidden: User "|^[A-Z]+ /\S+ is forbidden$|cannot set blockOwnerDeletion"#,
        meaning: Some("a permission is missing"),
        fix: "Grant it to the ServiceAccount. `flink-admission rbac` prints the Roles that a job needs.",
        rules: &[
            "rbac/jobmanager",
            "rbac/taskmanager",
            "rbac/operator",
            "rbac/owner-references",
        ],
    },
    Sign {
        pattern: "failed calling webhook",
        meaning: None,
        fix: "Bring that webhook's server back, or remove its webhook configuration.",
        rules: &[],
    },
    Sign {
        pattern: r#"(?i)persistentvolumeclaim "\S+" not found"#,
        meaning: None,
        fix: "Correct its name in the pod template, or create it. A new claim has none of the state that was on the old one.",
        rules: &["reference/missing"],
    },
    Sign {
        pattern: r#"(?i)(?:secret|configmap|runtimeclass) "\S+" not found|no PriorityClass with name"#,
        meaning: None,
        fix: "Create it, or correct its name in the pod template.",
        rules: &["reference/missing"],
    },
    Sign {
        pattern: r"couldn't find key|references non-existent \w+ key",
        meaning: None,
        fix: "Add the key, or correct its name in the pod template.",
        rules: &["reference/key"],
    },
    Sign {
        pattern: "container has runAsNonRoot",
        meaning: None,
        fix: "Set `runAsUser`, which is 9999 for the official images. If this webhook did so before, check that it is \
              installed and serves the namespace.",
        rules: &[],
    },
    Sign {
        pattern: r"JAR file does not exist|Jar file '.*' does not exist",
        meaning: Some("the jar is not in the image"),
        fix: "Correct `job.jarURI`, or add the jar to the image. No volume may be mounted over it.",
        rules: &[
            "job/jar-path",
            "standalone/hidden-jar",
            "pod/hidden-directory",
        ],
    },
    Sign {
        pattern: "entry point class '.*' was not found|Could not find the provided job class",
        meaning: Some("the entry class is not in the jar"),
        fix: "Correct `job.entryClass`, with its package. `jar tf` lists a jar's classes.",
        rules: &["standalone/hidden-jar"],
    },
    Sign {
        pattern: "Neither a 'Main-Class', nor a 'program-class'",
        meaning: Some("the jar names no entry class"),
        fix: "Set `job.entryClass`.",
        rules: &[],
    },
    Sign {
        pattern: "Could not find a file system implementation for scheme",
        meaning: Some("a file system's plugin is missing"),
        fix: "Ask for it with the annotation `flink-admission/plugins`, such as `s3-fs-presto`.",
        rules: &["state/file-system", "session-job/file-system"],
    },
    Sign {
        pattern: "UnsupportedClassVersionError",
        meaning: Some("a class was built for a newer Java"),
        fix: "Use an image with that Java, or build the jar for the image's.",
        rules: &[],
    },
    Sign {
        pattern: "InaccessibleObjectException",
        meaning: Some("Java lacks an `--add-opens`"),
        fix: "Add it to `env.java.opts.all`, which replaces the image's own list.",
        rules: &["config/java-options"],
    },
    Sign {
        pattern: "ClassNotFoundException|NoClassDefFoundError|NoSuchMethodError",
        meaning: Some("a library is missing or has another version"),
        fix: "Add it to the job's jar or to /opt/flink/lib, in the version for the image's Flink.",
        rules: &["spec/image-version", "pod/hidden-directory"],
    },
    Sign {
        pattern: "Read-only file system",
        meaning: None,
        fix: "Name the directory in the annotation `flink-admission/writable-paths`, and check that this webhook \
              serves the namespace.",
        rules: &["pod/writable-path"],
    },
    Sign {
        pattern: "OutOfMemoryError|OOMKilled",
        meaning: Some("it ran out of memory"),
        fix: "Raise `resource.memory`. After OOMKilled, also raise `memory.jvm-overhead.fraction` for that role.",
        rules: &["memory/"],
    },
    Sign {
        pattern: "IllegalConfigurationException: .*[Mm]emory",
        meaning: Some("the memory settings do not add up"),
        fix: "Raise `resource.memory`, or lower the parts that the error names.",
        rules: &["memory/"],
    },
    Sign {
        pattern: "Cannot map checkpoint/savepoint state",
        meaning: Some("the saved state does not fit the job"),
        fix: concat!(
            "Give the operator its earlier uid.\n",
            redeploy!(),
            "\nOr redeploy with `job.allowNonRestoredState`, which loses that operator's state."
        ),
        rules: &[],
    },
    Sign {
        pattern: "Max parallelism mismatch|The maximum parallelism .*(?:changed|is lower)|Unrecognized checkpoint version",
        meaning: Some("the saved state does not fit the job"),
        fix: concat!(
            "Put the maximum parallelism, the parallelism or the Flink version back as it was.\n",
            redeploy!()
        ),
        rules: &[],
    },
    Sign {
        pattern: "Unexpected state handle type",
        meaning: Some("the saved state is another state backend's"),
        fix: "Put the state backend back as it was. To change it, upgrade with a canonical savepoint.",
        rules: &[],
    },
    Sign {
        pattern: "Cannot find checkpoint or savepoint file",
        meaning: Some("the state to restore is missing"),
        fix: concat!(
            "Bring the files or their volume back, or correct the path. An older snapshot loses all state since then.\n",
            redeploy!()
        ),
        rules: &["state/ephemeral"],
    },
    Sign {
        pattern: "HA metadata (?:is )?not available|Manual restore required",
        meaning: None,
        fix: concat!(
            "If you switched high availability off, revert that change: the job then comes back with its state. \
             Otherwise, undo what kept it from restoring.\n",
            redeploy!()
        ),
        rules: &[],
    },
    Sign {
        pattern: "NoResourceAvailableException",
        meaning: Some("it has too few slots"),
        fix: "Check that its TaskManagers start and reach the JobManager, and that they have a slot for each task.",
        rules: &["quota/", "node/fit"],
    },
];

static PATTERNS: LazyLock<Vec<Regex>> =
    LazyLock::new(|| SIGNS.iter().map(|sign| regex(sign.pattern)).collect());

/// Flink creates its Deployment before its ConfigMaps, a new quota has no status, the kubelet's
/// caches take a moment, and a job takes a while to appear.
static PASSING: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        "configmap .+(?:flink-config|pod-template|hadoop-config)-.+ not found|status unknown for quota\
         |failed to sync \\w+ cache|Job Not Found",
    )
});

/// The sign in a chain of errors, with the innermost error that shows it.
pub fn find(chain: &[String]) -> Option<(&'static Sign, &str)> {
    SIGNS.iter().zip(&*PATTERNS).find_map(|(sign, pattern)| {
        let message = chain.iter().rfind(|message| pattern.is_match(message))?;
        Some((sign, message.as_str()))
    })
}

/// Whether a healthy start reports this too.
pub fn passes_by_itself(message: &str) -> bool {
    PASSING.is_match(message)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::rules::RuleId;

    #[test]
    fn every_rule_that_a_sign_names_exists() {
        let ids = SIGNS.iter().flat_map(|sign| sign.rules);
        for id in ids.filter(|id| !id.ends_with('/')) {
            assert!(id.parse::<RuleId>().is_ok(), "{id}");
        }
    }
}
