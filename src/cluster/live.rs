//! A real cluster, and what is learnt about its API server.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use arc_swap::ArcSwapOption;
use k8s_openapi::{
    api::authorization::v1::SelfSubjectRulesReview,
    apimachinery::pkg::apis::meta::v1::OwnerReference,
};
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, ListParams, PostParams},
};
use serde_json::{Value, value::RawValue};
use tokio::time::{Instant, sleep};

use super::{
    access::{Counters, Reviewer},
    clients::Clients,
    error::{Error, within},
    inventory::Inventory,
    listing::Listing,
    namespaces::Namespaces,
    omissions::Omission,
    user::User,
};
use crate::{
    engine::Fact,
    flink::{self, Kind},
    kubernetes::{Name, Namespace, pod_security::Policy, rbac::Question},
};

/// An admission plugin changes only when the API server restarts.
const PROBE_INTERVAL: Duration = Duration::from_mins(1);
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
const LIST_TIMEOUT: Duration = Duration::from_mins(1);

pub struct Live {
    client: Client,
    pub(super) access: Reviewer,
    pub(super) namespaces: Namespaces,
    pub inventory: Inventory,
    /// None until the first probe has succeeded.
    server: ArcSwapOption<Server>,
    /// None for the server.
    user: Option<User>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Server {
    minor: Option<u32>,
    /// Whether it runs OwnerReferencesPermissionEnforcement.
    pub owner_references: bool,
}

impl Server {
    /// A namespace as this server treats it. Before 1.23 its Pod Security labels mean nothing.
    pub fn judging(self, namespace: Namespace) -> Namespace {
        let policy = match self.minor {
            Some(..23) => Policy::default(),
            Some(minor) => namespace.policy.capped(minor),
            None => namespace.policy,
        };
        Namespace {
            policy,
            ..namespace
        }
    }
}

impl Live {
    pub fn new(clients: Clients, counters: Counters) -> Self {
        Self {
            namespaces: Namespaces::new(&clients),
            inventory: Inventory::new(&clients),
            access: Reviewer::new(clients.access, counters),
            client: clients.general,
            server: ArcSwapOption::empty(),
            user: None,
        }
    }

    /// For a command, which leaves out what its user may not see.
    pub fn of_user(clients: Clients) -> Self {
        Self {
            user: Some(User::new(clients.access.clone())),
            ..Self::new(clients, Counters::default())
        }
    }

    /// Whether `error` only says that a user lacks a right. If so, the omission is recorded.
    pub fn omits(&self, omission: Omission, error: &Error) -> bool {
        let user = self.user.as_ref().filter(|_| error.is_forbidden());
        user.inspect(|user| user.omissions.add(omission, error))
            .is_some()
    }

    pub fn omissions(&self) -> BTreeMap<Omission, Error> {
        let all = self.user.as_ref().map(|user| user.omissions.all());
        all.unwrap_or_default()
    }

    pub(super) async fn ask(&self, question: &Question, since: Instant) -> Result<Fact, Error> {
        match &self.user {
            Some(user) => Box::pin(user.ask(&self.access, question, since)).await,
            None => self.access.ask(question, since).await.map(Fact::from),
        }
    }

    pub fn client(&self) -> Client {
        self.client.clone()
    }

    pub fn server(&self) -> Server {
        self.server.load().as_deref().copied().unwrap_or_default()
    }

    pub fn is_loaded(&self) -> bool {
        self.namespaces.is_loaded() && self.inventory.is_settled() && self.server.load().is_some()
    }

    /// Keeps the namespaces, the inventory and the server's traits current, for ever.
    pub async fn watch(&self) {
        let probe_often = async {
            loop {
                let before = self.server.load_full();
                match self.probe().await {
                    Ok(server) if before.as_deref() == Some(&server) => {}
                    Ok(Server {
                        minor,
                        owner_references,
                    }) => {
                        tracing::info!(minor, owner_references, "API server probed");
                    }
                    Err(error) => {
                        tracing::warn!(%error, "cannot probe the API server; trying again");
                    }
                }
                sleep(if self.server.load().is_some() {
                    PROBE_INTERVAL
                } else {
                    Duration::from_secs(1)
                })
                .await;
            }
        };
        tokio::join!(self.namespaces.watch(), self.inventory.watch(), probe_often);
    }

