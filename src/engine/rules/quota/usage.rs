//! What a Flink cluster takes from each line of its namespace's ResourceQuotas.

use std::fmt;

use crate::{
    engine::{facts::Capacity, rules::Workload},
    flink::{
        EffectiveSpec,
        objects::{self, Counts},
        pod::Pod,
    },
    json::Lenient,
    kubernetes::{
        capacity::{Answer, Line, Quota},
        quantity::Quantity,
    },
    text::Quoted,
};

pub struct Usage<'a> {
    pub quota: &'a Quota,
    pub line: Line<'a>,
    pub job_manager: Share,
    pub task_manager: Share,
    /// For a line that counts Services, say.
    objects: Quantity,
    /// If not, the quota's scope may leave a pod out.
    pub is_certain: bool,
}

/// One role's part.
#[derive(Clone, Copy)]
pub struct Share {
    pub each: Quantity,
    pub pods: u64,
}

/// A workload's usage of every line.
pub fn of<'a>(workload: &'a Workload) -> Vec<Usage<'a>> {
    match workload.pods() {
        [job_manager, task_manager] => of_pods(
            &workload.spec,
            [&job_manager.pod, &task_manager.pod],
            &workload.context.capacity,
        ),
        _ => Vec::new(),
    }
}

/// `pods` are the JobManager's and the TaskManager's.
pub fn of_pods<'a>(
    spec: &EffectiveSpec,
    pods: [&Pod; 2],
    capacity: &'a Capacity,
) -> Vec<Usage<'a>> {
    if capacity.quotas.is_empty() {
        return Vec::new();
    }
    let demands = pods.map(|pod| capacity.demand(&pod.object));
    let counts = objects::counts(spec);
    let mut usages = Vec::new();
    for quota in &capacity.quotas {
        let applies = demands.each_ref().map(|demand| quota.applies_to(demand));
        for line in quota.lines() {
            let [job_manager, task_manager] = [0, 1].map(|role| Share {
                each: match applies[role] {
                    Answer::No => Quantity::ZERO,
                    Answer::Yes | Answer::Perhaps => demands[role]
                        .usage(line.resource)
                        .saturating_add(claims_for(quota, line, pods[role])),
                },
                // A session cluster is of no use without one TaskManager.
                pods: pods[role].replicas.unwrap_or(1),
            });
            usages.push(Usage {
                quota,
                line,
                job_manager,
                task_manager,
                objects: objects_for(quota, line, counts).into(),
                is_certain: !applies.contains(&Answer::Perhaps),
            });
        }
    }
    usages
}

/// Each `ephemeral` volume of a pod becomes a claim of its own.
fn claims_for(quota: &Quota, line: Line, pod: &Pod) -> Quantity {
    let volumes = pod.object.at("spec.volumes").items().iter();
    let claims =
        volumes.filter_map(|volume| volume.at("ephemeral.volumeClaimTemplate").get("spec"));
    match line.resource {
        _ if quota.has_scopes() => Quantity::ZERO,
        "persistentvolumeclaims" | "count/persistentvolumeclaims" => {
            claims.map(|_| Quantity::from(1)).sum()
        }
        "requests.storage" => claims
            .filter_map(|claim| Quantity::of(claim.at("resources.requests.storage")))
            .sum(),
        _ => Quantity::ZERO,
    }
}

fn objects_for(quota: &Quota, line: Line, counts: Counts) -> u64 {
    match line.resource {
        _ if quota.has_scopes() => 0,
        "count/deployments.apps" => counts.deployments,
        "services" | "count/services" => counts.services,
        "services.loadbalancers" => counts.load_balancers,
        "services.nodeports" => counts.node_ports,
        "configmaps" | "count/configmaps" => counts.config_maps,
        _ => 0,
    }
}

impl Usage<'_> {
    /// With one JobManager and one TaskManager.
    pub fn minimum(&self) -> Quantity {
        self.sum(|pods| pods.min(1))
    }

    pub fn whole(&self) -> Quantity {
        self.sum(|pods| pods)
    }

    fn sum(&self, counted: impl Fn(u64) -> u64) -> Quantity {
        [self.job_manager, self.task_manager]
            .into_iter()
            .map(|share| share.each.times(counted(share.pods)))
            .fold(self.objects, Quantity::saturating_add)
    }

    pub fn is_about_pods(&self) -> bool {
        self.objects == Quantity::ZERO
    }

    pub fn allowance(&self) -> String {
        format!(
            "ResourceQuota {} allows {}",
            Quoted(&self.quota.name),
            self.line.hard
        )
    }
}

/// The job's sum, and how it comes about.
impl fmt::Display for Usage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.whole(), Quoted(self.line.resource))?;
        if !self.is_about_pods() {
            return Ok(());
        }
        let part = |Share { each, pods }, role| {
            format!("{pods} {role}{} × {each}", if pods == 1 { "" } else { "s" })
        };
        let job_managers = part(self.job_manager, "JobManager");
        write!(
            f,
            " ({job_managers} + {})",
            part(self.task_manager, "TaskManager")
        )
    }
}
