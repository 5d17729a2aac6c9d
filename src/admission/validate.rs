//! The steps of `/validate`: learn the facts, judge under each reading, and keep as denials what all agree on.

use std::collections::{HashMap, HashSet};

use super::{
    Engine, Write,
    change::{self, Change, Effect},
};
use crate::{
    cluster,
    finding::{Basis, Finding},
    flink::{Kind, Resource, Written},
    keys,
    normalize::null_arguments,
    rbac::{self, Need},
    rules::{self, Case},
};

/// The error says why the object could not be read.
pub async fn validate(engine: Engine<'_>, kind: Kind, write: Write<'_>) -> Result<Vec<Finding>, Finding> {
    let metadata = &write.object.metadata;
    // The operator only uses a canary to see that it reconciles at all.
    let is_canary = metadata.labels.get(keys::CANARY).is_some_and(|value| value.eq_ignore_ascii_case("true"));
    if is_canary
        || change::is_by_operator(write, engine.config)
        || change::is_deleted(write)
        || change::is_plainly_idle(write)
    {
        return Ok(Vec::new());
    }
    let effect = Change::of(kind, write, &*write.object.spec()?, engine.config).effect;
    if change::keeps_our_keys(write) && effect <= Effect::Control {
        return Ok(Vec::new());
    }
    let mut findings = faults(engine, kind, write).await?;
    if let Some(stored) = write.stored.filter(|_| effect != Effect::Redeploy && !findings.is_empty()) {
        let before = faults(engine, kind, Write { object: stored, ..write }).await.unwrap_or_default();
        let before: HashSet<_> = before.iter().map(|old| (old.rule.id, &old.path, &old.message)).collect();
        for finding in &mut findings {
            if before.contains(&(finding.rule.id, &finding.path, &finding.message)) {
                finding.doubt("This update does not bring it, and does not redeploy the job.");
            }
        }
    }
    Ok(findings)
}

async fn faults(engine: Engine<'_>, kind: Kind, write: Write<'_>) -> Result<Vec<Finding>, Finding> {
    let Engine { config, cluster, deadline } = engine;
    let (metadata, spec) = (&write.object.metadata, write.object.spec()?);
    let written = Written { kind, namespace: write.namespace, name: metadata.display_name(), spec: &spec };
    let (facts, failure) = cluster.facts(written, config, deadline).await;
    let last_reconciled =
        write.object.last_reconciled_spec().or_else(|| write.stored?.last_reconciled_spec());

    let mut judged: Vec<(Vec<Finding>, Vec<Need>)> = Vec::new();
    for reading in config.readings(write.namespace) {
        let resource = Resource::new(written, facts.target.spec(), reading.defaults, reading.releases());
        let case = Case {
            resource: &resource,
            annotations: &metadata.annotations,
            last_reconciled: last_reconciled.as_ref(),
            status: write.object.status,
            facts: &facts,
            reading,
            config,
        };
        judged.push((rules::check(&case), rbac::needs(&resource, reading, facts.owner_references)));
    }
    let answers =
        cluster.answer(&judged.iter().flat_map(|(_, needs)| needs).collect::<Vec<_>>(), deadline).await;

    let mut findings = combine(judged.into_iter().map(|(mut findings, needs)| {
        findings.extend(rbac::findings(&needs, &answers));
        findings
    }));
    if written.is_suspended() {
        for finding in findings.iter_mut().filter(|finding| finding.rule.basis != Basis::Object) {
            finding.doubt("It matters once the job is resumed.");
        }
    }
    findings.extend(null_arguments(&spec));
    findings.extend(
        failure.as_deref().or(answers.failure()).map(|failure| cluster::unavailable(failure, config)),
    );
    Ok(findings)
}

/// Joins the findings of several readings. What stops a resource under only some of them is a warning.
pub fn combine(readings: impl IntoIterator<Item = Vec<Finding>>) -> Vec<Finding> {
    let readings: Vec<_> = readings.into_iter().collect();
    let count = readings.len();
    if count == 1 {
        return readings.into_iter().flatten().collect();
    }
    let mut agreed = HashMap::new();
    for (index, findings) in readings.iter().enumerate() {
        for finding in findings.iter().filter(|finding| !finding.advisory) {
            let readings_so_far = agreed.entry((finding.rule.id, finding.path.clone())).or_insert(0);
            *readings_so_far += usize::from(*readings_so_far == index);
        }
    }
    let mut all: Vec<_> = readings.into_iter().flatten().collect();
    for finding in &mut all {
        if agreed.get(&(finding.rule.id, finding.path.clone())) != Some(&count) {
            finding
                .doubt("That depends on which operator, or which of its files, applies; see `configFile`.");
        }
    }
    all
}
