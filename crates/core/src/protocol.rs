//! What client and server say to each other under `/api/v1`.
//!
//! Both sides ignore keys that they do not know. Any other change raises [`PROTOCOL_VERSION`].

mod machine;

use std::{cmp::Ordering, collections::BTreeSet, sync::Arc};

use chrono::{DateTime, Utc};
pub use machine::{MachineSpeed, MachineSummary, Place, ShareOfLibrary};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    Config, DeviceRecord, Invalid, Measurement, Method, Problem, Speeds, invalid, limits, named_enum,
    observation::Observation,
    statistics::{Interval, Timing},
    text::{likeness, visible},
};

/// Raise this whenever [`CONSENT`] changes or more is sent: the server stores which version was accepted.
pub const CONSENT_VERSION: u32 = 2;
pub const CONSENT: &str = "\
Your results are published under CC0, so anyone may use them for anything. \
You can erase them from the server later, but snapshots that were already published will keep them. \
Some drivers' licences restrict publishing benchmarks: check yours.";

/// Raise this for anything that the other side would misread, such as a new precision, family or revision.
pub const PROTOCOL_VERSION: u32 = 2;
/// That of the releases before 0.3.0, which did not state one.
pub const UNSTATED_PROTOCOL: u32 = 1;
/// In which a request states its protocol version.
pub const PROTOCOL_HEADER: &str = "gemmcrowd-protocol";

/// Says which side to upgrade, if their protocol versions differ.
pub fn check_protocol(client: u32, server: u32, server_release: &str) -> Result<(), Invalid> {
    let remedy = match client.cmp(&server) {
        Ordering::Equal => return Ok(()),
        Ordering::Less => format!("upgrade gemmcrowd to {server_release}"),
        Ordering::Greater => "ask the site's admin to upgrade the server".to_owned(),
    };
    Err(invalid!(
        "the site runs version {server_release} with protocol {server}, and this client speaks protocol {client}: \
         {remedy}. Your results wait in the journal until then"
    ))
}

/// `GET /api/v1/site`
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Site {
    /// The same under every address and after a restore. A site that was reset has a new one.
    pub id: Uuid,
    pub version: String,
    pub protocol: u32,
    /// Only then is an email asked for.
    pub prize_draw: bool,
    pub registration_closed: bool,
    /// The latest that it accepts.
    pub consent_version: u32,
}

/// `POST /api/v1/volunteers`
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Registration {
    pub consent_version: u32,
    #[serde(flatten)]
    pub profile: Profile,
}

/// `PATCH /api/v1/volunteers/me`, where a missing key stays as it is.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Profile {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub email: Option<String>,
    /// Become anonymous again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub clear_name: bool,
    /// Agree to this version of the consent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agrees_to: Option<u32>,
}

/// What pages call a volunteer without a name.
pub fn anonymous_name(id: &Uuid) -> String {
    format!("{ANONYMOUS} {}", &id.to_string()[..ANONYMOUS_DIGITS])
}

pub const ANONYMOUS: &str = "Anonymous";
const ANONYMOUS_DIGITS: usize = 4;

/// A display name as it is stored.
pub fn display_name(typed: &str) -> Result<String, Invalid> {
    let name = visible(typed);
    if name.is_empty() || typed.chars().count() > limits::NAME_CHARS || typed.chars().any(char::is_control) {
        return Err(invalid!("name must be one line of 1 to {} characters that can be seen", limits::NAME_CHARS));
    }
    match likeness(&name).strip_prefix(&likeness(ANONYMOUS)) {
        Some(rest) if rest.chars().count() <= ANONYMOUS_DIGITS => {
            Err(invalid!("name looks like those of anonymous volunteers: choose another, or none"))
        }
        _ => Ok(name),
    }
}

