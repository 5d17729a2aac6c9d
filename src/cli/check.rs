//! `check`: picks what to judge and against which cluster, and turns the report into an exit code.

use std::{path::PathBuf, process::ExitCode};

use super::{
    COULD_NOT, Error,
    inputs::Inputs,
    output::{print, print_yaml, say},
    site::{Connection, Site},
};
use crate::{
    check::{audit::audit, files::Run, judge::Judge, machine, text, upgrade::Upgrade},
    engine::finding::Severity,
    flink::{Kind, Releases, image::Release},
    manifest::files::Files,
};

/// Give the server's verdict on manifests, or on all that a cluster holds
///
/// Exits with 0 if nothing is denied, with 1 if something is, and with 2 if not everything could be
/// checked.
#[derive(clap::Args)]
#[command(
    mut_arg("kubeconfig", |arg| arg.requires("live")),
    mut_arg("context", |arg| arg.requires("live"))
)]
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

    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
    /// The ServiceAccounts, roles and bindings that are missing, as YAML
    Rbac,
    /// No report, but the operators that --live finds, as values for our chart
    HelmValues,
}

pub async fn run(args: Args) -> Result<ExitCode, Error> {
    let Args {
        paths,
        live,
        flink_version,
        operator_version,
        output,
        inputs,
        connection,
    } = args;
    let upgrade = Upgrade {
        flink: flink_version,
        operator: operator_version,
    };
    let mut site = if live {
        Site::live(&inputs, &connection).await?
    } else {
        Site::offline(&inputs)?
    };
    if matches!(output, Format::HelmValues) {
        print_yaml(&[site.helm_values()?])?;
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(release) = upgrade.operator {
        site.config.operators.assume_release(release);
    }

    let report = match site.cluster.live.as_ref().filter(|_| paths.is_empty()) {
        Some(live) => {
            let progress = |kind: Kind, checked| {
                say(format_args!("{checked} checked; reading {}", kind.plural()));
            };
            audit(
                Judge {
                    config: &site.config,
                    cluster: &site.cluster,
                },
                live,
                inputs.namespace.as_ref(),
                upgrade,
                progress,
            )
            .await
        }
        None => {
            Run::new(
                &site.config,
                &mut site.cluster,
                site.namespace.as_str(),
                upgrade,
            )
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
        Format::HelmValues => {}
    }
    site.note_what_was_skipped();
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
