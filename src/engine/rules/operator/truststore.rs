//! Finds the truststore for REST on a mount of Flink's pods. The operator's REST client opens that
//! path in its own pod.

use crate::engine::rules::prelude::*;
use crate::flink::{Role, mount, release};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "operator/truststore",
        severity: Severity::Warn,
        basis: Basis::Operator,
        cause: "REST is served over TLS with a truststore that is mounted in Flink's pods. The operator \
                       needs one in its own pod, or it can neither observe nor upgrade the job.",
        fix: "Mount the truststore at the same path in the operator's pod. From operator 1.8, its chart's \
                     `tls.create` gives it one for all jobs.",
    },
    kinds: CLUSTERS,
    run,
};

const ENABLED: &[&str] = &["security.ssl.rest.enabled", "security.ssl.enabled"];
const TRUSTSTORE: &[&str] = &["security.ssl.rest.truststore", "security.ssl.truststore"];
/// Where the operator's chart mounts its stores. Whoever uses the same path has set that up.
const IN_THE_CHART: &str = "/opt/flink/tls-cert";

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    let (Some((key, store)), Some(pod)) =
        (spec.conf.find(TRUSTSTORE), workload.pod(Role::JobManager))
    else {
        return;
    };
    let follows_the_chart = mount::is_within(store, IN_THE_CHART)
        && workload.operator_may(release::HAS_ITS_OWN_TRUSTSTORE);
    if spec.conf.is(ENABLED, "true") && !follows_the_chart && mount::is_mounted(pod, store) {
        let message = "The truststore is mounted in Flink's pods, but the operator's REST client opens it in the \
                       operator's pod. Unless that has a truststore too, the job would be neither observed nor upgraded.";
        report.at(spec.option_path(key), message);
    }
}
