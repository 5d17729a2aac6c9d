//! The fields of the operator's specs, by name, so that a misspelt one does not compile. A test
//! finds each in the CRDs.

use std::array;

use serde_json::Value;

use super::role::Role;

/// A field of a spec, or of a map within it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field(&'static Entry);

#[derive(Debug, PartialEq, Eq)]
struct Entry {
    /// Its place in [`ALL`].
    index: usize,
    names: &'static [&'static str],
    dotted: &'static str,
}

macro_rules! fields {
    ($($name:ident = $first:ident $(. $rest:ident)*;)*) => {
        #[expect(non_camel_case_types, clippy::upper_case_acronyms, reason = "it numbers the constants")]
        enum Index { $($name),* }

        $(pub const $name: Field = Field(&Entry {
            index: Index::$name as usize,
            names: &[stringify!($first) $(, stringify!($rest))*],
            dotted: concat!(stringify!($first) $(, ".", stringify!($rest))*),
        });)*

        pub const ALL: &[Field] = &[$($name),*];
    };
}

fields! {
    FLINK_CONFIGURATION = flinkConfiguration;
    FLINK_VERSION = flinkVersion;
    IMAGE = image;
    IMAGE_PULL_POLICY = imagePullPolicy;
    LOG_CONFIGURATION = logConfiguration;
    MODE = mode;
    POD_TEMPLATE = podTemplate;
    RESTART_NONCE = restartNonce;
    SERVICE_ACCOUNT = serviceAccount;

    INGRESS = ingress;
    INGRESS_ANNOTATIONS = ingress.annotations;
    INGRESS_CLASS = ingress.className;
    INGRESS_TEMPLATE = ingress.template;

    JOB = job;
    ALLOW_NON_RESTORED_STATE = job.allowNonRestoredState;
    ARGS = job.args;
    CHECKPOINT_NONCE = job.checkpointTriggerNonce;
    ENTRY_CLASS = job.entryClass;
    INITIAL_SAVEPOINT = job.initialSavepointPath;
    JAR_URI = job.jarURI;
    PARALLELISM = job.parallelism;
    REDEPLOY_NONCE = job.savepointRedeployNonce;
    SAVEPOINT_NONCE = job.savepointTriggerNonce;
    STATE = job.state;
    UPGRADE_MODE = job.upgradeMode;

    JOB_MANAGER = jobManager;
    JOB_MANAGER_CPU = jobManager.resource.cpu;
    JOB_MANAGER_MEMORY = jobManager.resource.memory;
    JOB_MANAGER_REPLICAS = jobManager.replicas;
    JOB_MANAGER_RESOURCES = jobManager.resources;
    JOB_MANAGER_STORAGE = jobManager.resource.ephemeralStorage;
    JOB_MANAGER_TEMPLATE = jobManager.podTemplate;
    TASK_MANAGER_CPU = taskManager.resource.cpu;
    TASK_MANAGER_MEMORY = taskManager.resource.memory;
    TASK_MANAGER_REPLICAS = taskManager.replicas;
    TASK_MANAGER_RESOURCES = taskManager.resources;
    TASK_MANAGER_STORAGE = taskManager.resource.ephemeralStorage;
    TASK_MANAGER_TEMPLATE = taskManager.podTemplate;

    // A FlinkSessionJob's.
    DEPLOYMENT_NAME = deploymentName;

    // A FlinkStateSnapshot's.
    CHECKPOINT = checkpoint;
    JOB_REFERENCE = jobReference;
    JOB_REFERENCE_KIND = jobReference.kind;
    JOB_REFERENCE_NAME = jobReference.name;
    SAVEPOINT = savepoint;
    SAVEPOINT_EXISTS = savepoint.alreadyExists;

    // A FlinkBlueGreenDeployment's.
    CHILD_SPEC = template.spec;

    // Only the CRD of Amazon's operator has these.
    EMR_RELEASE = emrReleaseLabel;
    EXECUTION_ROLE = executionRoleArn;
}

pub const OF_AMAZON: [Field; 2] = [EMR_RELEASE, EXECUTION_ROLE];

pub fn cpu(role: Role) -> Field {
    role.choose(JOB_MANAGER_CPU, TASK_MANAGER_CPU)
}

pub fn memory(role: Role) -> Field {
    role.choose(JOB_MANAGER_MEMORY, TASK_MANAGER_MEMORY)
}

pub fn resources(role: Role) -> Field {
    role.choose(JOB_MANAGER_RESOURCES, TASK_MANAGER_RESOURCES)
}

pub fn replicas(role: Role) -> Field {
    role.choose(JOB_MANAGER_REPLICAS, TASK_MANAGER_REPLICAS)
}

pub fn ephemeral_storage(role: Role) -> Field {
    role.choose(JOB_MANAGER_STORAGE, TASK_MANAGER_STORAGE)
}

pub fn pod_template(role: Role) -> Field {
    role.choose(JOB_MANAGER_TEMPLATE, TASK_MANAGER_TEMPLATE)
}

impl Field {
    /// This field of a spec; null if it is absent.
    pub fn of(self, spec: &Value) -> &Value {
        self.0.names.iter().fold(spec, |value, name| &value[name])
    }

    /// Its names, separated by dots.
    pub const fn as_str(self) -> &'static str {
        self.0.dotted
    }
}

/// Every field of one spec. The rules ask for them some hundred times, so each is found only once.
pub struct Fields<'a>([&'a Value; ALL.len()]);

impl<'a> Fields<'a> {
    pub fn of(spec: &'a Value) -> Self {
        Self(array::from_fn(|index| ALL[index].of(spec)))
    }

    pub fn get(&self, field: Field) -> &'a Value {
        self.0[field.0.index]
    }
}
