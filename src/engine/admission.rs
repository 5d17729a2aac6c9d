//! The engine's entry points: a Flink resource, a resource's status, and a pod.

use std::collections::BTreeSet;

use foldhash::HashSet;
use serde_json::Value;

use super::{
    carry::{self, Carried},
    change::{Carrying, Change, Effect, Intent},
    config::{Config, Local},
    facts::{self, Context, Fact, Facts},
    finding::{Basis, Doubt, Finding},
    inject::{Pod, PodSpec},
    keys,
    nulls::{null_arguments, without_nulls},
    operator::Operators,
    permissions::{self, Need},
    policy::{Caller, Disturbance, Occasion, Verdict},
    resource::{Metadata, Resource},
    rules,
    workload::Workload,
};
use crate::{
    json::{Patch, patch},
    kubernetes::{Namespace, references},
    path::FieldPath,
};

#[derive(Default)]
pub struct Outcome {
    pub patch: Patch,
    pub verdict: Verdict,
}

/// A change, with its workload under each operator and configuration file that may apply.
pub struct Admission<'a> {
    /// There is at least one.
    pub workloads: Vec<Workload<'a>>,
    /// For an update, the stored resource's.
    before: Vec<Workload<'a>>,
    change: &'a Change<'a>,
    context: &'a Context,
    local: Local<'a>,
}

impl<'a> Admission<'a> {
    pub fn prepare(change: &'a Change, context: &'a Context, config: &'a Config) -> Self {
        Self::under(&config.operators, change, context, config)
    }

    pub fn under(
        operators: &'a Operators,
        change: &'a Change,
        context: &'a Context,
        config: &'a Config,
    ) -> Self {
        let local = config.within(&change.resource.namespace, context.namespace.found());
        let workloads_of = |change: &'a Change| {
            let candidates = operators.candidates(&change.resource.namespace).into_iter();
            candidates
                .map(|operator| Workload::prepare(change, context, operator, local.injector))
                .collect()
        };
        let before = change
            .before
            .as_deref()
            .map(workloads_of)
            .unwrap_or_default();
        Self {
            workloads: workloads_of(change),
            before,
            change,
            context,
            local,
        }
    }

    /// The patch that `/mutate` answers with.
    pub fn patch(&self) -> Patch {
        self.change.patch(&self.carried())
    }

    /// What is said about that patch, and what keeps the API server from ever calling `/validate`.
    pub fn patch_findings(&self) -> Vec<Finding> {
        let mut findings = Vec::from_iter(self.change.removed_nulls.clone());
        if self.change.effect == Effect::Redeploy {
            findings.extend(carry::taken_off(&self.change.ours, &self.carried()));
        }
        if self.change.effect > Effect::Control {
            findings.extend(null_arguments(&self.change.resource.spec));
        }
        findings
    }

    /// The template gets a key if the pods need it under any of the operators.
    fn carried(&self) -> Carried {
        match &self.change.carrying {
            Carrying::Unchanged(running) => running.clone(),
            Carrying::Anew { .. }
                if self
                    .workloads
                    .iter()
                    .any(|workload| workload.spec.uses_template_file()) =>
            {
                Carried::new()
            }
            Carrying::Anew { format, .. } => {
                let wanted = self
                    .workloads
                    .iter()
                    .flat_map(|workload| workload.carried.clone());
                carry::with_list(
                    wanted
                        .filter(|(key, _)| carry::CARRIABLE.contains(key))
                        .collect(),
                    format.as_deref(),
                )
            }
        }
    }

    /// What has to be asked before [`Self::evaluate`].
    pub fn needs(&self) -> Vec<&Need> {
        self.workloads
            .iter()
            .chain(&self.before)
            .flat_map(Workload::needs)
            .collect()
    }

    /// The objects that the pods name, which have to be looked up too.
    pub fn referents(&self) -> BTreeSet<(references::Kind, &str)> {
        // A redeploy answers for every fault of its pods, so the stored ones are not built for this.
        let before = self
            .before
            .iter()
            .filter(|_| self.change.effect != Effect::Redeploy);
        let workloads = self.workloads.iter().chain(before);
        workloads
            .flat_map(|workload| {
                workload
                    .pods()
                    .iter()
                    .flat_map(|pod| pod.references(&workload.spec))
            })
            .map(|reference| (reference.kind, reference.name.as_str()))
            .collect()
    }

    pub fn namespace(&self) -> &str {
        &self.change.resource.namespace
    }

    /// Judges the workloads, together with findings that were made `earlier`.
    pub fn evaluate(&self, facts: &Facts, caller: Caller, earlier: Vec<Finding>) -> Verdict {
        let outage = self
            .context
            .failure()
            .or(facts.failure())
            .map(facts::unavailable);
        let faults = |workloads: &[Workload]| {
            let mut findings = combine(
                workloads
                    .iter()
                    .map(|workload| evaluate(workload, facts))
                    .collect(),
            );
            findings.extend(outage.clone().filter(|_| !workloads.is_empty()));
            findings
        };
        let mut findings = faults(&self.workloads);
        findings.splice(..0, earlier);
        let may_be_excused =
            |finding: &Finding| finding.strikes_later || self.change.effect != Effect::Redeploy;
        let known_faults = if findings.iter().any(may_be_excused) {
            faults(&self.before)
        } else {
            Vec::new()
        };
        Verdict::new(
            &findings,
            Occasion {
                known_faults: &known_faults,
                ..self.occasion(caller)
            },
            self.local.policy,
        )
    }

    /// Judges findings without running the rules.
    pub fn verdict(&self, findings: &[Finding], caller: Caller) -> Verdict {
        Verdict::new(findings, self.occasion(caller), self.local.policy)
    }

    fn occasion(&self, caller: Caller) -> Occasion<'a> {
        let metadata = &self.change.resource.metadata;
        let is_create = matches!(self.change.intent, Intent::Create);
        let disturbance = if self.change.effect != Effect::Redeploy {
            Disturbance::None
        } else if self.before.iter().any(|old| !old.spec.is_suspended()) {
            Disturbance::Restarts
        } else {
            Disturbance::Starts
        };
        Occasion {
            is_harmless: !self.change.is_judged(),
            disturbance,
            is_restore: is_create && metadata.labels.get(keys::RESTORED_BY_VELERO).is_some(),
            is_suspended: self
                .workloads
                .iter()
                .any(|workload| workload.spec.is_suspended()),
            ..Occasion::new(caller, &metadata.annotations)
        }
    }
}

