//! Tolerations, affinity, topology spread and scheduling gates.

use super::{
    field::Field,
    metadata,
    seen::Seen,
    syntax::{DNS_LABEL, DNS_SUBDOMAIN, LABEL_VALUE, QUALIFIED_NAME},
};
use crate::text::Quoted;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

const LABEL_OPERATORS: &[&str] = &["In", "NotIn", "Exists", "DoesNotExist"];
const NODE_OPERATORS: &[&str] = &["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"];

pub fn check_tolerations(tolerations: &Field<'_>) {
    for toleration in tolerations.items() {
        let key = toleration.get("key").optional();
        let operator = toleration.get("operator").optional();
        let value = toleration.get("value").optional();
        let effect = toleration.get("effect").optional();
        key.must_be(&QUALIFIED_NAME);
        match &*toleration.text_of("operator") {
            "Exists" if value.text().is_some() => value.refuse(
                "is set although the operator is `Exists`",
                "Remove the value, or use `Equal`.",
            ),
            "Exists" => {}
            "" | "Equal" | "Gt" | "Lt" if !key.is_set() => key.refuse(
                "is missing",
                "Set it, or use `operator: Exists` to tolerate every taint.",
            ),
            "" | "Equal" => value.must_be(&LABEL_VALUE),
            "Gt" | "Lt" => operator.on_some_releases().refuse_value(
                "needs the feature gate TaintTolerationComparisonOperators",
                "Use `Equal` or `Exists`.",
            ),
            _ => operator.must_be_one_of(&["Equal", "Exists"]),
        }
        effect.must_be_one_of(&["NoSchedule", "PreferNoSchedule", "NoExecute"]);
        let seconds = toleration.get("tolerationSeconds");
        if seconds.integer().is_some() && toleration.text_of("effect") != "NoExecute" {
            seconds.refuse(
                "is set although the effect is not `NoExecute`",
                "Remove it, or set `effect: NoExecute`.",
            );
        }
    }
}

pub fn check_affinity(affinity: &Field<'_>) {
    let nodes = affinity.get("nodeAffinity");
    if let Some(required) = nodes.object(REQUIRED) {
        for term in required.get("nodeSelectorTerms").required().items() {
            check_node_term(&term);
            for requirement in term.get("matchExpressions").items() {
                check_label_values(&requirement);
            }
        }
    }
    for preferred in nodes.get(PREFERRED).items() {
        preferred.get("weight").required().must_be_in(1..=100);
        check_node_term(&preferred.get("preference"));
    }
    for pods in [affinity.get("podAffinity"), affinity.get("podAntiAffinity")] {
        for term in pods.get(REQUIRED).items() {
            check_pod_term(&term);
        }
        for preferred in pods.get(PREFERRED).items() {
            preferred.get("weight").required().must_be_in(1..=100);
            check_pod_term(&preferred.get("podAffinityTerm"));
        }
    }
}

fn check_node_term(term: &Field<'_>) {
    for requirement in term.get("matchExpressions").items() {
        check_requirement(&requirement, NODE_OPERATORS);
    }
    for requirement in term.get("matchFields").items() {
        let key = requirement.get("key").required();
        key.must_be_one_of(&["metadata.name"]);
        let operator = requirement.get("operator").required();
        operator.must_be_one_of(&["In", "NotIn"]);
        let values = requirement.get("values");
        check_single(&values);
        for value in values.items() {
            value.must_be(&DNS_SUBDOMAIN);
        }
    }
}

fn check_pod_term(term: &Field<'_>) {
    term.get("topologyKey").required().must_be(&QUALIFIED_NAME);
    check_label_selector(&term.get("labelSelector"));
    check_label_selector(&term.get("namespaceSelector"));
    for namespace in term.get("namespaces").items() {
        namespace.must_be(&DNS_LABEL);
    }
    check_label_keys(
        &term.on_some_releases(),
        &["mismatchLabelKeys", "matchLabelKeys"],
    );
}

pub fn check_label_selector(selector: &Field<'_>) {
    metadata::check_labels(&selector.get("matchLabels"));
    for requirement in selector.get("matchExpressions").items() {
        check_requirement(&requirement, LABEL_OPERATORS);
        check_label_values(&requirement);
    }
}

