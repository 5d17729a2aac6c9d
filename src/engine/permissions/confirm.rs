//! Which refusals to have the API server confirm.
//!
//! A first refusal may come from a watch that lags, or that knows nothing of another authorizer. And
//! Helm makes a binding just before the resource that needs it. A missing Role means many refusals,
//! so one stands for all that would go into the same finding, as long as it holds.

use std::collections::HashMap;

use super::{Need, row::Impact};
use crate::{engine::facts::Facts, kubernetes::rbac::Question};

pub fn unconfirmed(needs: &[&Need], facts: &Facts) -> Vec<Question> {
    let is_unmet = |need: &&&Need| need.answer(facts).is_absent();
    let mut unmet: Vec<_> = needs.iter().filter(is_unmet).collect();
    if unmet.is_empty() {
        return Vec::new();
    }
    let all_questions = needs.iter().flat_map(|need| need.questions());
    let mut second_answers = all_questions.filter_map(|question| facts.fresh_access(question));
    let was_overturned = second_answers.any(|fact| fact.is_found() || fact.failure().is_some());
    if !was_overturned {
        // The one that stands for the rest is the likeliest to deny.
        unmet.sort_by_key(|need| {
            (
                need.row.impact == Impact::Degraded,
                need.doubt.is_some(),
                need.row.impact,
            )
        });
        let mut gravest = HashMap::new();
        for need in unmet {
            let finding = (&need.question.service_account, need.row.rule.id);
            gravest.entry(finding).or_insert(need);
        }
        unmet = gravest.into_values().collect();
    }
    unmet
        .into_iter()
        .flat_map(|need| need.questions())
        .cloned()
        .collect()
}
