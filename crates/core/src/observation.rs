//! What is measured besides the candidates of a search and of its final. None of it votes.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Config, FailureKind, Invalid, Problem, invalid, limits, named_enum};

named_enum! {
    /// Another library.
    #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
    pub enum Peer {
        Clblast = "clblast",
        Cublas = "cublas",
        Openblas = "openblas",
    }
}

impl Peer {
    pub fn title(self) -> &'static str {
        match self {
            Self::Clblast => "CLBlast",
            Self::Cublas => "cuBLAS",
            Self::Openblas => "OpenBLAS",
        }
    }
}

/// The machine and its driver are named by the journal section or the batch that holds it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Observation {
    pub id: Uuid,
    /// Shared by what was measured together.
    pub run: Uuid,
    pub measured_at: DateTime<Utc>,
    /// Of a survey only the precision and the transposes count, and of a peak only the precision.
    pub problem: Problem,
    pub finding: Finding,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Finding {
    Survey(Survey),
    Transfer(Transfer),
    Library(LibraryTiming),
    Peak(Peak),
    Energy(Energy),
}

/// A checked Config's times on many shapes, by the wall clock. These calls themselves are not checked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Survey {
    pub kernel: Config,
    /// As m, n, k and the batch.
    pub shapes: Vec<[u32; 4]>,
    pub times_ms: Vec<f32>,
    /// Whether each call had other matrices, as in applications. Surveys up to 0.2.0 did not, and count in no selector.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cold: bool,
}

/// Another model's winner, timed in turn with this machine's own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Transfer {
    pub kernel: Config,
    /// It has either this or a failure.
    pub time_ms: Option<f64>,
    pub failure: Option<FailureKind>,
    pub winner_ms: f64,
}

/// A library as it is installed, timed in a final.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct LibraryTiming {
    pub library: Peer,
    pub version: Option<String>,
    pub time_ms: f64,
    /// The winner of that final.
    pub kernel: Config,
    pub winner_ms: f64,
}

/// What the probe reached on the ordinary arithmetic units, and in reading memory.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Peak {
    pub gflops: f64,
    pub gbs: f64,
}

/// What the whole card used while it ran a finalist without a pause.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Energy {
    pub kernel: Config,
    pub time_ms: f64,
    /// For one call, and half the width of its 95% interval.
    pub joules: f64,
    pub uncertainty_joules: f64,
    pub clock_mhz: Option<u32>,
    pub memory_clock_mhz: Option<u32>,
    pub celsius: Option<u32>,
}

named_enum! {
    pub enum FindingKind {
        Survey = "survey",
        Transfer = "transfer",
        Library = "library",
        Peak = "peak",
        Energy = "energy",
    }
}

impl FindingKind {
    /// The first version of the consent that covers sending it.
    pub fn consent_version(self) -> u32 {
        match self {
            Self::Survey => 1,
            Self::Transfer | Self::Library | Self::Peak | Self::Energy => 2,
        }
    }
}

impl Finding {
    pub fn kind(&self) -> FindingKind {
        match self {
            Self::Survey(_) => FindingKind::Survey,
            Self::Transfer(_) => FindingKind::Transfer,
            Self::Library(_) => FindingKind::Library,
            Self::Peak(_) => FindingKind::Peak,
            Self::Energy(_) => FindingKind::Energy,
        }
    }

    pub fn kernel(&self) -> Option<&Config> {
        match self {
            Self::Survey(Survey { kernel, .. })
            | Self::Transfer(Transfer { kernel, .. })
            | Self::Library(LibraryTiming { kernel, .. })
            | Self::Energy(Energy { kernel, .. }) => Some(kernel),
            Self::Peak(_) => None,
        }
    }
}

impl Survey {
    /// Each shape as a problem like `like`, with its time.
    pub fn timings(&self, like: Problem) -> impl Iterator<Item = (Problem, f64)> {
        let problems = self.shapes.iter().map(move |&shape| like.with_shape(shape));
        problems.zip(self.times_ms.iter().map(|&time_ms| time_ms.into()))
    }
}

impl Observation {
    /// Refuses what no honest client can have measured. The Config is its family's to check.
    pub fn validate(&self) -> Result<(), Invalid> {
        /// Several times what any memory gives, and any card takes.
        const MOST_GBS: f64 = 1e5;
        const MOST_WATTS: f64 = 1e4;
        let problem = &self.problem;
        problem.validate()?;
        let require = |holds: bool, rule: &str| if holds { Ok(()) } else { Err(invalid!("{rule}")) };
        match &self.finding {
            Finding::Survey(survey) => {
                let count = survey.shapes.len();
                require(count == survey.times_ms.len(), "a survey has one time for each shape")?;
                require((1..=limits::SURVEY_SHAPES).contains(&count), "a survey has too many shapes, or none")?;
                survey
                    .timings(*problem)
                    .try_for_each(|(shape, time_ms)| shape.validate().and_then(|()| shape.check_time(time_ms)))
            }
            Finding::Transfer(Transfer { time_ms, failure, winner_ms, .. }) => {
                require(time_ms.is_some() != failure.is_some(), "a transfer has either a time or a failure")?;
                time_ms.iter().chain([winner_ms]).try_for_each(|&time_ms| problem.check_time(time_ms))
            }
            Finding::Library(LibraryTiming { version, time_ms, winner_ms, .. }) => {
                let version = version.as_deref().unwrap_or_default();
                require(version.len() <= limits::VERSION_BYTES, "the version is too long")?;
                limits::check_text("version", version)?;
                problem.check_time(*time_ms).and_then(|()| problem.check_time(*winner_ms))
            }
            Finding::Peak(Peak { gflops, gbs }) => require(
                (1e-3..=limits::GFLOPS).contains(gflops) && (1e-3..=MOST_GBS).contains(gbs),
                "no device has that peak",
            ),
            Finding::Energy(Energy {
                time_ms,
                joules,
                uncertainty_joules,
                clock_mhz,
                memory_clock_mhz,
                celsius,
                ..
            }) => {
                problem.check_time(*time_ms)?;
                require((1e-3..=MOST_WATTS).contains(&(joules / time_ms * 1e3)), "no device takes that power")?;
                let are_sound =
                    [clock_mhz, memory_clock_mhz, celsius].into_iter().flatten().all(|&reading| reading < 100_000);
                require(are_sound && (0.0..=*joules).contains(uncertainty_joules), "no sensor gives those readings")
            }
        }
    }
}
