//! Which rows of the table apply to a resource, as questions about its accounts.

use std::sync::Arc;

use super::{
    row::{Object, Row, Scope, When, Who},
    table::TABLE,
};
use crate::{
    cluster::{Access, Account, Answer, Answers, Question},
    config::Reading,
    flink::{FlinkVersion, HighAvailability, Kind, Resource, Role, configuration::AUTOSCALER},
    json::Lenient,
    name::Name,
    path::FieldPath,
};

const UNKNOWN_RELEASE: &str = "Only some operator releases need it; set the operator's `version` to be sure.";
const UNKNOWN_NAME: &str = "A Role that names the very object would do, and its name is not known here.";
const UNKNOWN_DEFAULTS: &str = "The operator's configuration, which is not known here, may turn that off.";
const UNKNOWN_SCOPE: &str = "It may watch only some namespaces; set its `watchNamespaces` or `configDir`.";
const OTHER_IDENTITY: &str = "The spec may have it act as another identity.";

pub struct Need {
    pub row: &'static Row,
    pub question: Question,
    /// What an older release would ask in its place, while the release is unknown.
    pub instead: Option<Question>,
    /// Where the account is named.
    pub path: Arc<FieldPath>,
    /// Why a refusal might do no harm.
    pub doubt: Option<&'static str>,
}

impl Need {
    pub fn questions(&self) -> impl Iterator<Item = &Question> {
        [&self.question].into_iter().chain(&self.instead)
    }

    pub fn answer<'a>(&self, answers: &'a Answers) -> &'a Answer {
        match (answers.get(&self.question), self.instead.as_ref().map(|instead| answers.get(instead))) {
            (Answer::No, Some(other)) | (_, Some(other @ Answer::Yes)) => other,
            (answer, _) => answer,
        }
    }
}

/// What a resource needs under every release that its operator may be, and what is worth a warning.
pub fn needs(resource: &Resource, reading: Reading, owner_references: bool) -> Vec<Need> {
    let applies = |row: &Row| row.warn_if_unsure || row.releases.covers(reading.releases());
    situations(resource, reading, owner_references)
        .iter()
        .flat_map(|situation| situation.needs(&applies))
        .collect()
}

/// What a resource needs under any release that its operator may be.
pub fn possible_needs(resource: &Resource, reading: Reading, owner_references: bool) -> Vec<Need> {
    situations(resource, reading, owner_references)
        .iter()
        .flat_map(|situation| situation.needs(&|_| true))
        .collect()
}

/// What an operator needs to start, and to run a plain FlinkDeployment, in one namespace or with none in all.
pub fn operator_needs(reading: Reading, namespace: Option<Name>, owner_references: bool) -> Vec<Need> {
    let mut holds = of_operator(reading, owner_references);
    holds.extend([When::Deployment, When::Native, When::Application]);
    let parties = [None, None, operator_party(reading, None)];
    let situation = Situation { holds, parties, namespace, name: None, reading };
    situation.needs(&|row| row.warn_if_unsure || row.releases.covers(reading.releases()))
}

/// What `account` and the operator need for any resource of a namespace, whatever its name and its spec.
pub fn namespace_needs(account: &Account, reading: Reading, owner_references: bool) -> Vec<Need> {
    let of_operator = of_operator(reading, owner_references);
    let depends_on_operator = |when: &When| {
        matches!(
            when,
            When::OwnerReferences
                | When::LeaderElection
                | When::ManagesIngresses
                | When::StopsOnInformerError
        )
    };
    let conditions = TABLE.iter().flat_map(|row| row.when).copied();
    let holds = conditions.filter(|when| !depends_on_operator(when) || of_operator.contains(when)).collect();
    let job = Party { account: account.clone(), path: FieldPath::default().into(), doubt: None };
    let parties = [Some(job.clone()), Some(job), operator_party(reading, None)];
    Situation { holds, parties, namespace: Some(account.namespace.clone()), name: None, reading }
        .needs(&|_| true)
}

/// What an operator that is known to watch every namespace needs across the cluster, in order to start.
pub fn cluster_needs(reading: Reading) -> Vec<Need> {
    if !reading.knows_watched() || reading.watched().is_some() {
        return Vec::new();
    }
    let parties = [None, None, operator_party(reading, None)];
    let situation =
        Situation { holds: of_operator(reading, false), parties, namespace: None, name: None, reading };
    situation.needs(&|row| row.scope == Scope::Resource)
}

