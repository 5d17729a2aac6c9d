//! `plan`: picks the base, and prints what the files would do to it.

use std::{env, path::PathBuf, process::ExitCode};

use super::{
    Error,
    judging::Judging,
    output::{print, say},
};
use crate::{
    manifest::files::Files,
    plan::{
        Planner,
        base::Base,
        git::{self, Checkout},
        json, markdown, text,
    },
    text::Unmasked,
};

/// Show what an apply would do to each job and its state
///
/// Exits with 0 if nothing is denied, with 1 if something is, and with 2 if not everything could be
/// checked.
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("against").required(true).args(["live", "base", "base_ref"]),
    mut_arg("kubeconfig", |arg| arg.requires("live")),
    mut_arg("context", |arg| arg.requires("live"))
)]
pub struct Args {
    /// Files, directories, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,

    /// Compare with the current cluster. What the files leave out is not taken as deleted
    #[arg(long)]
    live: bool,

    /// Compare with the manifests in this file or directory
    #[arg(long, value_name = "PATH")]
    base: Vec<PathBuf>,

    /// Compare with the same paths at this Git revision
    #[arg(long, value_name = "REVISION")]
    base_ref: Option<String>,

    /// The form of the plan
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    judging: Judging,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// For a comment on a pull request
    Markdown,
}

pub async fn run(args: Args) -> Result<ExitCode, Error> {
    let judging = &args.judging;
    let baseline = judging.baseline()?;
    let site = judging.site(args.live).await?;
    let namespace = site.namespace.as_str();
    let mut base = if let Some(revision) = &args.base_ref {
        if args
            .paths
            .iter()
            .any(|path| path == "-" || path.starts_with("/dev"))
        {
            return Err(Error::PipeHasNoRevision);
        }
        let checkout = Checkout::of(revision, &args.paths)?;
        let here = checkout.copy_of(&env::current_dir()?);
        let files = Files::new(&checkout.paths).excluding_from(&judging.exclude, here);
        for path in &checkout.absent {
            say(format_args!(
                "note: {} is not in that revision, so its resources count as new",
                Unmasked(&path.to_string_lossy())
            ));
        }
        Base::read(&files, namespace, site.source.clone())
            .map_err(|problem| git::Error::Unreadable(checkout.reworded(&problem.to_string())))?
    } else {
        let files = Files::new(&args.base).excluding(&judging.exclude);
        Base::read(&files, namespace, site.source.clone())?
    };
    if !judging.exclude.is_empty() {
        // A pipe can be read only once.
        let mut paths = args.paths.clone();
        paths.retain(|path| path != "-" && (path.is_dir() || path.is_file()));
        base.spare(&Files::new(&paths), namespace);
    }
    let planner = Planner {
        config: &site.config,
        source: base.source,
        base: base.resources.into_values().collect(),
        namespace,
        upgrade: judging.upgrade(),
    };
    let mut plan = planner
        .plan(&Files::new(&args.paths).excluding(&judging.exclude))
        .await;
    judging.complete(&mut plan.report, &site, baseline)?;
    print(|out| match args.output {
        Format::Text => text::write(&plan, out),
        Format::Json => json::write(&plan, out),
        Format::Markdown => markdown::write(&plan, out),
    })?;
    Ok(judging.conclude(&plan.report, &site))
}
