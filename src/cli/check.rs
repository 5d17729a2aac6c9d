//! `check`: picks what to judge, and prints the report.

use std::{path::PathBuf, process::ExitCode};

use super::{
    Error,
    judging::Judging,
    output::{print, print_yaml, say},
    site::Site,
};
use crate::{
    check::{Report, audit::audit, files::Run, github, json, judge::Judge, sarif, text},
    flink::Kind,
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

    /// The form of the report
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    judging: Judging,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
    /// Workflow commands, which annotate a pull request
    Github,
    /// The ServiceAccounts, roles and bindings that are missing, as YAML
    Rbac,
    /// No report, but the operators that --live finds, as values for our chart
    HelmValues,
}

pub async fn run(args: Args) -> Result<ExitCode, Error> {
    let baseline = args.judging.baseline()?;
    let site = args.judging.site(args.live).await?;
    if matches!(args.output, Format::HelmValues) {
        print_yaml(&[site.helm_values()?])?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut report = args.judge(&site).await;
    args.judging.complete(&mut report, &site, baseline)?;
    args.print(&report)?;
    Ok(args.judging.conclude(&report, &site))
}

impl Args {
    async fn judge(&self, site: &Site) -> Report {
        let upgrade = self.judging.upgrade();
        if let Some(user) = site.user.as_ref().filter(|_| self.paths.is_empty()) {
            let progress = |kind: Kind, checked| {
                say(format_args!("{checked} checked; reading {}", kind.plural()));
            };
            let judge = Judge {
                config: &site.config,
                source: &*site.source,
                upgrade,
            };
            return audit(
                judge,
                user,
                self.judging.inputs.namespace.as_ref(),
                progress,
            )
            .await;
        }
        let files = Files::new(&self.paths).excluding(&self.judging.exclude);
        let run = Run::new(
            &site.config,
            site.source.clone(),
            site.namespace.as_str(),
            upgrade,
        );
        run.check(&files).await
    }

    fn print(&self, report: &Report) -> Result<(), Error> {
        match self.output {
            Format::Text if self.paths.is_empty() => {
                print(|out| {
                    text::write(report, out).and_then(|()| text::write_summary(report, out))
                })?;
            }
            Format::Text => print(|out| text::write(report, out))?,
            Format::Json => print(|out| json::write(report, out))?,
            Format::Sarif => print(|out| sarif::write(report, out))?,
            Format::Github => print(|out| github::write(report, out))?,
            Format::Rbac => print_yaml(&report.missing_grants())?,
            Format::HelmValues => {}
        }
        Ok(())
    }
}
