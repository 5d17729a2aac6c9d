//! Judges what a cluster already holds, as if each resource were created now, and each operator's
//! own permissions.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde_json::{Value, value::RawValue};
use tokio::time::Instant;

use super::{Entry, Problem, Report, judge::Judge, upgrade::Upgrade};
use crate::{
    cluster::{Listing, Live, Omission},
    engine::{
        combine, facts,
        keys::Keys,
        operator::Operator,
        permissions,
        policy::{Caller, Occasion, Verdict},
    },
    flink::Kind,
    kubernetes::Name,
};

/// A refusal is asked about twice, with a pause between, and these overlap the pauses.
const AT_ONCE: usize = 16;
const OPERATOR_TIMEOUT: Duration = Duration::from_mins(1);

/// `progress` learns after each page how many resources have been judged.
pub async fn audit(
    judge: Judge<'_>,
    live: &Live,
    namespace: Option<&Name>,
    upgrade: Upgrade,
    progress: impl Fn(Kind, usize),
) -> Report {
    let mut report = Report::default();
    let namespace = match namespace {
        Some(namespace) => Some(namespace.clone()),
        None => live.confinement().await,
    };
    let (mut unlisted, mut has_listed) = (Vec::new(), false);
    for kind in Kind::ALL {
        let mut listing = Listing::of_kind(kind, namespace.as_ref());
        while !listing.is_finished() {
            let page = match live.page(kind, &mut listing).await {
                Ok(Some(page)) => page,
                Ok(None) => break,
                Err(error) => {
                    unlisted.push((kind, error));
                    break;
                }
            };
            has_listed = true;
            let mut judged = stream::iter(&page)
                .map(|object| resource(judge, kind, object, upgrade))
                .buffered(AT_ONCE);
            while let Some(outcome) = judged.next().await {
                match outcome {
                    Ok(entry) => report.add(entry),
                    Err(problem) => report.problems.push(problem),
                }
            }
            progress(kind, report.checked);
        }
    }
    for (kind, error) in unlisted {
        // An audit that could list nothing must not pass.
        if !(has_listed && live.omits(Omission::Audit(kind.plural()), &error)) {
            let what = format!("cannot list {}", kind.plural());
            report.problems.push(Problem::new(&what, error));
        }
    }
    for configured in &judge.config.operators.list {
        let entry = operator(judge, configured).await;
        if !entry.findings.is_empty() {
            report.entries.push(entry);
        }
    }
    report
}

async fn resource(
    judge: Judge<'_>,
    kind: Kind,
    object: &RawValue,
    upgrade: Upgrade,
) -> Result<Entry, Problem> {
    let object: Value =
        serde_json::from_str(object.get()).map_err(|error| Problem::new(kind.name(), error))?;
    let [namespace, name] = ["namespace", "name"].map(|field| {
        object["metadata"][field]
            .as_str()
            .unwrap_or_default()
            .to_owned()
    });
    let place = format!("{} {namespace}/{name}", kind.name());
    // What is stored has passed the CRDs that are installed, so only an upgrade can make it fail
    // them.
    let verdict = if upgrade.is_asked_for() {
        judge
            .manifest(kind, &namespace, object, upgrade.flink)
            .await
    } else {
        judge.object(kind, &namespace, object, Vec::new()).await
    };
    let verdict = verdict.map_err(|error| Problem::new(&place, error))?;
    Ok(Entry::new(kind.name(), namespace, name, verdict))
}

async fn operator(Judge { config, cluster }: Judge<'_>, operator: &Operator) -> Entry {
    let owner_references = cluster.enforces_owner_references(config);
    let (mut by_candidate, mut failures) = (Vec::new(), Vec::new());
    for candidate in operator.candidates() {
        let scopes = match candidate.watched() {
            Some(namespaces) => namespaces
                .into_iter()
                .filter_map(Name::new)
                .map(Some)
                .collect(),
            None => vec![None],
        };
        let needs: Vec<_> = scopes
            .into_iter()
            .flat_map(|scope| permissions::operator_needs(candidate, scope, owner_references))
            .collect();
        let facts = cluster
            .access(&Vec::from_iter(&needs), Instant::now() + OPERATOR_TIMEOUT)
            .await;
        failures.extend(facts.failure().map(facts::unavailable));
        by_candidate.push(permissions::findings(&needs, &facts));
    }
    let findings = [combine(by_candidate), failures].concat();
    let verdict = Verdict::new(
        &findings,
        Occasion::new(Caller::default(), Keys::NONE),
        config.policy(),
    );
    Entry::new(
        "ServiceAccount",
        operator.namespace.to_string(),
        operator.service_account.to_string(),
        verdict,
    )
}
