//! A Config's outcome on one machine.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Config, Invalid, Problem, invalid, limits, named_enum, statistics};

named_enum! {
    /// Why a Config was tried.
    #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
    pub enum Purpose {
        Hint = "hint",
        Search = "search",
        Random = "random",
        /// The default, timed to notice drift and as the baseline of a final.
        Control = "control",
        Final = "final",
    }
}

named_enum! {
    /// How far the search before a final went, where that is unusual.
    #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
    pub enum SearchExtent {
        /// No candidate was tried, so the final does not show that the default is hard to beat.
        Skipped = "skipped",
        /// No candidate is left.
        Exhausted = "exhausted",
    }
}

named_enum! {
    #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
    pub enum Clock {
        /// OpenCL profiling events, from the first kernel's start to the last one's end.
        Events = "events",
        /// The host's clock around back-to-back calls.
        Wall = "wall",
    }
}

named_enum! {
    #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
    pub enum FailureKind {
        DoesNotFit = "does_not_fit",
        BuildFailed = "build_failed",
        LaunchFailed = "launch_failed",
        WrongResult = "wrong_result",
        TimedOut = "timed_out",
        Crashed = "crashed",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{}: {detail}", kind.as_str().replace('_', " "))]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Failure {
    pub kind: FailureKind,
    pub detail: String,
}

impl Failure {
    pub fn new(kind: FailureKind, detail: impl ToString) -> Self {
        Self { kind, detail: detail.to_string() }
    }
}

/// One launch of a routine.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct KernelShare {
    pub kernel: String,
    /// Its part of the time that all launches took, from 0 to 1.
    pub share: f64,
    pub global: Vec<u64>,
    pub local: Vec<u64>,
}

/// Samples of a routine that computed the right result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Timed {
    pub samples_ms: Vec<f64>,
    pub clock: Clock,
    /// The worst element's error as a share of its bound, from 0 to 1.
    pub error: f64,
    #[serde(default)]
    pub kernels: Vec<KernelShare>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Outcome {
    Timed(Timed),
    /// Clearly slower than the best so far, so neither repeated nor checked.
    Abandoned {
        estimate_ms: f64,
    },
    Failed(Failure),
}

impl Outcome {
    pub fn timed(&self) -> Option<&Timed> {
        match self {
            Self::Timed(timed) => Some(timed),
            _ => None,
        }
    }

    /// What a search can learn about speed: the median, or the estimate for an abandoned candidate.
    pub fn time_ms(&self) -> Option<f64> {
        match self {
            Self::Timed(timed) => Some(statistics::median(&timed.samples_ms)),
            Self::Abandoned { estimate_ms } => Some(*estimate_ms),
            Self::Failed(_) => None,
        }
    }

    /// `timed`, `abandoned` or the kind of failure.
    pub fn label(&self) -> &'static str {
        match self {
            Self::Timed(_) => "timed",
            Self::Abandoned { .. } => "abandoned",
            Self::Failed(failure) => failure.kind.as_str(),
        }
    }
}

impl From<Result<Timed, Failure>> for Outcome {
    fn from(result: Result<Timed, Failure>) -> Self {
        result.map_or_else(Self::Failed, Self::Timed)
    }
}

/// The machine and its driver are named by the journal section or the batch that holds it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Measurement {
    pub id: Uuid,
    /// Shared by everything that one search measured.
    pub run: Uuid,
    pub measured_at: DateTime<Utc>,
    pub problem: Problem,
    #[serde(flatten)]
    pub config: Config,
    pub purpose: Purpose,
    /// Shared by the Configs that were timed interleaved in one final.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub final_id: Option<Uuid>,
    /// Only in a final.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub search: Option<SearchExtent>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub campaign: Option<String>,
    #[serde(default)]
    pub on_battery: bool,
    /// The control's speed moved, or the machine slept, around this measurement. It is not ranked.
    #[serde(default)]
    pub drifted: bool,
    pub outcome: Outcome,
}

/// No routine of ours has more launches, nor any launch more dimensions.
const MOST_KERNELS: usize = 16;
const MOST_DIMENSIONS: usize = 3;

impl Measurement {
    /// Refuses what no honest client can have measured. The Config is its family's to check.
    pub fn validate(&self) -> Result<(), Invalid> {
        self.problem.validate()?;
        limits::check_text("campaign", self.campaign.as_deref().unwrap_or_default())?;
        match (self.purpose, self.final_id) {
            (Purpose::Final, None) => return Err(invalid!("a final needs a final_id")),
            (Purpose::Hint | Purpose::Search | Purpose::Random, Some(_)) => {
                return Err(invalid!("only a final and its control have a final_id"));
            }
            _ => {}
        }
        match &self.outcome {
            Outcome::Timed(timed) => self.validate_timed(timed),
            Outcome::Abandoned { estimate_ms } => self.problem.check_time(*estimate_ms),
            Outcome::Failed(failure) => limits::check_text("detail", &failure.detail),
        }
    }

    fn validate_timed(&self, timed: &Timed) -> Result<(), Invalid> {
        if !(1..=limits::SAMPLES).contains(&timed.samples_ms.len()) {
            return Err(invalid!(
                "samples_ms holds {} samples, outside 1 to {}",
                timed.samples_ms.len(),
                limits::SAMPLES
            ));
        }
        if !(0.0..=1.0).contains(&timed.error) {
            return Err(invalid!("an error of {} times the bound is no right result", timed.error));
        }
        if self.final_id.is_some() && timed.clock != Clock::Wall {
            return Err(invalid!("a final is timed by the wall clock"));
        }
        let plausible = |kernel: &KernelShare| {
            (0.0..=1.0).contains(&kernel.share)
                && kernel.kernel.len() <= limits::NAME_CHARS
                && kernel.global.len().max(kernel.local.len()) <= MOST_DIMENSIONS
        };
        if timed.kernels.len() > MOST_KERNELS || !timed.kernels.iter().all(plausible) {
            return Err(invalid!("kernels describes launches that no routine makes"));
        }
        timed.kernels.iter().try_for_each(|kernel| limits::check_text("kernel", &kernel.kernel))?;
        timed.samples_ms.iter().try_for_each(|&sample| self.problem.check_time(sample))
    }
}

named_enum! {
    /// How far a standing can be believed, weakest first.
    #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
    pub enum Evidence {
        /// One volunteer says so.
        Single = "single",
        /// Enough volunteers agree.
        Reproduced = "reproduced",
        /// Volunteers whom an admin vouches for measured it.
        Trusted = "trusted",
    }
}