    pub async fn probe(&self) -> Result<Server, Error> {
        let probe = async {
            let version = self.client.apiserver_version().await?;
            let groups = self
                .client
                .list_api_groups()
                .await
                .map(|list| list.groups)
                .unwrap_or_default();
            let is_openshift = groups
                .iter()
                .any(|group| group.name == "security.openshift.io");
            let owner_references = is_openshift || self.refuses_owner_reference().await?;
            Ok(Server {
                minor: version.minor.trim_end_matches('+').parse().ok(),
                owner_references,
            })
        };
        let server = within(Instant::now() + PROBE_TIMEOUT, probe).await?;
        self.server.store(Some(Arc::new(server)));
        Ok(server)
    }

    /// Anyone may create a rules review, and admission plugins see it. With enforcement on, its
    /// owner reference is refused to all who may not update that owner's finalizers.
    async fn refuses_owner_reference(&self) -> Result<bool, Error> {
        let mut review = SelfSubjectRulesReview::default();
        review.spec.namespace = Some("default".into());
        review.metadata.owner_references = Some(vec![OwnerReference {
            api_version: "v1".into(),
            kind: "Namespace".into(),
            name: "flink-admission-probe".into(),
            uid: "00000000-0000-0000-0000-000000000000".into(),
            block_owner_deletion: Some(true),
            controller: None,
        }]);
        match Api::all(self.client.clone())
            .create(
                &PostParams {
                    dry_run: true,
                    ..<_>::default()
                },
                &review,
            )
            .await
        {
            Ok(_) => Ok(false),
            Err(kube::Error::Api(status)) if matches!(status.code, 400 | 403 | 422) => {
                Ok(status.message.contains("blockOwnerDeletion"))
            }
            Err(error) => Err(error.into()),
        }
    }

    pub(super) async fn resource_spec(
        &self,
        kind: Kind,
        namespace: &Name,
        name: &Name,
    ) -> Result<Option<Value>, Error> {
        let found = self
            .api(kind, Some(namespace))
            .get_opt(name.as_str())
            .await?;
        Ok(found.map(|mut object| {
            object
                .data
                .get_mut("spec")
                .map(Value::take)
                .unwrap_or_default()
        }))
    }

    /// The context's namespace, if the user may not list FlinkDeployments across the cluster.
    pub async fn confinement(&self) -> Option<Name> {
        let own = Name::new(self.client.default_namespace())?;
        let (api, one) = (
            self.api(Kind::Deployment, None),
            ListParams::default().limit(1),
        );
        let trial = async { Ok(api.list_metadata(&one).await?) };
        let error = within(Instant::now() + LIST_TIMEOUT, trial).await.err()?;
        self.omits(Omission::OtherNamespaces(own.clone()), &error)
            .then_some(own)
    }

    /// The next page of a kind's resources, as text; None if its CRD is not installed.
    pub async fn page(
        &self,
        kind: Kind,
        listing: &mut Listing,
    ) -> Result<Option<Vec<Box<RawValue>>>, Error> {
        let list = async {
            match listing.read(&self.client).await {
                Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
                // A request is authorized before its path is looked at.
                Err(kube::Error::Api(status)) if status.code == 403 && self.lacks(kind).await => {
                    Ok(None)
                }
                listed => listed.map(Some).map_err(Error::from),
            }
        };
        within(Instant::now() + LIST_TIMEOUT, list).await
    }

    /// Whether the kind's CRD is known not to be installed.
    async fn lacks(&self, kind: Kind) -> bool {
        let served = self.client.list_api_group_resources(flink::API_VERSION);
        match served.await {
            Ok(list) => !list.resources.iter().any(|it| it.name == kind.plural()),
            Err(error) => matches!(error, kube::Error::Api(status) if status.code == 404),
        }
    }

    fn api(&self, kind: Kind, namespace: Option<&Name>) -> Api<DynamicObject> {
        let resource = ApiResource {
            group: flink::GROUP.into(),
            version: "v1beta1".into(),
            api_version: flink::API_VERSION.into(),
            kind: kind.name().into(),
            plural: kind.plural().into(),
        };
        match namespace {
            Some(namespace) => {
                Api::namespaced_with(self.client.clone(), namespace.as_str(), &resource)
            }
            None => Api::all_with(self.client.clone(), &resource),
        }
    }
}
