//! Reads the autoscaler's numbers and excluded periods, if it is on.

use crate::{
    engine::rules::{Basis, Check, JOBS, Report, Rule, Severity, Workload},
    flink::{Releases, configuration::AUTOSCALER, release},
};

pub(in crate::engine::rules) static CHECK: Check = Check {
    rule: Rule {
        id: "config/autoscaler",
        severity: Severity::Deny,
        basis: Basis::Object,
        cause: "The autoscaler is on, and one of its numbers is out of range or an excluded period is \
                malformed.",
        fix: "Give it a value in range.",
    },
    kinds: JOBS,
    run,
};

const PREFIXES: [&str; 2] = ["job.autoscaler.", "kubernetes.operator.job.autoscaler."];
const TARGET: &[&str] = &["utilization.target", "target.utilization"];

fn run(workload: &Workload, report: &mut Report) {
    if !workload.spec.conf.is(AUTOSCALER, "true") {
        return;
    }
    let find = |names: &[&str]| {
        let mut keys = names.iter().flat_map(|name| PREFIXES.map(|prefix| [prefix, name].concat()));
        keys.find_map(|key| workload.spec.conf.get(&key).map(|value| (key, value)))
    };
    // A target that is not set here may still be set by the operator's defaults, or by a session job's cluster.
    let is_sure =
        workload.spec.defaults.is_some() && (workload.spec.kind.has_pods() || workload.has_configured_job());
    let target = find(TARGET).map_or(is_sure.then_some(0.7), |(_, value)| number(value));
    let ranges: [(&[&str], f64, f64, Releases); 8] = [
        (&["scale-down.max-factor"], 0.0, f64::INFINITY, release::CHECKS_AUTOSCALER),
        (&["scale-up.max-factor"], 0.0, f64::INFINITY, release::CHECKS_AUTOSCALER),
        (&["target.utilization.boundary"], 0.0, f64::INFINITY, release::CHECKS_AUTOSCALER),
        (
            if !workload.operator_may(release::CHECKS_UTILIZATION_RANGE) { &TARGET[1..] } else { &[] },
            0.0,
            f64::INFINITY,
            release::CHECKS_AUTOSCALER,
        ),
        (TARGET, 0.0, 1.0, release::CHECKS_UTILIZATION_RANGE),
        (&["utilization.max"], target.unwrap_or(0.0), 1.0, release::CHECKS_UTILIZATION_RANGE),
        (&["utilization.min"], 0.0, target.unwrap_or(1.0), release::CHECKS_UTILIZATION_RANGE),
        (&["observed-scalability.coefficient-min"], 0.01, 1.0, release::CHECKS_SCALABILITY_COEFFICIENT),
    ];
    for (names, least, most, check) in ranges {
        if let Some((key, value)) = find(names)
            && workload.operator_may(check)
            && number(value).is_none_or(|number| number < least || number > most)
        {
            let range = if most.is_finite() {
                format!("from {least} to {most}")
            } else {
                format!("of {least} or more")
            };
            let message = format!("This is not a number {range}, so the operator would refuse it.");
            report.at(workload.spec.option_path(&key), message).doubt(workload.doubt_about_release(check));
        }
    }
    if let Some((key, periods)) = find(&["excluded.periods"])
        && workload.operator_may(release::CHECKS_EXCLUDED_PERIODS)
        && !periods.starts_with('[')
        && !periods.split(';').all(may_be_period)
    {
        report
            .at(workload.spec.option_path(&key), "A period is malformed, so the operator would refuse it.")
            .fix("Write `09:30:00-10:30:00`, a Quartz cron expression of six fields, or one of each joined by `&&`.")
            .doubt(workload.doubt_about_release(release::CHECKS_EXCLUDED_PERIODS));
    }
}

/// Java allows a type letter after a number.
fn number(text: &str) -> Option<f64> {
    text.trim().trim_end_matches(['d', 'D', 'f', 'F']).parse().ok()
}

/// Tells a daily range from a cron expression by shape alone, and leaves the finer points to the operator.
fn may_be_period(period: &str) -> bool {
    let is_cron = |part: &str| part.split_whitespace().count() >= 6;
    let is_daily = |part: &str| !is_cron(part) && part.contains('-') && part.contains(':');
    match *period.split("&&").filter(|part| !part.trim().is_empty()).collect::<Vec<_>>() {
        [] => true,
        [only] => is_cron(only) || is_daily(only),
        [first, second] => (is_cron(first) && is_daily(second)) || (is_daily(first) && is_cron(second)),
        _ => false,
    }
}
