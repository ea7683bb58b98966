use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
    pin::pin,
};

use anyhow::{Context, Result};
use chrono::Utc;
use clap::Args;
use futures_util::TryStreamExt;
use gemmcrowd_kernels::Family;
use serde_json::json;
use sha2::{Digest, Sha256};
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::{
    datasets::{Campaigns, Dataset, Devices, Findings, Imports, Leaderboard, Query, Results, dictionary, stream_csv},
    store::{EnergyUse, LibraryShare, ProbedPeak, RoofPoint, Store, TransferShare},
};

const FORMAT: u32 = 2;

#[derive(Args)]
pub(crate) struct Options {
    /// The zip file to write, or a folder for it [default: gemmcrowd-DATE.zip]
    #[arg(long, value_name = "PATH", default_value = ".", hide_default_value = true)]
    out: PathBuf,
    /// The site's address, for the citation
    #[arg(long, env = "GEMMCROWD_PUBLIC_URL", value_name = "URL")]
    public_url: Option<String>,
}

struct Archive {
    zip: ZipWriter<File>,
    folder: String,
    checksums: String,
    columns: Vec<u8>,
}

impl Archive {
    fn begin(&mut self, name: &str) -> Result<()> {
        Ok(self.zip.start_file(format!("{}/{name}", self.folder), SimpleFileOptions::default().large_file(true))?)
    }

    fn add(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        self.begin(name)?;
        self.checksums += &format!("{}  {name}\n", hex::encode(Sha256::digest(bytes)));
        Ok(self.zip.write_all(bytes)?)
    }

    async fn add_dataset<T: Dataset>(&mut self, store: &Store) -> Result<()> {
        let name = format!("{}.csv", T::NAME);
        let mut hash = Sha256::new();
        self.begin(&name)?;
        let mut chunks = pin!(stream_csv(T::new(&Query::default(), store).await?, store.clone()).await?);
        while let Some(chunk) = chunks.try_next().await? {
            hash.update(&chunk);
            self.zip.write_all(&chunk)?;
        }
        self.checksums += &format!("{}  {name}\n", hex::encode(hash.finalize()));
        self.columns.extend(dictionary::<T>(&name, self.columns.is_empty()));
        Ok(())
    }
}

impl Options {
    pub(super) async fn run(&self, store: &Store) -> Result<String> {
        let name = format!("gemmcrowd-{}", Utc::now().date_naive());
        let path = if self.out.is_dir() { self.out.join(format!("{name}.zip")) } else { self.out.clone() };
        anyhow::ensure!(!path.exists(), "{} exists, and may have been cited: choose another --out", path.display());
        let frozen = store.frozen().await?;
        let written = self.write(&frozen, name, &path).await;
        frozen.close().await;
        written.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(format!("Written to {}.", path.display()))
    }

    /// Names are left out: a snapshot outlives erasure.
    async fn write(&self, store: &Store, folder: String, path: &Path) -> Result<()> {
        let readable = std::os::unix::fs::PermissionsExt::from_mode(0o644);
        let file =
            tempfile::Builder::new().permissions(readable).tempfile_in(path.parent().unwrap_or(Path::new(".")))?;
        let mut archive = Archive {
            zip: ZipWriter::new(file.as_file().try_clone()?),
            folder,
            checksums: String::new(),
            columns: Vec::new(),
        };
        archive.add_dataset::<Results>(store).await?;
        archive.add_dataset::<Leaderboard>(store).await?;
        archive.add_dataset::<Imports>(store).await?;
        archive.add_dataset::<Devices>(store).await?;
        archive.add_dataset::<Campaigns>(store).await?;
        archive.add_dataset::<Findings<LibraryShare>>(store).await?;
        archive.add_dataset::<Findings<ProbedPeak>>(store).await?;
        archive.add_dataset::<Findings<RoofPoint>>(store).await?;
        archive.add_dataset::<Findings<TransferShare>>(store).await?;
        archive.add_dataset::<Findings<EnergyUse>>(store).await?;
        archive.add("columns.csv", &archive.columns.clone())?;

        let (now, (postgres, schema)) = (Utc::now(), store.versions().await?);
        let families: serde_json::Map<_, _> =
            Family::spaces().map(|family| (family.name.to_owned(), family.revision.into())).collect();
        let versions = json!({
            "format": FORMAT, "taken_at": now, "server": env!("CARGO_PKG_VERSION"),
            "schema": schema, "postgres": postgres, "revisions": families,
        });
        archive.add("versions.json", &serde_json::to_vec_pretty(&versions)?)?;
        archive.add("README.md", include_bytes!("../../assets/snapshot.md"))?;

        // A JSON string is a YAML string too.
        let url = self
            .public_url
            .as_deref()
            .filter(|url| !url.is_empty())
            .map_or(String::new(), |url| format!("url: {}\n", json!(url)));
        let date = now.date_naive();
        let citation = format!(
            "cff-version: 1.2.0\nmessage: If you use these measurements, please cite this snapshot.\ntype: dataset\n\
             title: gemmcrowd OpenCL GEMM measurements\nauthors:\n  - name: The gemmcrowd volunteers\n\
             version: \"{date}\"\ndate-released: \"{date}\"\nlicense: CC0-1.0\n{url}"
        );
        archive.add("CITATION.cff", citation.as_bytes())?;
        archive.add("SHA256SUMS", archive.checksums.clone().as_bytes())?;
        archive.zip.finish()?;
        file.persist_noclobber(path)?;
        Ok(())
    }
}
