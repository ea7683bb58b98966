//! The command line.

mod bench;
mod check;
mod clean;
mod contribute;
mod devices;
mod export;
mod fetch;
mod identity;
mod import;
pub(crate) mod options;
mod plot;
mod probe;
mod reproduce;
mod simulate;
mod status;
mod tune;
mod upload;

use std::{
    env,
    io::{self, Write},
    path::PathBuf,
    time::Duration,
};

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};

use self::options::duration;
use crate::{
    device::{self, Device},
    files::read_kernels,
    home::Home,
    interrupt::{self, Stop},
    sync::{Account, api::Api, greet},
    terminal::{is_interactive, note},
    usage::Usage,
    worker::{self, Priority},
};

/// Finds the fastest OpenCL matrix multiplication for your device, and shares it if you like.
///
/// Results are kept in your data folder, or in GEMMCROWD_HOME.
#[derive(Parser)]
#[command(name = "gemmcrowd", version)]
pub(crate) struct Cli {
    #[command(flatten)]
    globals: Globals,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Args)]
struct Globals {
    /// An index, platform:device, gpu, cpu or part of a name; all for each in turn [default: the best GPU]
    #[arg(long, global = true, display_order = 100)]
    device: Option<String>,
    /// The site's address, which is remembered once you have joined [default: GEMMCROWD_SERVER]
    #[arg(long, global = true, value_name = "URL", display_order = 100)]
    server: Option<String>,
    /// Run at low priority, leave the device idle half of the time, and pause while on battery
    #[arg(long, global = true, display_order = 100)]
    gentle: bool,
    /// Launch longer calls of our kernels in parts [default: 500ms on a GPU that may drive a display]
    #[arg(long, global = true, value_parser = duration, value_name = "TIME", display_order = 100)]
    longest_launch: Option<Duration>,
}

#[derive(Subcommand)]
enum Command {
    /// List devices and the families that suit each
    Devices(devices::Options),
    /// Test this driver in about a minute, and print a report for a bug report
    Check(check::Options),
    /// Take assignments from a server, tune them and upload the results
    Contribute(contribute::Options),
    /// Find the fastest kernel for this device, and upload nothing
    Tune(tune::Options),
    /// Send what the journal holds and the server lacks
    Upload(upload::Options),
    /// Take assignments to a machine without a network
    Fetch(fetch::Options),
    /// Time the kernel that programs get beside other libraries
    Bench(bench::Options),
    /// Measure the device's peak arithmetic and memory speed, in a few seconds
    Probe(probe::Options),
    /// Draw the results of bench, tune or CLBlast's client as PDF or SVG
    Plot(plot::Options),
    /// Write a kernel as a folder that any OpenCL host can run, the crowd table, or the measurements
    Export(export::Options),
    /// Read other tools' results into the journal
    Import(import::Options),
    /// Run a published result here and compare
    Reproduce(reproduce::Options),
    /// Run the search on a recorded space
    Simulate(simulate::Options),
    /// Show what is tuned, unsent and stored on this computer
    Status(status::Options),
    /// Show your page and token
    Whoami,
    /// Set the name that is shown beside your results, or without one become anonymous
    Rename { name: Option<String> },
    /// Erase your name and email on the server, and revoke your token
    Forget(identity::Forget),
    /// Delete the results kept on this computer
    Clean(clean::Options),
    /// Print a script that completes these commands in your shell
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    Worker,
}

/// What every command may need.
struct Context {
    home: Home,
    globals: Globals,
    /// Above 1 under `--device all`.
    devices_in_turn: u32,
    /// The present one included.
    devices_left: u32,
}

impl Context {
    fn device(&self) -> Result<Device> {
        let mut device = Device::select(self.globals.device.as_deref(), &self.home)?;
        device.record.check_version()?;
        (device.is_gentle, device.longest_launch) =
            (self.globals.gentle, self.globals.longest_launch.or(device.longest_launch));
        Ok(device)
    }

    /// Runs a command on the chosen device, or on each in turn. One that fails does not stop the others.
    fn on_devices(mut self, command: impl Fn(&Self) -> Result<()>) -> Result<()> {
        if !self.globals.device.as_deref().is_some_and(device::means_all) {
            return command(&self);
        }
        let (found, mut failed) = (device::all()?.found, Vec::new());
        self.devices_in_turn = found.len() as u32;
        for (index, found) in found.iter().enumerate() {
            let title = found.record.model().title();
            note(format!("Device {index}: {title}"));
            self.globals.device = Some(index.to_string());
            self.devices_left = self.devices_in_turn - index as u32;
            match command(&self) {
                Err(error) if Stop::default().is_requested() || error.is::<Usage>() => return Err(error),
                Err(error) => {
                    note(format!("{title} failed: {error:#}"));
                    failed.push(title);
                }
                Ok(()) if Stop::default().is_requested() => break,
                Ok(()) => {}
            }
        }
        anyhow::ensure!(failed.is_empty(), "{} failed, for the reasons above", failed.join(" and "));
        Ok(())
    }

