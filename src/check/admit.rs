//! Takes an object through the engine as an API server does: mutation, the patch, then validation.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use crate::{
    admission::{Engine, MALFORMED, Object, Subject, Write, verdict::Verdict},
    cluster::Cluster,
    config::Config,
    finding::{Finding, Severity},
    flink::Kind,
    json::shape_error,
    rules::unknown_field,
};

const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy)]
pub struct Admitter<'a> {
    pub config: &'a Config,
    pub cluster: &'a Cluster,
}

/// A write, less its object.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub subject: Subject,
    pub namespace: &'a str,
    pub stored: Option<&'a Object<'a>>,
    pub user: &'a str,
    pub rehearsal: bool,
}

pub type Findings = Vec<(Severity, Finding)>;

impl<'a> Attempt<'a> {
    pub fn create(kind: Kind, namespace: &'a str) -> Self {
        Self { subject: Subject::Resource(kind), namespace, stored: None, user: "", rehearsal: false }
    }

    fn of<'b>(self, object: &'b Object<'b>) -> Write<'b>
    where
        'a: 'b,
    {
        let Self { subject, namespace, stored, user, rehearsal } = self;
        Write { subject, namespace, object, stored, user, rehearsal }
    }
}

impl Admitter<'_> {
    /// Leaves `object` as mutation does. The error says why it has not the shape of its kind.
    pub async fn admit(self, attempt: Attempt<'_>, object: &mut Value) -> Result<Findings, String> {
        let engine =
            Engine { config: self.config, cluster: self.cluster, deadline: Instant::now() + PATIENCE };
        let sent = to_text(object);
        let patched;
        let mut parsed = Object { built_spec: object.get("spec"), ..parse(&sent)? };
        let mutated = engine.mutate(attempt.of(&parsed)).await;
        if !mutated.patch.is_empty() {
            drop(parsed);
            mutated.patch.apply(object)?;
            patched = to_text(object);
            parsed = Object { built_spec: object.get("spec"), ..parse(&patched)? };
        }
        // A denial by mutation already holds what validation would add.
        let is_final = mutated.verdict.denies();
        let mut findings = mutated.verdict.findings;
        if !is_final {
            findings.extend(engine.validate(attempt.of(&parsed)).await.verdict.findings);
        }
        match findings.iter().find(|(_, finding)| finding.rule.id == MALFORMED.id) {
            Some((_, finding)) => Err(finding.message.clone()),
            None => Ok(findings),
        }
    }

    /// Also finds the keys that an API server would drop before it calls a webhook.
    pub async fn admit_manifest(
        self,
        kind: Kind,
        namespace: &str,
        object: &mut Value,
    ) -> Result<Findings, String> {
        let unknown = unknown_field::check(kind, object);
        let mut findings = self.admit(Attempt::create(kind, namespace), object).await?;
        if !unknown.is_empty() && self.config.namespaces.contains(namespace) {
            let text = to_text(object);
            findings.extend(Verdict::new(unknown, &parse(&text)?.metadata.annotations, self.config).findings);
        }
        Ok(findings)
    }
}

/// Faster than a value's `Display`.
fn to_text(object: &Value) -> String {
    serde_json::to_string(object).unwrap_or_default()
}

fn parse(text: &str) -> Result<Object<'_>, String> {
    let with_path = |_| serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text));
    serde_json::from_str(text).or_else(with_path).map_err(|error| {
        let problem = shape_error(error.inner());
        // The position is one in `text`, which the user never saw.
        let problem = problem.rsplit_once(" at line ").map_or(&*problem, |(problem, _)| problem);
        format!("{} has the wrong shape: {problem}", error.path())
    })
}
