//! What a message calls a field: "`httpGet.port` of container `main`", "the `owner` label".
//!
//! No index appears, since a merged pod's lists are not numbered as its templates' are.

use std::fmt;

use super::field::{Field, Step};
use crate::text::{Quoted, Shown, listed};

/// More than this many steps of a path add length and no meaning.
const MAX_KEYS: usize = 3;

/// For each list whose items have a name: what one is called, and its article.
const ITEMS: &[(&str, &str, &str)] = &[
    ("containers", "a", "container"),
    ("initContainers", "an", "init container"),
    ("volumes", "a", "volume"),
    ("ports", "a", "port"),
    ("env", "an", "environment variable"),
    ("volumeMounts", "a", "volume mount"),
    ("volumeDevices", "a", "volume device"),
    ("tolerations", "a", "toleration"),
    ("topologySpreadConstraints", "a", "spread constraint"),
    ("sysctls", "a", "sysctl"),
];

/// For each map: what an entry is called.
const ENTRIES: &[(&str, &str)] = &[
    ("labels", "label"),
    ("matchLabels", "label of a selector"),
    ("annotations", "annotation"),
    ("nodeSelector", "node selector"),
    ("requests", "request"),
    ("limits", "limit"),
];

/// A field that a message can name without a path.
enum FieldName<'a> {
    Item(&'static str, &'static str),
    Entry(&'a str, &'static str),
}

impl<'a> Field<'a> {
    /// The field's own name, or that of the list that holds it.
    pub fn key(&self) -> &'a str {
        match self.origin {
            Some((_, Step::Key(key))) => key,
            Some((list, Step::Index(_))) => list.key(),
            None => "",
        }
    }

    /// " of container `main`" for a field within that container, and nothing for one of the pod's.
    pub fn owner(&self) -> impl fmt::Display {
        fmt::from_fn(|f| match self.ancestors().find(|a| a.subject().is_some()) {
            Some(owner) => write!(f, " of {owner}"),
            None => Ok(()),
        })
    }

    pub fn ancestors(&self) -> impl Iterator<Item = &'a Self> {
        let parent = |field: &Self| field.origin.map(|(parent, _)| parent);
        std::iter::successors(parent(self), move |field| parent(field))
    }

    fn subject(&self) -> Option<FieldName<'a>> {
        let (parent, step) = self.origin?;
        match step {
            Step::Index(_) => ITEMS
                .iter()
                .find(|(list, ..)| *list == parent.key())
                .map(|(_, article, noun)| FieldName::Item(article, noun)),
            Step::Key(key) => ENTRIES
                .iter()
                .find(|(map, _)| *map == parent.key())
                .map(|(_, noun)| FieldName::Entry(key, noun)),
        }
    }

    /// The last field names on the way here from the owner, or else from `spec` or `metadata`.
    fn keys(&self) -> String {
        let way = std::iter::once(self).chain(self.ancestors().map(|field| field as &Self));
        let mut keys: Vec<_> = way
            .take_while(|field| field.subject().is_none() && field.ancestors().nth(1).is_some())
            .filter(|field| matches!(field.origin, Some((_, Step::Key(_)))))
            .map(|field| Shown(field.key()).to_string())
            .take(MAX_KEYS)
            .collect();
        keys.reverse();
        keys.join(".")
    }
}

impl fmt::Display for Field<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((item, Step::Key("name"))) = self.origin
            && let Some(FieldName::Item(article, noun)) = item.subject()
        {
            return write!(f, "the name of {article} {noun}{}", item.owner());
        }
        match (self.subject(), self.origin) {
            (Some(FieldName::Item(article, noun)), _) => match self.text_of("name").as_ref() {
                "" => write!(f, "{article} {noun}"),
                name => write!(f, "{noun} {}", Quoted(name)),
            },
            (Some(FieldName::Entry(key, noun)), _) => write!(f, "the {} {noun}", Quoted(key)),
            (None, Some((_, Step::Index(_)))) => write!(f, "an item of `{}`", self.keys()),
            (None, _) => write!(f, "`{}`", self.keys()),
        }?;
        self.owner().fmt(f)
    }
}

/// "`a`, `b` or `c`".
pub fn either(words: &[&str]) -> String {
    listed(words.iter().map(|word| Quoted(word)), "or")
}
