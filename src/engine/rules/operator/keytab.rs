//! Finds a Kerberos keytab on a mount of Flink's pods. The operator reads that path in its own pod,
//! to copy the file into a Secret.

use crate::engine::rules::prelude::*;
use crate::flink::{Role, mount};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "operator/keytab",
        severity: Severity::Warn,
        basis: Basis::Operator,
        cause: "A Kerberos keytab is mounted in Flink's pods, and the operator looks for it in its own. If \
                       it is not there too, the pods wait for a Secret that is never made.",
        fix: "Set `kubernetes.decorator.kerberos-mount.enabled: \"false\"`, so that the pods use their own \
                     mount.",
    },
    kinds: CLUSTERS,
    run,
};

const KEYTAB: &[&str] = &["security.kerberos.login.keytab", "security.keytab"];
const PRINCIPAL: &[&str] = &["security.kerberos.login.principal", "security.principal"];
const DECORATOR: &str = "kubernetes.decorator.kerberos-mount.enabled";

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    let (Some((key, keytab)), Some(pod)) = (spec.conf.find(KEYTAB), workload.pod(Role::JobManager))
    else {
        return;
    };
    let is_copied = spec.conf.value(PRINCIPAL).is_some()
        && !(spec.is_native() && spec.conf.is(&[DECORATOR], "false"));
    if !is_copied || !mount::is_mounted(pod, keytab) {
        return;
    }
    let message = "The keytab is mounted in Flink's pods, but the operator reads this path in its own pod. Unless the \
                   file is there too, the pods would wait for a Secret that is never made.";
    let finding = report.at(spec.option_path(key), message);
    if !spec.is_native() {
        finding.fix(format!(
            "Mount the keytab at the same path in the operator's pod. Standalone mode ignores `{DECORATOR}`."
        ));
    }
}
