//! A place in a pod's raw JSON, and the demands that can be made of it.
//!
//! A field points to its parent on the stack, so a path is built only when there is a fault.

use std::{borrow::Cow, cell::RefCell, fmt::Display, ops::RangeInclusive};

use serde_json::Value;

use super::{Area, Violation, syntax::Syntax, wording::either};
use crate::{
    json::Lenient,
    kubernetes::quantity::Quantity,
    path::FieldPath,
    text::{HIDDEN, Quoted},
};

/// No longer string is read as a number or a boolean, since some are read again for each container.
const MAX_LITERAL: usize = 32;

/// A pod can repeat one fault a hundred thousand times, and they are all kept while it is judged.
const MAX_VIOLATIONS: usize = 10_000;

#[derive(Clone, Copy)]
pub struct Field<'a> {
    value: &'a Value,
    pub origin: Option<(&'a Field<'a>, Step<'a>)>,
    /// This and `certainty` pass down to the fields below.
    area: Area,
    certainty: Certainty,
    found: &'a RefCell<Vec<Violation>>,
}

#[derive(Clone, Copy)]
pub enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Certainty {
    /// Below a value of the wrong type, where nothing is reported.
    Unknown,
    DependsOnVersion,
    Certain,
}

/// Moving about.
impl<'a> Field<'a> {
    /// Runs checks on the root of a pod, and gathers what they report.
    pub fn check(pod: &Value, checks: impl FnOnce(&Field<'_>)) -> Vec<Violation> {
        let found = RefCell::default();
        checks(&Field {
            value: pod,
            origin: None,
            area: Area::Spec,
            certainty: Certainty::Certain,
            found: &found,
        });
        found.into_inner()
    }

    fn child(&'a self, step: Step<'a>, value: &'a Value) -> Self {
        Self {
            value,
            origin: Some((self, step)),
            ..*self
        }
    }

    /// A field of this object, which reads as null if it is absent.
    pub fn get(&'a self, key: &'a str) -> Self {
        let mut field = self.child(Step::Key(key), &self.value[key]);
        if !self.value.is_object() && !self.value.is_null() {
            field.certainty = Certainty::Unknown;
        }
        field
    }

    /// A field of this object, if it holds an object itself.
    pub fn object(&'a self, key: &'a str) -> Option<Self> {
        let field = self.get(key);
        field.is_object().then_some(field)
    }

    /// The fields of this object or map that are set.
    pub fn fields(&'a self) -> impl Iterator<Item = (&'a str, Self)> {
        let entries = self.value.entries();
        entries
            .map(|(key, value)| (key, self.child(Step::Key(key), value)))
            .filter(|(_, field)| field.is_set())
    }

    /// The items of this list that are not null.
    pub fn items(&'a self) -> impl Iterator<Item = Self> {
        let items = self.value.items().iter().enumerate();
        items
            .filter(|(_, value)| !value.is_null())
            .map(|(index, value)| self.child(Step::Index(index), value))
    }

    pub fn within(self, area: Area) -> Self {
        Self { area, ..self }
    }

    /// The same field, for demands that only some releases make.
    pub fn on_some_releases(self) -> Self {
        Self {
            certainty: self.certainty.min(Certainty::DependsOnVersion),
            ..self
        }
    }

    /// The same field, where it counts only on the releases where `other` does.
    pub fn subject_to(self, other: &Field<'_>) -> Self {
        Self {
            certainty: self.certainty.min(other.certainty),
            ..self
        }
    }

    /// The same field, where an empty string stands for the default.
    pub fn optional(self) -> Self {
        if self.value == "" {
            return Self {
                value: &Value::Null,
                ..self
            };
        }
        self
    }

    pub fn path(&self) -> FieldPath {
        match self.origin {
            None => FieldPath::default(),
            Some((parent, Step::Key(key))) => parent.path().key(key),
            Some((parent, Step::Index(index))) => parent.path().index(index),
        }
    }
}

/// Reading, with the conversions that the operator's JSON library makes.
impl<'a> Field<'a> {
    pub fn is_set(&self) -> bool {
        match self.value {
            Value::Null => false,
            Value::Array(items) => !items.iter().all(Value::is_null),
            _ => true,
        }
    }

    pub fn is_object(&self) -> bool {
        self.value.is_object()
    }

    pub fn is_string(&self) -> bool {
        self.value.is_string()
    }

    pub fn text(&self) -> Option<Cow<'a, str>> {
        self.value.text()
    }

