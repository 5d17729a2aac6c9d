//! The jobs and operators whose next pods would not work without injection.
//!
//! It builds and injects their pods, rather than trust our label or the pods that run now. A job
//! from before the webhook has neither, and still needs it once its namespace is restricted.

mod need;

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::apps::v1::Deployment;
use kube::{
    Api,
    api::{ApiResource, DynamicObject, ListParams},
};
use serde_json::{Value, json};
use tokio::time::Instant;

pub use self::need::Need;
use super::{
    TIMEOUT,
    evidence::{name, text},
    gather::{flink_kind, in_time},
};
use crate::{
    cluster::{Cluster, Error, Live},
    engine::{Admission, Change, Config, Context, Fact, Intent, Resource, resource::Unreadable},
    flink::{
        Kind,
        pod::{NATIVE, Pod, STANDALONE, TYPE_LABEL},
    },
    json::Lenient,
    kubernetes::{Name, Namespace},
};

const PAGE_SIZE: u32 = 200;

#[derive(Default)]
pub struct Survey {
    /// By namespace.
    pub dependents: Vec<Dependent>,
    /// What could not be examined.
    pub problems: Vec<String>,
}

pub struct Dependent {
    namespace: String,
    /// Its kind, namespace and name.
    pub title: String,
    /// Each with the names of the roles that have it. An operator's pod has no role.
    pub needs: Needs,
}

type Needs = BTreeMap<Need, BTreeSet<&'static str>>;

impl Dependent {
    pub fn is_only_hardened(&self) -> bool {
        self.needs.keys().all(|need| *need == Need::Hardening)
    }
}

/// Looks at one namespace, or at all. A blue-green deployment's pods are its FlinkDeployments'.
pub async fn survey(
    config: &Config,
    cluster: &Cluster,
    live: &Live,
    namespace: Option<&Name>,
) -> Survey {
    let mut survey = Survey::default();
    let all = ListParams::default().limit(PAGE_SIZE);
    let not_flinks = all
        .clone()
        .labels(&format!("{TYPE_LABEL} notin ({NATIVE},{STANDALONE})"));
    for (kind, mut page) in [
        (flink_kind(Kind::Deployment), all),
        (ApiResource::erase::<Deployment>(&()), not_flinks),
    ] {
        let api: Api<DynamicObject> = match namespace {
            Some(namespace) => Api::namespaced_with(live.client(), namespace.as_str(), &kind),
            None => Api::all_with(live.client(), &kind),
        };
        let mut namespaces = BTreeMap::new();
        loop {
            let list = match in_time(api.list(&page)).await {
                Ok(list) => list,
                // The CRD is not installed.
                Err(Error::Refused { code: 404, .. }) => break,
                Err(error) => {
                    survey
                        .problems
                        .push(format!("cannot list {}: {error}", kind.plural));
                    break;
                }
            };
            for object in list.items {
                let home = object.metadata.namespace.clone().unwrap_or_default();
                if !config.namespaces.contains(&home) {
                    continue;
                }
                if !namespaces.contains_key(&home) {
                    let fact = cluster.namespace(&home, Instant::now() + TIMEOUT).await;
                    survey.note_failure(&home, &fact);
                    namespaces.insert(home.clone(), fact.found().cloned().unwrap_or_default());
                }
                survey.add(&kind.kind, json!(object), &namespaces[&home], config);
            }
            page.continue_token = list.metadata.continue_.filter(|token| !token.is_empty());
            if page.continue_token.is_none() {
                break;
            }
        }
    }
    survey
        .dependents
        .sort_by(|a, b| a.namespace.cmp(&b.namespace));
    survey
}

impl Survey {
    fn note_failure(&mut self, name: &str, namespace: &Fact<Namespace>) {
        if let Some(error) = namespace.failure() {
            let problem =
                format!("cannot read the Pod Security level of namespace {name}: {error}");
            if !self.problems.contains(&problem) {
                self.problems.push(problem);
            }
        }
    }

    fn add(&mut self, kind: &str, object: Value, namespace: &Namespace, config: &Config) {
        let home = text(&object, "metadata.namespace").to_owned();
        let title = format!("{kind} {home}/{}", name(&object));
        let needs = if kind == Kind::Deployment.name() {
            of_job(&home, object, namespace, config)
        } else {
            let injector = config.within(&home, Some(namespace)).injector;
            let needs = need::needs(object.at("spec.template"), namespace, injector);
            Ok(needs
                .into_iter()
                .map(|need| (need, BTreeSet::new()))
                .collect())
        };
        match needs {
            Ok(needs) if needs.is_empty() => {}
            Ok(needs) => self.dependents.push(Dependent {
                namespace: home,
                title,
                needs,
            }),
            Err(error) => self.problems.push(format!("{title}: {error}")),
        }
    }
}

fn of_job(
    home: &str,
    object: Value,
    namespace: &Namespace,
    config: &Config,
) -> Result<Needs, Unreadable> {
    let mut resource = Resource::from_object(Kind::Deployment, home, object)?;
    let mut needs = Needs::new();
    if resource.is_canary() {
        return Ok(needs);
    }
    let context = Context {
        namespace: Fact::Found(namespace.clone()),
        ..Context::default()
    };
    // A lost pod is replaced from the spec that was deployed, and the next upgrade uses the stored one.
    let specs = [Some(resource.spec.take()), resource.last_reconciled_spec()];
    for spec in specs.into_iter().flatten() {
        resource.spec = spec;
        let change = Change::new(&resource, Intent::Observe, config.operators.releases(home));
        for workload in &Admission::prepare(&change, &context, config).workloads {
            for injected in workload.pods() {
                let mut sent = Pod::build(&workload.spec, injected.pod.role).object;
                // The workload's spec lacks the keys that we carry to the pods.
                *sent.make("metadata") = injected.pod.object["metadata"].clone();
                for need in need::needs(&sent, namespace, workload.injector) {
                    needs
                        .entry(need)
                        .or_default()
                        .insert(injected.pod.role.name());
                }
            }
        }
    }
    Ok(needs)
}
