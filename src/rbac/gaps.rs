//! Turns refused needs into findings: one for each account, rule and severity, with the commands that mend it.

use std::fmt::Write;

use super::{
    LEASES, NODES, Need, OPERATOR_ACCOUNT, grant,
    row::{Impact, Scope, When, Who},
};
use crate::{
    cluster::{Access, Account, Answer, Answers},
    finding::{Finding, listed},
};

struct Gap<'a> {
    need: &'a Need,
    doubt: Option<String>,
    /// Whether it is reported among denials, if its rule denies.
    blocks: bool,
}

pub fn findings(needs: &[Need], answers: &Answers) -> Vec<Finding> {
    let gaps = gaps(needs, answers);
    let groups = grouped(&gaps, |gap| (&gap.need.question.account, gap.need.row.rule.id, gap.blocks));
    groups.iter().map(|group| finding(group)).collect()
}

fn gaps<'a>(needs: &'a [Need], answers: &Answers) -> Vec<Gap<'a>> {
    let refused = needs.iter().filter_map(|need| {
        let doubt = match need.answer(answers) {
            Answer::No => need.doubt.map(String::from),
            Answer::Unless(role) => {
                Some(format!("It is bound to {role}, which is not among the manifests and may grant that."))
            }
            _ => return None,
        };
        Some(Gap { need, blocks: doubt.is_none() && is_serious(need), doubt })
    });
    let mut gaps: Vec<_> = refused.collect();

    // An operator account that does not exist, or may not, is a fault of our own configuration.
    let operator_exists = needs
        .iter()
        .filter(|need| need.row.rule.id == OPERATOR_ACCOUNT.id)
        .all(|need| need.answer(answers) == &Answer::Yes);
    gaps.retain(|gap| {
        operator_exists || gap.need.row.who != Who::Operator || gap.need.question.access.is_none()
    });

    // An operator that may not list snapshots in its own namespace takes their CRD for missing, and does without them.
    let finds_snapshots = needs
        .iter()
        .filter(|need| need.row.resource == "flinkstatesnapshots" && need.row.scope == Scope::Operator)
        .all(|need| need.answer(answers) == &Answer::Yes);
    gaps.retain(|gap| finds_snapshots || !gap.need.row.when.contains(&When::SnapshotResources));

    // A doubtful verb joins a certain one on the same resource, so that one command grants all that may be needed.
    let blocked: Vec<_> = gaps
        .iter()
        .filter(|gap| gap.blocks)
        .map(|gap| (&gap.need.question.account, subject(gap.need)))
        .collect();
    for gap in gaps.iter_mut().filter(|gap| is_serious(gap.need)) {
        gap.blocks = blocked.contains(&(&gap.need.question.account, subject(gap.need)));
    }

    // Several rows may ask for one thing. The worst speaks for them.
    gaps.sort_by_key(|gap| !gap.blocks);
    let verb = |gap: &Gap| gap.need.question.access.as_ref().map(|access| access.verb);
    let mut seen = Vec::new();
    gaps.retain(|gap| {
        let key = (&gap.need.question.account, subject(gap.need), verb(gap));
        !seen.contains(&key) && {
            seen.push(key);
            true
        }
    });
    gaps
}

/// `rbac/nodes` only degrades, but has a rule of its own so that it can be configured to deny.
fn is_serious(need: &Need) -> bool {
    need.row.impact != Impact::Degraded || need.row.rule.id == NODES.id
}

/// The resource that a need is about, and where.
fn subject(need: &Need) -> (&'static str, Option<&crate::name::Name>) {
    (need.row.resource, need.question.access.as_ref().and_then(|access| access.namespace.as_ref()))
}

/// `group` is not empty.
fn finding(group: &[&Gap]) -> Finding {
    let Gap { need: first, blocks, .. } = group[0];
    let account = &first.question.account;
    let (mut message, mut commands) = (format!("ServiceAccount {account}"), Vec::new());
    if first.question.access.is_none() {
        let _ = write!(message, " does not exist, so {}.", first.row.consequence);
        commands.extend((first.row.who != Who::Operator).then(|| grant::create_account(account)));
    }
    let by_resource =
        grouped(group.iter().copied().filter(|gap| gap.need.question.access.is_some()), |gap| {
            subject(gap.need)
        });
    for (index, same_end) in grouped(&by_resource, |gaps| gaps[0].need.row.consequence).iter().enumerate() {
        let clauses = same_end.iter().map(|gaps| {
            let need = gaps[0].need;
            let accesses = gaps
                .iter()
                .flat_map(|gap| gap.need.questions())
                .filter_map(|question| question.access.as_ref());
            let accesses: Vec<&Access> = accesses.collect();
            commands.push(grant::commands(account, need.row, &accesses));
            clause(account, need, &accesses)
        });
        let (pronoun, consequence) =
            (if index == 0 { "" } else { " It" }, same_end[0][0].need.row.consequence);
        let _ = write!(
            message,
            "{pronoun} cannot {}, so {consequence}.",
            clauses.collect::<Vec<_>>().join(", nor ")
        );
    }
    message.extend(chart_hint(group).map(|hint| format!(" {hint}")));

    let mut finding = first.row.rule.at((*first.path).clone(), message);
    if !commands.is_empty() {
        finding.fix(commands.join("\n"));
    }
    if !blocks {
        finding.doubt(group.iter().find_map(|gap| gap.doubt.as_deref())).advisory = true;
    }
    finding
}

/// `create or watch pods`, and where if that is not beside the account.
fn clause(account: &Account, need: &Need, accesses: &[&Access]) -> String {
    let place = match subject(need).1 {
        None => " across the cluster".into(),
        Some(namespace) if *namespace != account.namespace || need.row.scope == Scope::Operator => {
            format!(" in {namespace}")
        }
        Some(_) => String::new(),
    };
    format!("{} {}{place}", listed(grant::verbs(accesses), "or"), need.row.qualified_resource())
}

fn chart_hint(group: &[&Gap]) -> Option<&'static str> {
    let lacks = |resource, verb| {
        group
            .iter()
            .filter_map(|gap| gap.need.question.access.as_ref())
            .any(|a| a.resource == resource && a.verb == verb)
    };
    let row = group[0].need.row;
    if row.rule.id == NODES.id {
        Some("The operator's chart grants it with `rbac.nodesRule.create=true`.")
    } else if row.rule.id == LEASES.id || lacks("flinkdeployments/finalizers", "update") {
        Some("The operator's chart grants it from 1.6.0.")
    } else if lacks("flinkdeployments", "list") || (row.verbs.is_empty() && row.who != Who::Operator) {
        Some("The operator's chart sets up the namespaces in its `watchNamespaces`.")
    } else {
        None
    }
}

/// Gathers the items that have equal keys, in the order in which they first appear.
fn grouped<T, K: PartialEq>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let mut groups: Vec<Vec<T>> = Vec::new();
    for item in items {
        match groups.iter_mut().find(|group| key(&group[0]) == key(&item)) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}
