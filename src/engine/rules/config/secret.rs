//! Reads the keys of `flinkConfiguration`. No value is ever repeated.

use crate::engine::rules::prelude::*;

pub static CHECK: Check = Check {
    rule: Rule {
        id: "config/secret",
        severity: Severity::Warn,
        basis: Basis::Object,
        cause: "A password or key is written out in `flinkConfiguration`, from where it is copied into a \
                ConfigMap and the status.",
        fix: "Give it to the pods from a Secret, as an environment variable or a mounted file, or use the \
                cloud's workload identity.",
    },
    kinds: JOBS,
    run,
};

const ENDINGS: [&str; 10] = [
    "password",
    "secret",
    "secret-key",
    "secret.key",
    "secretkey",
    "secret_access_key",
    "apikey",
    "api-key",
    ".token",
    "-token",
];

fn run(workload: &Workload, report: &mut Report) {
    for (key, value) in &workload.spec.conf.own {
        let name = key.to_ascii_lowercase();
        let is_secret = ENDINGS.iter().any(|ending| name.ends_with(ending))
            || name.starts_with("fs.azure.account.key.");
        let is_placeholder =
            matches!(value.trim(), "" | "true" | "false") || value.starts_with('$');
        if is_secret && !is_placeholder {
            let message = "A secret is written out here, for all who may read this resource or its ConfigMap.";
            report.at(workload.spec.option_path(key), message);
        }
    }
}