    /// The text of a field of this object, which is empty if there is none.
    pub fn text_of(&self, key: &str) -> Cow<'a, str> {
        self.value[key].text().unwrap_or_default()
    }

    pub fn integer(&self) -> Option<i64> {
        match self.value {
            Value::String(text) if text.len() <= MAX_LITERAL => text.trim().parse().ok(),
            other => other.as_i64(),
        }
    }

    pub fn boolean(&self) -> Option<bool> {
        match self.value {
            Value::Bool(value) => Some(*value),
            Value::Number(number) => Some(number.as_i64()? != 0),
            Value::String(text) if text.len() <= MAX_LITERAL => match text.trim() {
                "true" | "True" | "TRUE" => Some(true),
                "false" | "False" | "FALSE" => Some(false),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn is_true(&self) -> bool {
        self.boolean() == Some(true)
    }

    pub fn quantity(&self) -> Option<Quantity> {
        Quantity::of(self.value)
    }
}

/// Demands. Only `required` and `exactly_one_of` object to something that is absent.
impl<'a> Field<'a> {
    pub fn required(self) -> Self {
        let field = self.optional();
        if !field.is_set() {
            field.refuse("is missing", "Set it.");
        }
        field
    }

    pub fn must_be(&self, syntax: &Syntax) {
        if let Some(fault) = self.text().and_then(|text| syntax.fault(&text)) {
            self.refuse_value(fault, syntax.fix);
        }
    }

    pub fn must_be_one_of(&self, words: &[&str]) {
        if self.text().is_some_and(|text| !words.contains(&&*text)) {
            self.refuse_value("is not supported", format!("Use {}.", either(words)));
        }
    }

    pub fn must_be_in(&self, range: RangeInclusive<i64>) {
        if self.integer().is_some_and(|n| !range.contains(&n)) {
            let (low, high) = range.into_inner();
            let fix = format!("Use a number from {low} to {high}.");
            self.refuse_value("is out of range", fix);
        }
    }

    pub fn must_be_at_least(&self, minimum: i64) {
        if self.integer().is_some_and(|n| n < minimum) {
            self.refuse_value("is too small", format!("Use {minimum} or more."));
        }
    }

    /// The quantity, unless it is refused for being malformed or negative.
    pub fn must_be_amount(&self) -> Option<Quantity> {
        match self.quantity() {
            Some(amount) if !amount.is_negative() => return Some(amount),
            Some(_) => self.refuse_value("is negative", "Use 0 or more."),
            None if self.is_string() => self.refuse_value(
                "is not a Kubernetes quantity",
                "Write a number with an optional suffix, such as `500m`, `512Mi` or `2G`.",
            ),
            None => {}
        }
        None
    }

    /// The first of some alternative fields that is set. Any further one is refused.
    pub fn at_most_one_of(&'a self, keys: &[&str]) -> Option<(&'a str, Self)> {
        let mut set = self.fields().filter(|(key, _)| keys.contains(key));
        let (first_key, first) = set.next()?;
        for (key, field) in set {
            field.clash(
                &first,
                format_args!("{self} has both `{first_key}` and `{key}`"),
                "Remove one of them.",
            );
        }
        Some((first_key, first))
    }

    pub fn exactly_one_of(&'a self, keys: &[&str]) -> Option<(&'a str, Self)> {
        let chosen = self.at_most_one_of(keys);
        if chosen.is_none() && self.is_object() {
            self.refuse(format_args!("has no {}", either(keys)), "Set one of them.");
        }
        chosen
    }
}

/// Reporting.
impl Field<'_> {
    /// `predicate` completes a clause that starts with the field's description.
    pub fn refuse(&self, predicate: impl Display, fix: impl Display) {
        self.report(None, &format_args!("{self} {predicate}"), &fix);
    }

    /// Quotes the value, so it is not for one that is likely to be a secret.
    pub fn refuse_value(&self, predicate: impl Display, fix: impl Display) {
        match self.text().unwrap_or_default().as_ref() {
            "" => self.refuse("is empty", fix),
            _ if self.attracts_secrets() => {
                self.refuse(format_args!("is `{HIDDEN}`, which {predicate}"), fix);
            }
            text => self.refuse(format_args!("is {}, which {predicate}", Quoted(text)), fix),
        }
    }

    /// A token in a label, or a password in place of its Secret's name, has no shape to tell it by.
    fn attracts_secrets(&self) -> bool {
        let parent = self.ancestors().next().map(Field::key);
        matches!(
            (parent, self.key()),
            (Some("labels"), _) | (Some("secretKeyRef" | "secretRef"), "name")
        )
    }

    /// Reports something valid that the releases before `release` refuse.
    pub fn needs_release(&self, minor: u32) {
        let needs = format_args!("needs Kubernetes 1.{minor} or later");
        let reported = self.found.borrow().len();
        if self.text().is_some() {
            let fix = "Change it if the cluster is older.";
            self.on_some_releases().refuse_value(needs, fix);
        } else {
            let fix = "Remove it if the cluster is older.";
            self.on_some_releases().refuse(needs, fix);
        }
        if let Some(violation) = self.found.borrow_mut().get_mut(reported) {
            violation.valid_from = Some(minor);
        }
    }

    /// `message` is the whole clause.
    pub fn clash(&self, other: &Field<'_>, message: impl Display, fix: impl Display) {
        self.subject_to(other).report(Some(other), &message, &fix);
    }

    /// Refuses this field for being set together with `other`.
    pub fn excluded_by(&self, other: &Field<'_>) {
        let message = format_args!("{self} cannot be combined with `{}`", other.key());
        self.clash(other, message, "Remove one of them.");
    }

    pub fn report(&self, other: Option<&Field<'_>>, message: &dyn Display, fix: &dyn Display) {
        if self.certainty == Certainty::Unknown || self.found.borrow().len() == MAX_VIOLATIONS {
            return;
        }
        let violation = Violation {
            area: self.area,
            path: self.path(),
            message: message.to_string(),
            fix: fix.to_string(),
            other: other.map(Field::path),
            depends_on_version: self.certainty == Certainty::DependsOnVersion,
            valid_from: None,
        };
        self.found.borrow_mut().push(violation);
    }
}
