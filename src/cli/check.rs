//! `check`: picks what to judge and against which cluster, and turns the report into an exit code.

use std::{path::PathBuf, process::ExitCode, time::Duration};

use tokio::time::Instant;

use super::{
    COULD_NOT, Error,
    inputs::Inputs,
    output::{print, print_yaml, say},
};
use crate::{
    check::{audit::audit, files::Run, judge::Judge, machine, text, upgrade::Upgrade},
    cluster::{self, Cluster, Counters, Live},
    engine::{config::Enforcement, finding::Severity},
    flink::{Kind, Releases, image::Release},
    manifest::files::Files,
};

/// How long the lists of nodes and classes may take.
const INVENTORY_TIMEOUT: Duration = Duration::from_mins(1);

/// Give the server's verdict on manifests, or on all that a cluster holds
///
/// Exits with 0 if nothing is denied, with 1 if something is, and with 2 if not everything could be
/// checked.
#[derive(clap::Args)]
pub struct Args {
    /// Files, directories, or - for standard input
    #[arg(value_name = "PATH", required_unless_present = "live")]
    paths: Vec<PathBuf>,

    /// Ask the current cluster. With no PATH, audit its Flink resources (in --namespace, if given)
    /// and operators
    #[arg(long)]
    live: bool,

    /// Judge every resource as if it were upgraded to this Flink release
    #[arg(long, value_name = "X.Y")]
    flink_version: Option<Release>,

    /// Judge as if every operator, and its CRDs, were upgraded to this release
    #[arg(long, value_name = "X.Y")]
    operator_version: Option<Releases>,

    /// The form of the report
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    inputs: Inputs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
    /// The ServiceAccounts, roles and bindings that are missing, as YAML
    Rbac,
}

pub async fn run(args: Args) -> Result<ExitCode, Error> {
    let Args {
        paths,
        live,
        flink_version,
        operator_version,
        output,
        inputs,
    } = args;
    let upgrade = Upgrade {
        flink: flink_version,
        operator: operator_version,
    };
    let mut config = inputs.config()?;
    if let Some(release) = upgrade.operator {
        config.operators.assume_release(release);
    }
    let mut cluster = Cluster {
        manifests: inputs.state()?,
        is_partial: !live && inputs.cluster_state.is_empty(),
        ..<_>::default()
    };
    if live {
        let live = cluster
            .live
            .insert(Live::new(cluster::connect().await?, Counters::default()));
        if !live.probe().await?.owner_references
            && config.owner_reference_enforcement == Enforcement::Auto
        {
            say(format_args!(
                "note: owner references seem not to be enforced, but an administrator is exempt and cannot tell; \
                 if they are, set `ownerReferenceEnforcement: true`"
            ));
        }
        live.inventory
            .load(Instant::now() + INVENTORY_TIMEOUT)
            .await;
    }

    let report = match cluster.live.as_ref().filter(|_| paths.is_empty()) {
        Some(live) => {
            let progress = |kind: Kind, checked| {
                say(format_args!("{checked} checked; reading {}", kind.plural()));
            };
            audit(
                Judge {
                    config: &config,
                    cluster: &cluster,
                },
                live,
                inputs.namespace.as_ref(),
                upgrade,
                progress,
            )
            .await
        }
        None => {
            Run::new(&config, &mut cluster, inputs.namespace(), upgrade)
                .check(&Files::new(&paths))
                .await
        }
    };

    match output {
        Format::Text if paths.is_empty() => {
            print(|out| text::write(&report, out).and_then(|()| text::write_summary(&report, out)))?
        }
        Format::Text => print(|out| text::write(&report, out))?,
        Format::Json => print(|out| machine::write_json(&report, out))?,
        Format::Sarif => print(|out| machine::write_sarif(&report, out))?,
        Format::Rbac => print_yaml(&report.missing_grants())?,
    }
    note_what_was_skipped(&cluster);
    for error in &report.problems {
        say(format_args!("error: {error}"));
    }
    Ok(if report.is_incomplete() {
        COULD_NOT
    } else {
        (report.count(Severity::Deny) > 0).into()
    }
    .into())
}

fn note_what_was_skipped(cluster: &Cluster) {
    if let Some(account) = cluster.skipped.get() {
        say(format_args!(
            "note: RBAC rules were skipped for ServiceAccounts that the inputs do not define, such as {account}; \
             give --cluster-state or --live to check them"
        ));
    }
    if let Some(live) = &cluster.live {
        for (kind, error) in live.inventory.skipped().iter() {
            say(format_args!(
                "note: the rules that need {kind} were skipped: {error}"
            ));
        }
    }
}
