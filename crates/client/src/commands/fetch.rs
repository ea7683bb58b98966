use std::{fs, path::PathBuf};

use anyhow::{Context as _, Result};
use clap::Args;
use gemmcrowd_core::protocol::AssignmentRequest;
use gemmcrowd_kernels::{CLBLAST, Catalog};
use uuid::Uuid;

use super::Context;
use crate::{
    device::read_listed_device,
    files::read_kernels,
    sync::{Joining, Work, explain_no_work},
    terminal::{print, print_json},
};

#[derive(Args)]
pub(super) struct Options {
    /// The file to write, for `contribute --from`
    #[arg(long, value_name = "WORK")]
    out: PathBuf,
    /// The most problems to take
    #[arg(long, default_value_t = 10, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100))]
    count: u32,
    /// What `devices --json` printed on the computer that will do the work [default: a device here]
    #[arg(long = "for", value_name = "DEVICES")]
    devices: Option<PathBuf>,
    /// Work for this campaign only
    #[arg(long, value_name = "NAME")]
    campaign: Option<String>,
    /// A researcher's kernel, for campaigns that name its hash
    #[arg(long, value_name = "FILE")]
    kernel: Vec<PathBuf>,
    #[command(flatten)]
    joining: Joining,
    /// Print what would be sent, and send nothing
    #[arg(long)]
    dry_run: bool,
}

impl Options {
    fn request(&self, context: &Context) -> Result<AssignmentRequest> {
        let Some(path) = &self.devices else {
            return Ok(context.device_with(&self.kernel)?.request(self.campaign.clone()));
        };
        let listed = read_listed_device(path, context.globals.device.as_deref())?;
        let catalog = Catalog {
            has_clblast: listed.families.iter().any(|name| name == CLBLAST),
            own: read_kernels(&self.kernel)?,
        };
        Ok(AssignmentRequest {
            extra_families: catalog.extra_families(),
            campaign: self.campaign.clone(),
            ..AssignmentRequest::new(Uuid::new_v4(), listed.record)
        })
    }

    pub(super) fn run(self, context: &Context) -> Result<()> {
        let mut request = self.request(context)?;
        if self.dry_run {
            self.joining.show_dry_run(context.server_if_set()?.as_ref(), &context.home)?;
            return print_json(&request);
        }
        let api = context.server()?.with_retries();
        let token = self.joining.token(&api, &context.home, Some(&request.device))?;
        let (mut assignments, name) = (Vec::new(), request.device.model().title());
        while assignments.len() < self.count as usize {
            match api.assignment(&token, &request)? {
                Ok(assignment) => {
                    request.except.push(assignment.problem);
                    assignments.push(assignment);
                }
                Err(reason) if assignments.is_empty() => {
                    return Ok(print(explain_no_work(reason, &api.address, &name)? + " No file is written.")?);
                }
                Err(_) => break,
            }
        }
        let (count, path) = (assignments.len(), self.out.display());
        fs::write(&self.out, serde_json::to_vec(&Work::new(api.address, assignments))?)
            .with_context(|| format!("cannot write {path}"))?;
        Ok(print(format!(
            "Problems for {name} in {path}: {count}. Run them with `gemmcrowd contribute --from {path}`."
        ))?)
    }
}