struct Situation<'a> {
    holds: Vec<When>,
    /// By `Who`.
    parties: [Option<Party>; 3],
    namespace: Option<Name>,
    name: Option<Name>,
    reading: Reading<'a>,
}

#[derive(Clone)]
struct Party {
    account: Account,
    path: Arc<FieldPath>,
    doubt: Option<&'static str>,
}

/// One for the resource, and for a blue-green deployment one more for each deployment that it makes.
fn situations<'a>(resource: &Resource, reading: Reading<'a>, owner_references: bool) -> Vec<Situation<'a>> {
    let Some(namespace) = Name::new(resource.namespace) else { return Vec::new() };
    let other_config = resource.conf.value(&["kubernetes.config.file", "kubernetes.context"]).is_some();
    let job_party = |role| {
        let (name, path) = resource.account(role)?;
        let has_no_token = resource.template(role).at("spec.automountServiceAccountToken") == false;
        let account = Account { namespace: namespace.clone(), name: Name::new(name)? };
        Some(Party {
            account,
            path: path.into(),
            doubt: (other_config || has_no_token).then_some(OTHER_IDENTITY),
        })
    };
    let operator = operator_party(reading, other_config.then_some(OTHER_IDENTITY));
    let parties = [job_party(Role::JobManager), job_party(Role::TaskManager), operator];
    let situation = |kind, suffix| {
        let mut holds = of_operator(reading, owner_references);
        holds.extend(of_resource(kind, resource));
        let name = Name::new(&[resource.name, suffix].concat());
        Situation { holds, parties: parties.clone(), namespace: Some(namespace.clone()), name, reading }
    };
    let children: &[_] = if resource.kind == Kind::BlueGreen { &["-blue", "-green"] } else { &[] };
    let children = children.iter().map(|suffix| situation(Kind::Deployment, *suffix));
    [situation(resource.kind, "")].into_iter().chain(children).collect()
}

fn operator_party(reading: Reading, doubt: Option<&'static str>) -> Option<Party> {
    let operator = reading.operator?;
    let account = Account { namespace: operator.namespace.clone(), name: operator.service_account.clone() };
    Some(Party { account, path: FieldPath::of("metadata.namespace").into(), doubt })
}

fn of_operator(reading: Reading, owner_references: bool) -> Vec<When> {
    those_that_hold([
        (When::OwnerReferences, owner_references),
        // Whether the operator finds them is known only from the answers, so `gaps` settles that.
        (When::SnapshotResources, true),
        (When::LeaderElection, reading.elects_leader()),
        (When::ManagesIngresses, !reading.is("kubernetes.operator.ingress.manage", "false")),
        (
            When::StopsOnInformerError,
            !reading.is("kubernetes.operator.startup.stop-on-informer-error", "false"),
        ),
    ])
}

fn of_resource(kind: Kind, resource: &Resource) -> Vec<When> {
    let conf = &resource.conf;
    let autoscaler = (When::Autoscaler, resource.job().is_some() && conf.is(AUTOSCALER, "true"));
    let snapshots = (When::TakesSnapshots, takes_snapshots(resource));
    match kind {
        Kind::SessionJob => return those_that_hold([(When::SessionJob, true), snapshots, autoscaler]),
        Kind::Snapshot => return vec![When::Snapshot],
        Kind::BlueGreen => return vec![When::BlueGreen],
        Kind::Deployment => {}
    }
    let ha = conf.high_availability();
    // The services before these keep several ConfigMaps, under other names.
    let has_current_ha = resource.version.is_none_or(|version| version >= FlinkVersion(1, 15))
        && !conf.is(&["high-availability.use-old-ha-services"], "true");
    let is_exposed_as = |service| conf.is(&["kubernetes.rest-service.exposed.type"], service);
    let has_keytab = conf.value(&["security.kerberos.login.keytab", "security.keytab"]).is_some()
        && conf.value(&["security.kerberos.login.principal", "security.principal"]).is_some()
        && !conf.is(&["kubernetes.decorator.kerberos-mount.enabled"], "false");
    those_that_hold([
        (When::Deployment, true),
        (When::Native, resource.is_native()),
        (When::Standalone, !resource.is_native()),
        (When::Application, resource.job().is_some()),
        (When::RandomJobId, resource.job().is_some() && conf.value(&["$internal.pipeline.job-id"]).is_none()),
        (When::KubernetesHa, ha == HighAvailability::Kubernetes && has_current_ha),
        (When::NoHa, ha == HighAvailability::Off),
        (When::FlinkFrom1_18, resource.version >= Some(FlinkVersion(1, 18))),
        (When::HostNetwork, resource.has_host_network()),
        (When::NodeAddress, is_exposed_as("NodePort") || is_exposed_as("LoadBalancer")),
        (When::Ingress, resource.spec["ingress"].is_object()),
        (When::Reactive, conf.is(&["scheduler-mode"], "reactive")),
        (When::Kerberos, has_keytab),
        snapshots,
        autoscaler,
    ])
}

