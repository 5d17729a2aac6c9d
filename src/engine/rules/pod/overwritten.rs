//! Reports the fields of a template that Flink replaces with something else.

use crate::{
    engine::rules::{
        pods::{self, Fault},
        prelude::*,
    },
    flink::pod::{Overwritten, What},
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "pod/overwritten",
        severity: Severity::Warn,
        basis: Basis::Pods,
        cause: "A template sets something that Flink replaces, such as the label `app`, or the `command` or \
                `resources` of its own container.",
        fix: "Remove it from the template.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    let spec = &workload.spec;
    pods::report_placed(workload, report, |pod| {
        let fault = |Overwritten { path, in_pod, what }| {
            let source = pod.pod.origin(spec, &in_pod);
            let by = if source == spec.root() {
                "Flink replaces this with its own value".into()
            } else {
                format!("`{source}` replaces this")
            };
            Fault {
                path,
                clause: format!("{by}, so it has no effect"),
                fix: fix(what).map(Into::into),
                doubt: None,
            }
        };
        pod.pod.overwritten(spec).into_iter().map(fault).collect()
    });
}

fn fix(what: What) -> Option<&'static str> {
    Some(match what {
        What::SelectorLabel => {
            "Flink finds its pods by `app`, `component` and `type`. Use another label, such as `app.kubernetes.io/name`."
        }
        What::ServiceAccount => "Name it in `spec.serviceAccount`.",
        What::HostNetwork | What::DnsPolicy => {
            "Set `kubernetes.hostnetwork.enabled`, which decides both `hostNetwork` and `dnsPolicy`."
        }
        What::Image => "Name it in `spec.image`.",
        What::PullPolicy => "Set `spec.imagePullPolicy`.",
        What::Command => "Name your own entry point in `kubernetes.entry.path`.",
        What::Args => "Give the job's arguments in `job.args`.",
        What::Resource => {
            "Set the role's `resource`. A limit is its request times an option such as `kubernetes.taskmanager.cpu.limit-factor`."
        }
        What::Entry => return None,
    })
}
