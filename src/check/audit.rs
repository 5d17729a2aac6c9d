//! Judges what a cluster already holds, as if each resource were created now, and each operator's
//! own permissions.

use futures_util::{StreamExt, stream};
use serde_json::{Value, value::RawValue};

use super::{Entry, Problem, Report, judge::Judge};
use crate::{
    cluster::{Listing, Omission, User},
    engine::{self, operator::Operator},
    flink::Kind,
    judge,
    kubernetes::Name,
};

const AT_ONCE: usize = 16;

/// `progress` learns after each page how many resources have been judged.
pub async fn audit(
    judge: Judge<'_>,
    user: &User,
    namespace: Option<&Name>,
    progress: impl Fn(Kind, usize),
) -> Report {
    let mut report = Report::default();
    let namespace = match namespace {
        Some(namespace) => Some(namespace.clone()),
        None => user.confinement().await,
    };
    let (mut unlisted, mut has_listed) = (Vec::new(), false);
    for kind in Kind::ALL {
        let mut listing = Listing::of_kind(kind, namespace.as_ref());
        loop {
            let page: Vec<Box<RawValue>> = match user.page(&mut listing).await {
                Ok(Some(page)) => page,
                Ok(None) => break,
                Err(error) if user.lacks(kind, &error).await => break,
                Err(error) => {
                    unlisted.push((kind, error));
                    break;
                }
            };
            has_listed = true;
            let mut judged = stream::iter(&page)
                .map(|object| resource(judge, kind, object))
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
        if !(has_listed
            && error.is_forbidden()
            && user.omits(Omission::Audit(kind.plural()), &error))
        {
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

async fn resource(judge: Judge<'_>, kind: Kind, object: &RawValue) -> Result<Entry, Problem> {
    let object: Value =
        serde_json::from_str(object.get()).map_err(|error| Problem::new(kind.name(), error))?;
    let [namespace, name] = ["namespace", "name"].map(|field| {
        object["metadata"][field]
            .as_str()
            .unwrap_or_default()
            .to_owned()
    });
    let place = format!("{} {namespace}/{name}", kind.name());
    let verdict = judge.stored(kind, &namespace, object).await;
    let verdict = verdict.map_err(|error| Problem::new(&place, error))?;
    Ok(Entry::new(kind.name(), namespace, name, verdict))
}

async fn operator(Judge { config, source, .. }: Judge<'_>, operator: &Operator) -> Entry {
    let verdict = judge::run(source, |inquiry| {
        engine::step_operator(operator, inquiry, config)
    })
    .await;
    Entry::new(
        "ServiceAccount",
        operator.namespace.to_string(),
        operator.service_account.to_string(),
        verdict,
    )
}
