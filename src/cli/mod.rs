//! The command line: one file for each command.

mod check;
mod dependents;
mod error;
mod explain;
mod inputs;
mod install_plugins;
mod judging;
mod output;
mod plan;
mod rbac;
mod render;
mod serve;
mod site;
mod why;

use std::{env, io::Write, num::NonZero, path::Path, process::ExitCode, thread};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::error::Error;

/// More would only cost memory on a large node.
const MAX_THREADS: usize = 4;

/// The exit code of a command that could not do its work.
const COULD_NOT: u8 = 2;

/// The file that kubectl runs for `kubectl flink-admission`.
const PLUGIN: &str = "kubectl-flink_admission";

/// An admission webhook that repairs or refuses Flink resources that would not start
#[derive(Parser)]
#[command(name = "flink-admission", version, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Serve(Box<serve::Args>),
    Check(check::Args),
    Plan(plan::Args),
    Why(why::Args),
    Dependents(dependents::Args),
    Render(render::Args),
    Rbac(rbac::Args),
    Explain(explain::Args),
    InstallPlugins(install_plugins::Args),
    /// Print a shell's completions
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Runs the command on this process's command line.
#[must_use]
pub fn main() -> ExitCode {
    run(parse().command).unwrap_or_else(|error| {
        output::say(format_args!("error: {error}"));
        ExitCode::from(COULD_NOT)
    })
}

/// As a kubectl plugin, its usage shows the words that the user typed.
fn parse() -> Cli {
    let mut command = Cli::command();
    let program = env::args_os().next().unwrap_or_default();
    if Path::new(&program)
        .file_stem()
        .is_some_and(|name| name == PLUGIN)
    {
        command = command.bin_name("kubectl flink-admission");
    }
    Cli::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit())
}

fn run(command: Command) -> Result<ExitCode, Error> {
    // It fails only if one is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let threads = thread::available_parallelism()
        .map_or(1, NonZero::get)
        .min(MAX_THREADS);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(threads)
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Serve(args) => serve::run(*args).await,
            Command::Check(args) => check::run(args).await,
            Command::Plan(args) => plan::run(args).await,
            Command::Why(args) => why::run(args).await,
            Command::Dependents(args) => dependents::run(args).await,
            Command::Render(args) => render::run(args).await,
            Command::Rbac(args) => rbac::run(args).await,
            Command::Explain(args) => explain::run(args),
            Command::InstallPlugins(args) => Ok(install_plugins::run(args).await),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "flink-admission", &mut script);
                output::print(|out| out.write_all(&script))?;
                Ok(ExitCode::SUCCESS)
            }
        }
    });
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    outcome
}
