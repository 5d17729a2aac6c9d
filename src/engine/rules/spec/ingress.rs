//! Reads `ingress.template`, which the operator parses with `java.net.URL`.

use crate::{
    engine::rules::{Basis, CLUSTERS, Check, Report, Rule, Severity, Workload},
    flink::field,
};

pub(in crate::engine::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "spec/ingress",
        severity: Severity::Deny,
        basis: Basis::Object,
        cause: "`ingress` has no `template`, or one that gives no URL.",
        fix: "Write a host, a path or both, such as `{{name}}.{{namespace}}.example.org`.",
    },
    kinds: CLUSTERS,
    run,
};

fn run(workload: &Workload, report: &mut Report) {
    if !workload.spec.has(field::INGRESS) {
        return;
    }
    let problem = match workload.spec.string(field::INGRESS_TEMPLATE) {
        None => "The ingress has no template",
        Some(template) if !gives_url(template) => "The template gives no URL",
        Some(_) => return,
    };
    report.at(
        workload.spec.path(field::INGRESS_TEMPLATE),
        format!("{problem}, so the operator would refuse it."),
    );
}

/// Java takes nearly anything for a host. It refuses a port that is no number, and an open bracket.
fn gives_url(template: &str) -> bool {
    let address =
        ["http://", "https://"].iter().find_map(|scheme| template.strip_prefix(scheme)).unwrap_or(template);
    let authority = address.trim_end().split(['/', '?', '#']).next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default();
    let after_host =
        if host.starts_with('[') { host.split_once(']').map(|(_, rest)| rest) } else { Some(host) };
    after_host.is_some_and(|rest| {
        // A name or a namespace, which replaces `{{…}}`, can be all digits.
        rest.split_once(':')
            .is_none_or(|(_, port)| port.is_empty() || port.contains("{{") || port.parse::<i32>().is_ok())
    })
}
