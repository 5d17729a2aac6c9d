//! What is asked about a ServiceAccount, and what comes back.

use std::{collections::HashMap, fmt};

use crate::name::Name;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Account {
    pub namespace: Name,
    pub name: Name,
}

impl Account {
    pub fn user(&self) -> String {
        user_name(self.namespace.as_str(), self.name.as_str())
    }

    /// The groups that its token gives. An access review adds none by itself.
    pub fn groups(&self) -> [String; 3] {
        [
            "system:serviceaccounts".into(),
            format!("system:serviceaccounts:{}", self.namespace),
            "system:authenticated".into(),
        ]
    }
}

/// The user that a ServiceAccount authenticates as.
pub fn user_name(namespace: &str, account: &str) -> String {
    ["system:serviceaccount", namespace, account].join(":")
}

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// One request to the API. Its verb and resource are static, so users' text cannot pick the question.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub verb: &'static str,
    pub group: &'static str,
    /// With its subresource, as in a Role: `deployments/finalizers`.
    pub resource: &'static str,
    /// None for the cluster's scope.
    pub namespace: Option<Name>,
    pub name: Option<Name>,
}

/// Whether an account may make a request, or with none, whether it exists.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Question {
    pub account: Account,
    pub access: Option<Access>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Yes,
    No,
    /// No, unless this role, which is bound and not among the manifests, grants it.
    Unless(String),
    /// The manifests are partial, and do not define the account.
    Skipped,
    Failed(String),
}

/// The answers to questions that were asked. Only those other than yes take room.
#[derive(Default)]
pub struct Answers(HashMap<Question, Answer>);

impl Answers {
    pub fn get(&self, question: &Question) -> &Answer {
        self.0.get(question).unwrap_or(&Answer::Yes)
    }

    pub fn set(&mut self, question: &Question, answer: Answer) {
        if answer != Answer::Yes {
            self.0.insert(question.clone(), answer);
        } else if !self.0.is_empty() {
            self.0.remove(question);
        }
    }

    /// Why a question went unanswered, if one did.
    pub fn failure(&self) -> Option<&str> {
        self.0
            .values()
            .filter_map(|answer| if let Answer::Failed(why) = answer { Some(why.as_str()) } else { None })
            .min()
    }
}