/// Whether the operator creates FlinkStateSnapshots for this job.
fn takes_snapshots(resource: &Resource) -> bool {
    let Some(job) = resource.job() else { return false };
    let periodic = [
        "kubernetes.operator.periodic.savepoint.interval",
        "kubernetes.operator.periodic.checkpoint.interval",
    ];
    let takes_any = matches!(job["upgradeMode"].as_str(), Some("savepoint" | "last-state"))
        || !job["savepointTriggerNonce"].is_null()
        || !job["checkpointTriggerNonce"].is_null()
        || periodic.iter().any(|key| resource.conf.get(key).is_some());
    takes_any && !resource.conf.is(&["kubernetes.operator.snapshot.resource.enabled"], "false")
}

fn those_that_hold<const N: usize>(conditions: [(When, bool); N]) -> Vec<When> {
    conditions.into_iter().filter_map(|(when, holds)| holds.then_some(when)).collect()
}

impl Situation<'_> {
    fn needs(&self, applies: &dyn Fn(&Row) -> bool) -> Vec<Need> {
        let releases = self.reading.releases();
        let holds = |row: &Row| {
            row.releases.overlaps(releases) && row.when.iter().all(|when| self.holds.contains(when))
        };
        let mut needs = Vec::with_capacity(32);
        for row in TABLE.iter().filter(|row| holds(row) && applies(row)) {
            let Some(party) = &self.parties[row.who as usize] else { continue };
            let question = |access| Question { account: party.account.clone(), access };
            let need = |question, instead, doubt| Need {
                row,
                question,
                instead,
                path: Arc::clone(&party.path),
                doubt,
            };
            if row.verbs.is_empty() {
                needs.push(need(question(None), None, None));
                continue;
            }
            let (namespace, name) = self.place(row, party);
            let doubt = party.doubt.or(self.doubt(row, name.is_some()));
            let may = |verb| {
                let (namespace, name) = (namespace.clone(), name.clone());
                question(Some(Access { verb, group: row.group, resource: row.resource, namespace, name }))
            };
            needs.extend(row.verbs.iter().map(|verb| match row.formerly {
                Some((change, former)) if releases.last < change => need(may(former), None, doubt),
                Some((_, former)) if !releases.is_known() => need(may(verb), Some(may(former)), doubt),
                _ => need(may(verb), None, doubt),
            }));
        }
        needs
    }

    /// The namespace and the name of the object that a row is about.
    fn place(&self, row: &Row, party: &Party) -> (Option<Name>, Option<Name>) {
        let namespace = match row.scope {
            Scope::Resource => self.namespace.clone(),
            Scope::Operator => Some(party.account.namespace.clone()),
            Scope::Cluster => None,
        };
        let name = match row.object {
            Object::Any => None,
            Object::Named("NAME") => self.name.clone(),
            Object::Named(pattern) => {
                self.name.as_ref().and_then(|name| Name::new(&pattern.replace("NAME", name.as_str())))
            }
            Object::Lease => self.reading.lease_name().and_then(Name::new),
        };
        (namespace, name)
    }

    fn doubt(&self, row: &Row, has_name: bool) -> Option<&'static str> {
        if row.scope == Scope::Resource && self.namespace.is_none() && !self.reading.knows_watched() {
            Some(UNKNOWN_SCOPE)
        } else if !row.releases.covers(self.reading.releases()) {
            Some(UNKNOWN_RELEASE)
        } else if row.object != Object::Any && !has_name {
            Some(UNKNOWN_NAME)
        } else if row.who == Who::Operator
            && row.when.contains(&When::ManagesIngresses)
            && self.reading.defaults.is_none()
        {
            Some(UNKNOWN_DEFAULTS)
        } else {
            None
        }
    }
}
