//! Reads `ingress.template`, which the operator parses with `java.net.URL`.

use std::net::Ipv6Addr;

use crate::engine::rules::prelude::*;
use crate::flink::EffectiveSpec;

pub static CHECK: Check = Check {
    rule: Rule {
        id: "spec/ingress",
        severity: Severity::Deny,
        basis: Basis::Operator,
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
        Some(template) if !gives_url(&filled(template, &workload.spec)) => {
            "The template gives no URL"
        }
        Some(_) => return,
    };
    report.at(
        workload.spec.path(field::INGRESS_TEMPLATE),
        format!("{problem}, so the operator would refuse it."),
    );
}

/// The operator fills in both placeholders, in any letter case. Nothing below depends on the case
/// of the rest.
fn filled(template: &str, spec: &EffectiveSpec) -> String {
    template
        .to_ascii_lowercase()
        .replace("{{name}}", spec.name)
        .replace("{{namespace}}", spec.namespace)
}

/// Java takes nearly anything for a host. It refuses a port that is no number, and brackets around
/// no IPv6 address.
fn gives_url(text: &str) -> bool {
    let address = ["http://", "https://"]
        .iter()
        .find_map(|scheme| text.strip_prefix(scheme))
        .unwrap_or(text);
    let authority = address
        .trim_end_matches(|c| c <= ' ')
        .split(['/', '?', '#'])
        .next()
        .unwrap_or_default();
    let ([host_and_port] | [_, host_and_port]) = authority.splitn(3, '@').collect::<Vec<_>>()[..]
    else {
        return true;
    };
    let (is_host, port) = if let Some(rest) = host_and_port.strip_prefix('[') {
        let Some((address, port)) = rest.split_once(']') else {
            return false;
        };
        (
            address
                .split('%')
                .next()
                .is_some_and(|address| address.parse::<Ipv6Addr>().is_ok()),
            port,
        )
    } else {
        let (host, port) =
            host_and_port.split_at(host_and_port.find(':').unwrap_or(host_and_port.len()));
        (
            !host.contains(|c: char| c.is_ascii_control() || matches!(c, '[' | '\\')),
            port,
        )
    };
    let is_port =
        |digits: &str| digits.is_empty() || digits.parse::<i32>().is_ok_and(|port| port >= -1);
    is_host && (port.is_empty() || port.strip_prefix(':').is_some_and(is_port))
}
