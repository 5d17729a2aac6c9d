//! Checks files. They are read up to three times, so that order does not matter and little stays in memory:
//! for the cluster's state, for deployments, and for the session jobs and snapshots that refer to those.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    Entry, Report, Source,
    admit::{Admitter, Attempt},
};
use crate::{
    admission::review::Review,
    cluster::{Cluster, Manifests},
    config::Config,
    flink::{Kind, Written},
    json::Lenient,
    manifest::{
        Document, Manifest, documents,
        files::{File, Files},
    },
    path::FieldPath,
};

pub struct Run<'a> {
    config: &'a Config,
    cluster: &'a mut Cluster,
    /// For objects that name none.
    namespace: &'a str,
    /// The namespaces and names of the deployments that are referred to.
    wanted: HashSet<(String, String)>,
    report: Report,
}

impl<'a> Run<'a> {
    pub fn new(config: &'a Config, cluster: &'a mut Cluster, namespace: &'a str) -> Self {
        Self { config, cluster, namespace, wanted: HashSet::new(), report: Report::default() }
    }

    pub async fn check(mut self, files: &Files) -> Report {
        let mut any_refers = false;
        for File { name, text } in files.read() {
            let text =
                text.map_err(|error| self.report.errors.push(format!("{name}: {error}"))).unwrap_or_default();
            for document in documents(&text) {
                let may_refer = may_refer(document);
                any_refers |= may_refer;
                self.learn(&name, document, may_refer);
            }
        }
        for referring in [false].into_iter().chain(any_refers.then_some(true)) {
            for File { name, text } in files.read() {
                let is_due = |document: &Document| !any_refers || may_refer(*document) == referring;
                for document in documents(&text.unwrap_or_default()).filter(is_due) {
                    self.judge(&name, document).await;
                }
            }
        }
        let first_line = |entry: &Entry| entry.findings.first()?.source.as_ref().map(|source| source.line);
        self.report.entries.sort_by(|a, b| (&a.file, first_line(a)).cmp(&(&b.file, first_line(b))));
        self.report
    }

    /// Takes in the cluster's state, and notes what is referred to. `judge` reports what does not parse.
    fn learn(&mut self, file: &str, document: Document, may_refer: bool) {
        if !may_refer && !Manifests::WORDS.iter().any(|word| document.text.contains(word)) {
            return;
        }
        for manifest in document.manifests().unwrap_or_default() {
            if let Err(error) = self.cluster.manifests.add(&manifest.object, self.namespace) {
                self.report
                    .errors
                    .push(format!("{file}: line {}: {error}", document.line_of(&manifest.path)));
            }
            let is_review = is_review(&manifest.object);
            let manifest = if is_review {
                Manifest { object: manifest.object.at("request.object").clone(), ..manifest }
            } else {
                manifest
            };
            let Some(kind) = manifest.kind().filter(|_| may_refer) else { continue };
            let (namespace, name, spec) =
                (manifest.namespace(self.namespace), manifest.name(), &manifest.object["spec"]);
            self.wanted.extend(
                Written { kind, namespace, name, spec }
                    .target()
                    .map(|(_, name)| (namespace.into(), name.into())),
            );
            if !is_review {
                self.cluster.manifests.add_resource(kind, namespace, name, spec);
            }
        }
    }

    async fn judge(&mut self, file: &str, document: Document<'_>) {
        let manifests =
            document.manifests().map_err(|error| self.report.errors.push(format!("{file}: {error}")));
        let mut lines = None;
        for mut manifest in manifests.unwrap_or_default() {
            let judged = match manifest.kind() {
                Some(kind) => self.judge_resource(kind, &mut manifest).await.map(Some),
                None if is_review(&manifest.object) => self.judge_review(&mut manifest).await,
                None => manifest.misspelling().map_or(Ok(None), Err),
            };
            let mut find = |path: &FieldPath| {
                lines.get_or_insert_with(|| document.lines()).find(&manifest.path.join(path.steps().to_vec()))
            };
            match judged {
                Ok(None) => {}
                Ok(Some(mut entry)) => {
                    for located in &mut entry.findings {
                        located.source =
                            Some(Source::new(document, find(&located.finding.path), &located.finding.path));
                    }
                    entry.findings.sort_by_key(|located| located.source.as_ref().map(|source| source.line));
                    self.report.add(Entry { file: Some(file.into()), ..entry });
                }
                Err(error) => self
                    .report
                    .errors
                    .push(format!("{file}: line {}: {error}", find(&FieldPath::default()).line)),
            }
        }
    }

    async fn judge_resource(&mut self, kind: Kind, manifest: &mut Manifest) -> Result<Entry, String> {
        let key = (manifest.namespace(self.namespace).to_owned(), manifest.name().to_owned());
        if self.wanted.contains(&key) {
            self.cluster.manifests.add_resource(kind, &key.0, &key.1, &manifest.object["spec"]);
        }
        let findings = self.admitter().admit_manifest(kind, &key.0, &mut manifest.object).await?;
        Ok(Entry::new(kind.name(), key, findings))
    }

    /// Moves the manifest's path to the review's object. None if the review is about nothing of ours.
    async fn judge_review(&self, manifest: &mut Manifest) -> Result<Option<Entry>, String> {
        let text = manifest.object.to_string();
        let review = Review::parse(text.as_bytes()).map_err(|error| error.to_string())?;
        let Some(subject) = review.subject() else { return Ok(None) };
        let write = review.write(subject).map_err(|finding| finding.message)?;
        let attempt = Attempt {
            subject,
            namespace: write.namespace,
            stored: write.stored,
            user: write.user,
            rehearsal: write.rehearsal,
        };
        manifest.path = manifest.path.field("request.object");
        let findings = self.admitter().admit(attempt, manifest.object.make("request.object")).await?;
        Ok(Some(Entry::new(subject.kind(), (review.namespace().into(), review.name().into()), findings)))
    }

    fn admitter(&self) -> Admitter<'_> {
        Admitter { config: self.config, cluster: self.cluster }
    }
}

fn may_refer(document: Document) -> bool {
    [Kind::SessionJob, Kind::Snapshot].iter().any(|kind| document.text.contains(kind.name()))
}

fn is_review(object: &Value) -> bool {
    object["kind"] == "AdmissionReview" && object["request"].is_object()
}