fn evaluate(workload: &Workload, facts: &Facts) -> Vec<Finding> {
    let mut findings = rules::check(workload, facts);
    if workload.spec.releases.are_newer_than_known() {
        for finding in findings
            .iter_mut()
            .filter(|finding| finding.basis == Basis::Operator)
        {
            finding.doubt(Doubt::NewerRelease);
        }
    }
    findings.extend(permissions::findings(workload.needs(), facts));
    findings.extend(null_arguments(&workload.change.resource.spec));
    findings
}

/// Joins the findings under several operators. A fault stays certain only if it is certain under
/// each of them.
pub fn combine(mut by_operator: Vec<Vec<Finding>>) -> Vec<Finding> {
    fn place(finding: &Finding) -> (&'static str, &FieldPath) {
        (finding.rule.id, &finding.path)
    }
    if by_operator.len() == 1 {
        return by_operator.swap_remove(0);
    }
    let certain_places: Vec<HashSet<_>> = by_operator
        .iter()
        .map(|findings| findings.iter().filter(|finding| finding.is_certain()))
        .map(|certain| certain.map(place).collect())
        .collect();
    let is_agreed: Vec<_> = by_operator
        .iter()
        .flatten()
        .map(|finding| {
            certain_places
                .iter()
                .all(|places| places.contains(&place(finding)))
        })
        .collect();
    let mut all: Vec<_> = by_operator.into_iter().flatten().collect();
    for (finding, is_agreed) in all.iter_mut().zip(is_agreed) {
        finding.doubt((!is_agreed).then_some(Doubt::WhichOperator));
    }
    all
}

/// Removes the nulls from a status, which API servers before 1.20 refuse.
pub fn admit_status(status: &Value, occasion: Occasion, local: Local) -> Outcome {
    let (clean, removed) = without_nulls("status", status, None);
    let verdict = Verdict::new(removed.as_slice(), occasion, local.policy);
    Outcome {
        patch: patch::between("status", status, &clean),
        verdict,
    }
}

/// Warns of the state that a deletion leaves behind. It needs no facts, and never denies.
pub fn admit_deletion(stored: &Resource, caller: Caller, local: Local) -> Outcome {
    let occasion = Occasion {
        is_harmless: true,
        ..Occasion::new(caller, &stored.metadata.annotations)
    };
    // The operator deletes a blue-green deployment's old child after each switch.
    let finding = rules::check_deletion(stored).filter(|_| !caller.is_operator);
    Outcome {
        verdict: Verdict::new(finding.as_slice(), occasion, local.policy),
        ..Outcome::default()
    }
}

/// Injects a pod that is being created.
pub fn admit_pod(
    metadata: &Metadata,
    spec: &PodSpec,
    namespace: &Fact<Namespace>,
    caller: Caller,
    local: Local,
) -> Outcome {
    let pod = Pod {
        labels: &metadata.labels,
        annotations: &metadata.annotations,
        spec,
    };
    let (patch, mut injection) = local.injector.inject(&pod, namespace.or_plain());
    injection
        .findings
        .extend(namespace.failure().map(facts::unavailable));
    let occasion = Occasion::new(caller, &metadata.annotations);
    Outcome {
        patch,
        verdict: Verdict::new(&injection.findings, occasion, local.policy),
    }
}