impl Profile {
    pub fn validate(&self) -> Result<(), Invalid> {
        self.name.as_deref().map(display_name).transpose()?;
        let is_address = |email: &str| {
            email.len() <= 254
                && !email.contains(|c: char| c.is_whitespace() || c.is_control())
                && email.split_once('@').is_some_and(|(user, host)| !user.is_empty() && !host.is_empty())
        };
        if !self.email.as_deref().is_none_or(is_address) {
            return Err(invalid!("email must look like name@example.org"));
        }
        Ok(())
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Registered {
    pub id: Uuid,
    pub token: String,
}

/// `GET /api/v1/volunteers/me`
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Volunteer {
    pub id: Uuid,
    pub name: Option<String>,
    /// Only if the name is taken: what pages show instead, which ends in the start of their id.
    pub shown_as: Option<String>,
    pub has_email: bool,
    pub registered_at: DateTime<Utc>,
    /// The admin vouches for them.
    pub trusted: bool,
    pub banned: bool,
    pub consent_version: u32,
}

/// `POST /api/v1/assignments`
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AssignmentRequest {
    pub machine: Uuid,
    pub device: DeviceRecord,
    #[serde(default)]
    pub campaign: Option<String>,
    /// The families that the asker can run besides the built-in ones: `clblast`, and researchers' own.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub extra_families: BTreeSet<String>,
    /// Problems that the asker has in hand already.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub except: Vec<Problem>,
    /// What the asker has measured. Without it, the length of a call is guessed from the device's compute units.
    #[serde(default, skip_serializing_if = "Speeds::is_empty")]
    pub speeds: Speeds,
}

impl AssignmentRequest {
    pub fn new(machine: Uuid, device: DeviceRecord) -> Self {
        Self {
            machine,
            device,
            campaign: None,
            extra_families: BTreeSet::new(),
            except: Vec::new(),
            speeds: Speeds::default(),
        }
    }
}

/// In which the answer 204 to an [`AssignmentRequest`] gives its [`NoWork`].
pub const NO_WORK_HEADER: &str = "gemmcrowd-no-work";

named_enum! {
    /// Why a machine gets no assignment.
    pub enum NoWork {
        /// It has done all that it can.
        Finished = "finished",
        Paused = "paused",
        /// What is open asks for a researcher's kernel that the volunteer has not passed.
        NeedsKernel = "needs_kernel",
        NeedsClblast = "needs_clblast",
        TooLarge = "too_large",
        /// The device lacks the precision, or no kernel that is asked for fits it.
        Unsuited = "unsuited",
    }
}

/// Advice on what to tune next. It holds names and numbers, never code.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Assignment {
    pub campaign: String,
    pub problem: Problem,
    pub method: Method,
    pub seed: u32,
    pub expires_at: DateTime<Utc>,
    #[serde(flatten)]
    pub advice: Advice,
    /// Survey the defaults and their rivals afterwards, for the crowd's selector.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub survey: bool,
    /// Rivals that others found for this model, to be timed in that survey.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rivals: Vec<Config>,
    /// Other models' winners, to be timed briefly after the final.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transfers: Vec<Config>,
}

/// What the crowd knows about one model and problem. `GET /api/v1/hints`
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Advice {
    /// The leaderboard's entry, to be timed again in the final.
    pub incumbent: Option<Config>,
    /// Faster claims with weaker evidence, likewise.
    pub claims: Vec<Config>,
    pub hints: Vec<HintGroup>,
}

/// Speeds from one source, which can be compared with each other only.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct HintGroup {
    /// Measured on this very model, for this very problem.
    pub same_model: bool,
    pub hints: Vec<Hint>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Hint {
    #[serde(flatten)]
    #[cfg_attr(feature = "openapi", schema(value_type = Config))]
    pub config: Arc<Config>,
    /// Its speed over the best of its source: above 0, at most 1.
    pub share: f64,
}

/// `PUT /api/v1/batches/{uuid}`: measurements of one machine under one driver.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Batch {
    pub client_version: String,
    pub machine: Uuid,
    pub device: DeviceRecord,
    pub measurements: Vec<Measurement>,
    /// Their verdicts follow those of the measurements.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub observations: Vec<Observation>,
}

named_enum! {
    #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
    pub enum Disposition {
        Stored = "stored",
        Duplicate = "duplicate",
        Refused = "refused",
        /// The server does not know its family or revision, it lacks consent, or its date is yet to come.
        TryLater = "try_later",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Verdict {
    pub id: Uuid,
    pub status: Disposition,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// The answer to a [`Batch`], and to an import or a part of one at `PUT /api/v1/imports/{uuid}`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Receipt {
    #[serde(flatten)]
    pub key: ReceiptKey,
    pub device: DeviceLink,
    pub results: Vec<Verdict>,
    pub news: News,
}

/// What an upload changed on the site.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct News {
    /// The site had nothing of this model.
    pub is_new_model: bool,
    /// The problems that had no entry for this model and stack.
    pub first_entries: Vec<Problem>,
    /// Those whose entry gave way to a kernel that the volunteer found.
    pub taken_entries: Vec<Problem>,
    /// Those whose entry someone else found, and the volunteer now agrees with.
    pub confirmed_entries: Vec<Problem>,
}

/// For as long as a site holds an upload, the volunteer's [`Receipts`] have this id at this position.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ReceiptKey {
    pub position: u32,
    pub id: Uuid,
}

/// `GET /api/v1/volunteers/me/receipts`: up to 10,000 from a position on, the oldest first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Receipts {
    pub receipts: Vec<Uuid>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct DeviceLink {
    pub name: String,
    pub slug: String,
}

/// `GET /api/v1/results/{id}`
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct PublishedResult {
    pub id: Uuid,
    pub device: DeviceLink,
    pub driver: String,
    /// The software that the driver is a version of, such as `rocm`.
    pub stack: String,
    /// The id of whoever measured it.
    pub contributor: Uuid,
    pub problem: Problem,
    #[serde(flatten)]
    pub config: Config,
    pub purpose: crate::Purpose,
    pub final_id: Option<Uuid>,
    pub measured_at: DateTime<Utc>,
    pub on_battery: bool,
    pub drifted: bool,
    pub outcome: crate::Outcome,
    /// Null unless it was timed.
    pub time_ms: Option<Interval>,
    pub gflops: Option<Interval>,
    pub gbs: Option<Interval>,
    /// Its speed over the default's in the same final.
    pub gain: Option<f64>,
}

named_enum! {
    /// How closely a published Config fits what was asked for.
    #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
    pub enum Match {
        /// This model's entry for this problem.
        Exact = "exact",
        /// Its selector's choice, its entry for a nearby problem, or a similar model's for this one.
        Similar = "similar",
        /// Nothing is known, so this is the kernel that we would choose untuned.
        Default = "default",
    }
}

/// `GET /api/v1/best`
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Best {
    #[serde(rename = "match")]
    pub fit: Match,
    pub problem: Problem,
    #[serde(flatten)]
    pub config: Config,
    /// The entry that it comes from, unless it is the default or a selector's choice.
    pub source: Option<Provenance>,
    /// The record by which it was chosen, where the server has one of that model.
    pub record: Option<DeviceRecord>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Provenance {
    pub device: DeviceLink,
    pub problem: Problem,
    #[serde(flatten)]
    pub timing: Timing,
    pub evidence: crate::Evidence,
    pub result_id: Uuid,
    /// The stack that it was measured under.
    pub stack: String,
    /// Tuning found nothing better than the default.
    pub is_default: bool,
}

/// An error, as RFC 9457 has it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ProblemDocument {
    pub title: String,
    pub status: u16,
    pub detail: String,
}