    /// The device, able to run the kernels that these descriptors name.
    fn device_with(&self, descriptors: &[PathBuf]) -> Result<Device> {
        let own = read_kernels(descriptors)?;
        let mut device = self.device()?;
        device.catalog.own = own;
        Ok(device)
    }

    /// For a command that would otherwise do to every device what was meant for one.
    fn refuse_device(&self, reason: &str) -> Result<()> {
        anyhow::ensure!(self.globals.device.is_none(), Usage(format!("{reason}: leave out --device")));
        Ok(())
    }

    fn named_server(&self) -> Option<String> {
        let named = self.globals.server.clone().or_else(|| env::var("GEMMCROWD_SERVER").ok());
        named.filter(|address| !address.trim().is_empty())
    }

    fn server(&self) -> Result<Api> {
        Api::required(self.named_server().as_deref(), &self.home)
    }

    /// A remembered server is not asked, so that the command works without a network.
    fn server_if_named(&self) -> Result<Option<Api>> {
        self.named_server().as_deref().map(Api::new).transpose()
    }

    /// The same for a question that names the device. `--server` asks for that; the environment's server must be joined.
    fn server_to_ask(&self) -> Result<Option<Api>> {
        let Some(api) = self.server_if_named()? else { return Ok(None) };
        if self.globals.server.is_some() { api.site().map(|_| Some(api)) } else { self.if_joined(api) }
    }

    /// Nothing about the device goes to a site that has no consent.
    fn if_joined(&self, api: Api) -> Result<Option<Api>> {
        if Account::at(&api, &self.home).token()?.is_some() && greet(&api, &self.home)?.1.token()?.is_some() {
            return Ok(Some(api));
        }
        note(format!("You have not joined {}, so it is asked nothing.", api.address));
        Ok(None)
    }

    fn server_if_set(&self) -> Result<Option<Api>> {
        Api::if_set(self.named_server().as_deref(), &self.home)
    }
}

impl Cli {
    pub(crate) fn run(self) -> Result<()> {
        if let Some(Command::Worker) = self.command {
            return worker::serve();
        }
        if self.globals.gentle {
            Priority::Low.apply_to(std::process::id());
        }
        interrupt::listen()?;
        let context = Context { home: Home::open()?, globals: self.globals, devices_in_turn: 1, devices_left: 1 };
        match self.command {
            Some(Command::Devices(options)) => options.run(),
            Some(Command::Check(options)) => context.on_devices(|context| options.run(context)),
            Some(Command::Contribute(options)) => context.on_devices(|context| options.run(context)),
            Some(Command::Tune(options)) => context.on_devices(|context| options.run(context)),
            Some(Command::Upload(options)) => options.run(&context),
            Some(Command::Bench(options)) => context.on_devices(|context| options.run(context)),
            Some(Command::Probe(options)) => context.on_devices(|context| options.run(context)),
            Some(Command::Status(options)) => options.run(&context),
            Some(Command::Fetch(options)) => options.run(&context),
            Some(Command::Plot(options)) => options.run(),
            Some(Command::Export(options)) => options.run(&context),
            Some(Command::Import(options)) => options.run(&context),
            Some(Command::Reproduce(options)) => options.run(&context),
            Some(Command::Simulate(options)) => options.run(),
            Some(Command::Whoami) => identity::whoami(&context),
            Some(Command::Rename { name }) => identity::rename(&context, name),
            Some(Command::Forget(options)) => options.run(&context),
            Some(Command::Clean(options)) => options.run(&context),
            Some(Command::Completions { shell }) => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "gemmcrowd", &mut script);
                Ok(io::stdout().write_all(&script)?)
            }
            Some(Command::Worker) => unreachable!("handled above"),
            None if is_interactive() => contribute::guided(context),
            None => Self::command()
                .error(clap::error::ErrorKind::MissingSubcommand, "name a command, such as devices, tune or contribute")
                .exit(),
        }
    }
}

/// Asks before something that cannot be undone.
fn confirm(question: &str, yes: bool) -> Result<()> {
    if !yes && !is_interactive() {
        anyhow::bail!(Usage::of("this cannot be undone, and there is no terminal to ask you on: pass --yes"));
    }
    anyhow::ensure!(yes || crate::terminal::prompt::agrees(question)?, "nothing was changed");
    Ok(())
}
