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

/// Whether an action such as `{{ .Values.name }}` is what keeps the document from parsing.
pub fn is_template(document: Document) -> bool {
    if !document.text.contains("{{") {
        return false;
    }
    let faulty_line = |text: &str| {
        let error = Document {
            text,
            first_line: 0,
        }
        .manifests()
        .err();
        error.map(|error| error.line)
    };
    let Some(faulty) = faulty_line(document.text) else {
        return false;
    };
    let rendered: Vec<_> = document.text.lines().map(without_actions).collect();
    document.text.lines().nth(faulty) != rendered.get(faulty).map(String::as_str)
        && faulty_line(&rendered.join("\n")) != Some(faulty)
}

/// A line with a word in place of each action, or nothing if it starts with one and is no field.
fn without_actions(line: &str) -> String {
    /// The operator fills these in, in an Ingress's template.
    const NOT_ACTIONS: [&str; 2] = ["name}}", "namespace}}"];
    let mut parts = line.split("{{");
    let mut rendered = String::from(parts.next().unwrap_or_default());
    for part in parts {
        if NOT_ACTIONS.iter().any(|name| part.starts_with(name)) {
            rendered.extend(["{{", part]);
        } else {
            let after = part.split_once("}}").map_or("", |(_, after)| after);
            let is_value = !rendered.trim().is_empty() || after.contains(':');
            if is_value {
                rendered.extend(["x", after]);
            }
        }
    }
    rendered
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
