//! `check`: picks what to judge and against which cluster, and turns the report into an exit code.

use std::{path::PathBuf, process::ExitCode};

use globset::Glob;

use super::{
    COULD_NOT, Error,
    inputs::Inputs,
    output::{print, print_yaml, say},
    site::{Connection, Site},
};
use crate::{
    check::{
        Report, audit::audit, baseline::Baseline, files::Run, github, json, judge::Judge, sarif,
        text, upgrade::Upgrade,
    },
    engine::{finding::Severity, rules::input},
    flink::{Kind, Releases, image::Release},
    manifest::files::Files,
    path::FieldPath,
    text::Quoted,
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

    /// Skip the files and directories that match, such as 'charts/**' or '*.draft.yaml'
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<Glob>,

    /// Judge every resource as if it were upgraded to this Flink release
    #[arg(long, value_name = "X.Y")]
    flink_version: Option<Release>,

    /// Judge as if every operator, and its CRDs, were upgraded to this release
    #[arg(long, value_name = "X.Y")]
    operator_version: Option<Releases>,

    /// The mildest finding for which to exit with 1
    #[arg(long, value_name = "SEVERITY", default_value = "deny")]
    fail_on: FailOn,

    /// Report only the findings that this file does not list
    #[arg(long, value_name = "FILE", conflicts_with = "write_baseline")]
    baseline: Option<PathBuf>,

    /// Write the findings to this file, for --baseline, instead of reporting them
    #[arg(long, value_name = "FILE")]
    write_baseline: Option<PathBuf>,

    /// The form of the report
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FailOn {
    Deny,
    Warn,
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
    let mut baseline = args.baseline.as_deref().map(Baseline::read).transpose()?;
    let mut site = if args.live {
        Site::live(&args.inputs, &args.connection).await?
    } else {
        Site::offline(&args.inputs)?
    };
    if matches!(args.output, Format::HelmValues) {
        print_yaml(&[site.helm_values()?])?;
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(release) = args.operator_version {
        site.config.operators.assume_release(release);
    }
    let mut report = args.judge(&site).await;
    warn_of_absent_defaults(&site, &mut report);

    if let Some(file) = &args.write_baseline {
        if report.is_incomplete() || report.checked == 0 {
            say(format_args!(
                "note: the baseline was not written, since nothing or not everything was checked"
            ));
        } else {
            baseline.insert(Baseline::of(&report)).write(file)?;
        }
    }
    if let Some(gone @ 1..) = baseline.map(|baseline| baseline.apply(&mut report)) {
        say(format_args!(
            "note: {gone} of the baseline's findings did not occur; --write-baseline drops them"
        ));
    }
    args.print(&report)?;
    site.note_what_was_skipped();
    for error in &report.problems {
        say(format_args!("error: {error}"));
    }
    Ok(args.exit_code(&report))
}

impl Args {
    async fn judge(&self, site: &Site) -> Report {
        let upgrade = Upgrade {
            flink: self.flink_version,
            operator: self.operator_version,
        };
        if let Some(user) = site.user.as_ref().filter(|_| self.paths.is_empty()) {
            let progress = |kind: Kind, checked| {
                say(format_args!("{checked} checked; reading {}", kind.plural()));
            };
            let judge = Judge {
                config: &site.config,
                source: &*site.source,
                upgrade,
            };
            return audit(judge, user, self.inputs.namespace.as_ref(), progress).await;
        }
        let files = Files::new(&self.paths).excluding(&self.exclude);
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

    fn exit_code(&self, report: &Report) -> ExitCode {
        let fails = match self.fail_on {
            FailOn::Deny => report.count(Severity::Deny) > 0,
            FailOn::Warn => report.findings().next().is_some(),
        };
        if report.is_incomplete() {
            COULD_NOT.into()
        } else {
            u8::from(fails).into()
        }
    }
}

fn warn_of_absent_defaults(site: &Site, report: &mut Report) {
    for directory in site.absent_config_dirs() {
        let message = format!(
            "The `configDir` {} holds none of the operator's files, so a fault that its defaults could mend is only a \
             warning.",
            Quoted(&directory.to_string_lossy())
        );
        let finding = input::NO_DEFAULTS.at(FieldPath::default(), message);
        report.add_about_input(None, finding, site.config.policy());
    }
}
