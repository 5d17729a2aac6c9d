//! Judges what a cluster already holds, as if each resource were created now, and each operator's own permissions.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use kube::api::DynamicObject;
use tokio::time::Instant;

use super::{
    Entry, Report,
    admit::{Admitter, Attempt},
};
use crate::{
    admission::{combine, verdict::Verdict},
    cluster::{self, Live},
    config::Operator,
    flink::Kind,
    keys::Keys,
    name::Name,
    rbac,
};

/// A refusal is asked about twice, with a pause between, and these overlap the pauses.
const AT_ONCE: usize = 16;

/// `progress` learns after each page how many resources have been judged.
pub async fn audit(
    admitter: Admitter<'_>,
    live: &Live,
    namespace: Option<&Name>,
    progress: impl Fn(Kind, usize),
) -> Report {
    let mut report = Report::default();
    for kind in Kind::ALL {
        let mut token = None;
        loop {
            let page = live.page(kind, namespace, token).await;
            let page =
                page.map_err(|error| report.errors.push(format!("cannot list {}: {error}", kind.plural())));
            let Ok(Some(page)) = page else { break };
            let mut judged =
                stream::iter(page.items).map(|object| resource(admitter, kind, object)).buffered(AT_ONCE);
            while let Some(outcome) = judged.next().await {
                match outcome {
                    Ok(entry) => report.add(entry),
                    Err(error) => report.errors.push(error),
                }
            }
            progress(kind, report.checked);
            token = page.metadata.continue_.filter(|token| !token.is_empty());
            if token.is_none() {
                break;
            }
        }
    }
    for configured in &admitter.config.operators {
        report
            .entries
            .extend(Some(operator(admitter, configured).await).filter(|entry| !entry.findings.is_empty()));
    }
    report
}

async fn resource(admitter: Admitter<'_>, kind: Kind, object: DynamicObject) -> Result<Entry, String> {
    let [namespace, name] =
        [&object.metadata.namespace, &object.metadata.name].map(|text| text.clone().unwrap_or_default());
    let describe = |error| format!("{} {namespace}/{name}: {error}", kind.name());
    let mut object = serde_json::to_value(object).map_err(|error| describe(error.to_string()))?;
    let findings = admitter.admit(Attempt::create(kind, &namespace), &mut object).await.map_err(describe)?;
    Ok(Entry::new(kind.name(), (namespace, name), findings))
}

async fn operator(Admitter { config, cluster }: Admitter<'_>, operator: &Operator) -> Entry {
    let (mut by_reading, mut failures) = (Vec::new(), Vec::new());
    for reading in operator.readings() {
        let scopes = reading
            .watched()
            .map_or(vec![None], |names| names.into_iter().filter_map(Name::new).map(Some).collect());
        let needs = scopes.into_iter().flat_map(|scope| {
            rbac::operator_needs(reading, scope, cluster.enforces_owner_references(config))
        });
        let needs: Vec<_> = needs.collect();
        let answers = cluster.answer(&Vec::from_iter(&needs), Instant::now() + Duration::from_mins(1)).await;
        failures.extend(answers.failure().map(|failure| cluster::unavailable(failure, config)));
        by_reading.push(rbac::findings(&needs, &answers));
    }
    let findings = Verdict::new([combine(by_reading), failures].concat(), Keys::NONE, config).findings;
    Entry::new(
        "ServiceAccount",
        (operator.namespace.to_string(), operator.service_account.to_string()),
        findings,
    )
}
