//! Recognises the files that are input to Helm or Kustomize, and so are not whole manifests.

use std::{
    collections::HashSet,
    fmt, fs,
    path::{self, Path, PathBuf},
};

use serde_json::Value;

use super::{Document, documents, encoding::decode};

pub const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unrendered {
    Template,
    Patch,
}

impl Unrendered {
    /// What renders such a file.
    pub fn command(self) -> &'static str {
        match self {
            Self::Template => "helm template CHART",
            Self::Patch => "kubectl kustomize DIRECTORY",
        }
    }
}

impl fmt::Display for Unrendered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Template => "Helm template",
            Self::Patch => "Kustomize patch",
        })
    }
}

/// Whether the file is under the `templates` of a chart.
pub fn is_in_chart(file: &Path) -> bool {
    let is_templates = |directory: &Path| {
        directory.ends_with("templates") && directory.with_file_name("Chart.yaml").is_file()
    };
    path::absolute(file).is_ok_and(|file| file.ancestors().any(is_templates))
}

/// Whether a `{{` keeps the document from parsing. One in a string, as in an alert's text, does not.
pub fn is_template(document: Document) -> bool {
    let has_action = |line: usize| {
        let text = document.text.lines().nth(line - document.first_line);
        text.is_some_and(|text| text.contains("{{"))
    };
    document.text.contains("{{")
        && document
            .manifests()
            .is_err_and(|error| has_action(error.line))
}

/// The files that kustomizations name as patches.
#[derive(Default)]
pub struct Patches {
    files: HashSet<PathBuf>,
    /// The directories that were searched on the way up from an argument.
    searched: HashSet<PathBuf>,
}

impl Patches {
    pub fn contains(&self, file: &Path) -> bool {
        !self.files.is_empty()
            && file
                .canonicalize()
                .is_ok_and(|file| self.files.contains(&file))
    }

    /// Reads the kustomizations in the directories above `path`.
    pub fn add_above(&mut self, path: &Path) {
        for directory in path.canonicalize().unwrap_or_default().ancestors().skip(1) {
            if !self.searched.insert(directory.into()) {
                break;
            }
            for name in KUSTOMIZATIONS {
                self.add(&directory.join(name));
            }
        }
    }

    /// A kustomization that cannot be read names nothing. Reporting that is for Kustomize.
    pub fn add(&mut self, kustomization: &Path) {
        if !kustomization.is_file() {
            return;
        }
        let text = decode(&fs::read(kustomization).unwrap_or_default());
        let directory = kustomization.parent().unwrap_or(kustomization);
        for fields in documents(&text).filter_map(|document| document.value().ok()) {
            let files =
                named_in(&fields).filter_map(|name| directory.join(name).canonicalize().ok());
            self.files.extend(files);
        }
    }
}

fn named_in(kustomization: &Value) -> impl Iterator<Item = &str> {
    ["patches", "patchesStrategicMerge", "patchesJson6902"]
        .into_iter()
        .filter_map(|field| kustomization[field].as_array())
        .flatten()
        .filter_map(|patch| patch.as_str().or(patch["path"].as_str()))
}