fn check_requirement(requirement: &Field<'_>, operators: &[&str]) {
    requirement.get("key").required().must_be(&QUALIFIED_NAME);
    let operator = requirement.get("operator").required();
    operator.must_be_one_of(operators);
    let values = requirement.get("values");
    match &*requirement.text_of("operator") {
        "In" | "NotIn" => drop(values.required()),
        name @ ("Exists" | "DoesNotExist") if values.items().next().is_some() => values.refuse(
            format_args!("is set although the operator is `{name}`"),
            "Remove the values, or use `In` or `NotIn`.",
        ),
        name @ ("Gt" | "Lt") if operators.contains(&name) => check_single(&values),
        _ => {}
    }
}

fn check_label_values(requirement: &Field<'_>) {
    for value in requirement.get("values").on_some_releases().items() {
        value.must_be(&LABEL_VALUE);
    }
}

fn check_single(values: &Field<'_>) {
    if values.required().items().nth(1).is_some() {
        values.refuse("has more than one item", "Keep one of them.");
    }
}

/// Lists of keys whose values in the pod's own labels are added to the term's `labelSelector`.
fn check_label_keys(term: &Field<'_>, lists: &[&str]) {
    if !lists.iter().any(|list| term.get(list).is_set()) {
        return;
    }
    let selector = term.get("labelSelector");
    let (labels, expressions) = (
        selector.get("matchLabels"),
        selector.get("matchExpressions"),
    );
    let mut selected = Seen::new();
    for (key, label) in labels.fields() {
        selected.insert(key.into(), label);
    }
    for expression in expressions.items() {
        selected.insert(expression.text_of("key"), expression);
    }
    let lists: Vec<_> = lists.iter().map(|list| term.get(list)).collect();
    for list in &lists {
        if list.is_set() && !selector.is_set() {
            list.refuse("is set without a `labelSelector`", "Add one.");
        }
        for item in list.items() {
            item.must_be(&QUALIFIED_NAME);
            let key = item.text().unwrap_or_default();
            if let Some(earlier) = selected.insert(key.clone(), item)
                && list.key() == "matchLabelKeys"
            {
                item.clash(
                    &earlier,
                    format_args!("{list} has {}, which the term already uses", Quoted(&key)),
                    "Remove one of them.",
                );
            }
        }
    }
}

pub fn check_spread(constraints: &Field<'_>) {
    let (mut hard, mut soft) = (Seen::new(), Seen::new());
    for constraint in constraints.items() {
        constraint.get("maxSkew").required().must_be_at_least(1);
        constraint.get("topologyKey").required();
        let action = constraint.get("whenUnsatisfiable").required();
        action.must_be_one_of(&["DoNotSchedule", "ScheduleAnyway"]);
        let is_hard = constraint.text_of("whenUnsatisfiable") == "DoNotSchedule";
        let alike = if is_hard { &mut hard } else { &mut soft };
        let plural = "spread constraints with the same `whenUnsatisfiable`";
        alike.must_be_unique(constraint, "topologyKey", plural);

        let constraint = constraint.on_some_releases();
        let domains = constraint.get("minDomains");
        domains.must_be_at_least(1);
        if domains.integer().is_some() && !is_hard {
            domains.refuse(
                "is set although `whenUnsatisfiable` is not `DoNotSchedule`",
                "Remove it.",
            );
        }
        for policy in ["nodeAffinityPolicy", "nodeTaintsPolicy"] {
            constraint.get(policy).must_be_one_of(&["Honor", "Ignore"]);
        }
        check_label_selector(&constraint.get("labelSelector"));
        check_label_keys(&constraint, &["matchLabelKeys"]);
    }
}

pub fn check_gates(gates: &Field<'_>, spec: &Field<'_>) {
    let mut names = Seen::new();
    for gate in gates.items() {
        gate.get("name").required().must_be(&QUALIFIED_NAME);
        names.must_be_unique(gate, "name", "scheduling gates");
    }
    let node = spec.get("nodeName").optional();
    if node.is_set() {
        gates.excluded_by(&node);
    }
}
