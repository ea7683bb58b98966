//! Results that another tool measured. They are shown and serve as hints, and never vote.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::{
    DeviceKind, DeviceRecord, Invalid, ModelKey, Problem, Reported, config::check_parameters, invalid, limits,
    named_enum,
};

named_enum! {
    /// What wrote the file.
    #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
    pub enum Tool {
        ClblastClient = "clblast_client",
        ClblastTuner = "clblast_tuner",
        /// Its cache, or the T4 format that it shares with other tuners.
        KernelTuner = "kernel_tuner",
        /// Our own `bench` or `export`, in another tool's format.
        Gemmcrowd = "gemmcrowd",
    }
}

named_enum! {
    /// What the tool kept of its samples.
    #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
    pub enum Statistic {
        Minimum = "minimum",
        Mean = "mean",
        Median = "median",
    }
}

named_enum! {
    /// What the tool timed.
    #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
    pub enum Scope {
        /// The bare kernel, without padding and transposing.
        Kernel = "kernel",
        Routine = "routine",
    }
}

/// As much as the file, or whoever imported it, says about the device.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ImportedDevice {
    pub name: String,
    pub vendor: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<DeviceKind>,
    pub architecture: Option<String>,
    pub compute_units: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Imported {
    pub problem: Problem,
    /// In lower case, such as `clblast` or `cublas`.
    pub library: String,
    /// Empty for a library as shipped.
    pub config: BTreeMap<String, u32>,
    pub time_ms: f64,
}

/// One file's results. It holds no file name, as those carry people's names.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Import {
    pub tool: Tool,
    pub statistic: Statistic,
    pub scope: Scope,
    pub device: ImportedDevice,
    pub results: Vec<Imported>,
}

/// An id that only the same content has.
pub fn content_id(content: &[u8]) -> Uuid {
    let digest = Sha256::digest(content);
    uuid::Builder::from_custom_bytes(std::array::from_fn(|index| digest[index])).into_uuid()
}

impl Tool {
    pub fn title(self) -> &'static str {
        match self {
            Self::ClblastClient => "CLBlast's client",
            Self::ClblastTuner => "CLBlast's tuner",
            Self::KernelTuner => "Kernel Tuner or T4",
            Self::Gemmcrowd => "gemmcrowd's own file",
        }
    }
}

/// It keeps all that tells the record's model.
impl From<&DeviceRecord> for ImportedDevice {
    fn from(record: &DeviceRecord) -> Self {
        Self {
            name: record.name.clone(),
            vendor: Some(record.vendor.clone()),
            kind: Some(record.kind),
            architecture: record.chip(),
            compute_units: Some(record.compute_units),
        }
    }
}

impl ImportedDevice {
    pub fn model(&self) -> ModelKey {
        ModelKey::new(Reported {
            vendor: self.vendor.as_deref().unwrap_or_default(),
            name: &self.name,
            kind: self.kind,
            architecture: self.architecture.as_deref(),
            compute_units: self.compute_units,
        })
    }

    pub fn validate(&self) -> Result<(), Invalid> {
        limits::check_text("device.name", &self.name)?;
        limits::check_text("device.vendor", self.vendor.as_deref().unwrap_or_default())?;
        limits::check_text("device.architecture", self.architecture.as_deref().unwrap_or_default())?;
        if self.name.trim().is_empty() {
            return Err(invalid!("device.name is empty"));
        }
        match self.compute_units {
            Some(units) if !(1..=limits::DEVICE_COUNT).contains(&units) => {
                Err(invalid!("device.compute_units is {units}, outside 1 to {}", limits::DEVICE_COUNT))
            }
            _ => Ok(()),
        }
    }
}

impl Imported {
    pub fn validate(&self) -> Result<(), Invalid> {
        self.problem.validate()?;
        // A result's id holds no batch.
        if self.problem.batch > 1 {
            return Err(invalid!("the times of a batch cannot be imported"));
        }
        if !(1..=limits::NAME_CHARS).contains(&self.library.chars().count()) || self.library.contains(char::is_control)
        {
            return Err(invalid!("library must be one line of 1 to {} characters", limits::NAME_CHARS));
        }
        check_parameters(&self.config)?;
        self.problem.check_time(self.time_ms)
    }
}

impl Import {
    /// The same for the same results, however the file was saved or ordered.
    pub fn id(&self) -> Uuid {
        let ids: std::collections::BTreeSet<_> = self.results.iter().map(|result| self.id_of(result)).collect();
        content_id(&ids.into_iter().flat_map(Uuid::into_bytes).collect::<Vec<_>>())
    }

    /// Servers store these ids, so what goes into one never changes.
    pub fn id_of(&self, Imported { problem, library, config, time_ms }: &Imported) -> Uuid {
        let device = (self.device.name.trim().to_lowercase(), &self.device.architecture);
        let problem = (problem.precision, problem.size(), problem.trans);
        let content = (self.tool, self.statistic, self.scope, device, problem, library, config, time_ms.to_bits());
        content_id(&serde_json::to_vec(&content).expect("its only map has string keys"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn import(times_ms: &[f64]) -> Import {
        let result =
            |&time_ms| Imported { problem: Problem::COMMON, library: "clblast".into(), config: [].into(), time_ms };
        Import {
            tool: Tool::ClblastClient,
            statistic: Statistic::Minimum,
            scope: Scope::Routine,
            device: ImportedDevice { name: "Mali-G52".into(), ..ImportedDevice::default() },
            results: times_ms.iter().map(result).collect(),
        }
    }

    #[test]
    fn an_id_follows_the_results_and_not_their_order() {
        assert_eq!(import(&[1.5, 2.5]).id(), import(&[2.5, 1.5, 1.5]).id());
        assert_ne!(import(&[1.5, 2.5]).id(), import(&[1.5, 2.6]).id());
    }

    #[test]
    fn stored_ids_stay_as_they_are() {
        let import = import(&[1.5]);
        assert_eq!(import.id().to_string(), "cb9a1e3d-f3dd-82be-a909-73c45be87e76");
        assert_eq!(import.id_of(&import.results[0]).to_string(), "6c396c7d-1733-8397-99ad-512c0ce0468f");
    }
}
