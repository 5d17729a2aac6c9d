//! Reads a session job's `job.jarURI`, which the operator fetches itself. It may hold a token, so
//! it is not repeated.

use url::{Host, Url};

use crate::{
    engine::rules::prelude::*,
    flink::{release, uri},
    text::quoted_part,
};

pub static CHECK: Check = Check {
    rule: Rule {
        id: "session-job/jar-uri",
        severity: Severity::Deny,
        basis: Basis::Operator,
        cause: "The operator cannot fetch a session job's jar. It never reads `local:`, and from 1.15 it uses only the \
                schemes that it allows, and no private address.",
        fix: "Use an `https` URL, or add the scheme to \
                `kubernetes.operator.user.artifacts.allowed-schemes` in the operator's configuration.",
    },
    kinds: &[Kind::SessionJob],
    run,
};

const SCHEMES: &str = "kubernetes.operator.user.artifacts.allowed-schemes";
const RESTRICTED_HOSTS: &str = "kubernetes.operator.user.artifacts.disallow-restricted-hosts";

fn run(workload: &Workload, report: &mut Report) {
    let Some(jar) = workload.spec.string(field::JAR_URI) else {
        return;
    };
    if uri::scheme(jar).is_some_and(|scheme| scheme == "local") {
        let message = "The operator fetches a session job's jar itself, and cannot read `local:` or anything else in \
                       the cluster's image, so the job would never be submitted.";
        let fix = "Serve the jar over `https`.\n\
                   Or put it in `/opt/flink/lib` of the cluster's image, leave out `jarURI` and set `entryClass`. A \
                   cluster without high availability loses its jobs on a new image, so suspend them with a savepoint first.";
        report
            .at(workload.spec.path(field::JAR_URI), message)
            .fix(fix);
        return;
    }
    if !workload.operator_may(release::CHECKS_JAR_URI) {
        return;
    }
    let doubt = workload.doubt_about_release(release::CHECKS_JAR_URI);
    let path = || workload.spec.path(field::JAR_URI);
    let Some(scheme) = uri::scheme(jar).filter(|_| uri::is_java_uri(jar)) else {
        let finding = report.at(
            path(),
            "The operator refuses what is not a URI with a scheme.",
        );
        finding
            .fix("Write a whole URL, with special characters percent-encoded.")
            .doubt(doubt);
        return;
    };
    if !is_listed(workload, &scheme) {
        let message = format!(
            "The operator refuses the scheme {}, which is not on its list.",
            quoted_part(jar.split(':').next().unwrap_or_default(), jar)
        );
        report
            .at(path(), message)
            .doubt(doubt)
            .doubt(workload.doubt_about_defaults());
        return;
    }
    if !matches!(&*scheme, "http" | "https") || workload.operator.is(RESTRICTED_HOSTS, "false") {
        return;
    }
    let finding = if uri::java_host(jar).is_none() {
        let message =
            "The operator refuses a URL in which Java finds no host. A host name may hold no `_`.";
        report
            .at(path(), message)
            .fix("Write a DNS name or an address after the `//`.")
    } else if is_private(jar) {
        let fix = format!("Set `{RESTRICTED_HOSTS}: false` in the operator's configuration.");
        report
            .at(
                path(),
                "The operator refuses to fetch from a private address.",
            )
            .fix(fix)
    } else {
        return;
    };
    finding.doubt(doubt).doubt(workload.doubt_about_defaults());
}

/// Whether a scheme is on the operator's allow-list.
pub(super) fn is_listed(workload: &Workload, scheme: &str) -> bool {
    let mut allowed = workload
        .operator
        .setting(SCHEMES)
        .unwrap_or("https")
        .split(|c| !uri::is_scheme_character(c));
    allowed.any(|allowed| allowed.eq_ignore_ascii_case(scheme))
}

/// The operator also resolves names. What they resolve to in its pod is not known here.
fn is_private(jar: &str) -> bool {
    Url::parse(jar).is_ok_and(|url| match url.host() {
        Some(Host::Ipv4(ip)) => {
            ip.is_private()
                || ip.is_loopback()
                || ip.is_link_local()
                || ip.is_unspecified()
                || ip.is_multicast()
        }
        Some(Host::Ipv6(ip)) => {
            ip.is_loopback()
                || ip.is_unicast_link_local()
                || ip.is_unspecified()
                || ip.is_multicast()
        }
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    })
}
