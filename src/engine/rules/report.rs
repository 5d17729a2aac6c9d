//! Where a check puts its findings. A spec can repeat one fault a hundred thousand times, so past a
//! bound they are only counted.

use crate::{
    engine::finding::{Certainty, Finding, Rule},
    path::FieldPath,
};

pub const MAX_FINDINGS: usize = 1000;

pub struct Report {
    rule: &'static Rule,
    /// One more than the bound at most, since a check may still change the newest.
    findings: Vec<Finding>,
    left_out: usize,
    /// Whether any that is left out would deny, if the rule does.
    left_out_certain: bool,
}

impl Report {
    pub fn new(rule: &'static Rule) -> Self {
        Self {
            rule,
            findings: Vec::new(),
            left_out: 0,
            left_out_certain: false,
        }
    }

    pub fn at(&mut self, path: FieldPath, message: impl Into<String>) -> &mut Finding {
        self.trim();
        self.findings.push_mut(self.rule.at(path, message))
    }

    /// Counts a finding that is not worth making.
    pub fn leave_out(&mut self, is_certain: bool) {
        self.left_out += 1;
        self.left_out_certain |= is_certain;
    }

    /// Adds the findings to `all`, led by the count of those left out, so that no answer is cut
    /// before it.
    pub fn finish(mut self, all: &mut Vec<Finding>) {
        self.trim();
        if self.left_out > 0 {
            let message = format!(
                "This rule has {} more findings, which are not listed.",
                self.left_out
            );
            let count = self.rule.at(FieldPath::of("spec"), message);
            let certainty = if self.left_out_certain {
                Certainty::Certain
            } else {
                Certainty::Tolerable
            };
            all.push(Finding { certainty, ..count });
        }
        all.append(&mut self.findings);
    }

    fn trim(&mut self) {
        let is_over = self.findings.len() > MAX_FINDINGS;
        if let Some(newest) = self.findings.pop_if(|_| is_over) {
            self.leave_out(newest.is_certain());
        }
    }
}
