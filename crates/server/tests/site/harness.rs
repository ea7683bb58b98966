//! A server with a database of its own.

use std::{
    collections::BTreeSet,
    fs,
    io::{BufRead, BufReader},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Output, Stdio},
    sync::Arc,
};

use gemmcrowd_core::{
    DeviceRecord, Measurement,
    observation::Observation,
    protocol::{Assignment, AssignmentRequest, Batch, CONSENT_VERSION, Receipt, Registered},
};
use gemmcrowd_testbed::with_scripted_clock;
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use reqwest::{
    Method,
    blocking::{Client, RequestBuilder},
};
use serde::Serialize;
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};
use uuid::Uuid;

pub(crate) struct Site {
    pub address: String,
    pub folder: Arc<TempDir>,
    client: Client,
    server: Child,
    log: NamedTempFile,
}

pub(crate) fn server(data: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gemmcrowd-server"));
    command.arg("--data-dir").arg(data);
    command
}

/// The real client, in a home under the site's folder, with a clock that a busy machine cannot disturb.
pub(crate) fn client(site: &Site, home: &str, arguments: &[&str]) -> Output {
    client_command(site, home, arguments).output().expect("the client is built, as `cargo test --workspace` does")
}

pub(crate) fn client_command(site: &Site, home: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(client_binary());
    command
        .env("GEMMCROWD_HOME", site.folder.path().join(home))
        .env_remove("GEMMCROWD_SERVER")
        .env_remove("GEMMCROWD_TOKEN");
    if !["upload", "forget", "status"].contains(&arguments[0]) && !arguments.contains(&"table") {
        command.args(["--device", "cpu"]);
    }
    // One Config of `simple` then beats the default, whichever that is on this CPU.
    with_scripted_clock(&mut command, "victim wins");
    // Only launches move that clock, so it cannot time a library that runs on the host.
    command.args(arguments).args((arguments[0] == "contribute").then_some("--only-tune"));
    command
}

pub(crate) fn client_binary() -> PathBuf {
    Path::new(env!("CARGO_BIN_EXE_gemmcrowd-server")).with_file_name("gemmcrowd")
}

/// The text of each row in the bodies of a page's tables, with single spaces in the place of its markup.
pub(crate) fn rows_of(html: &str) -> Vec<String> {
    let bodies = html.split("<tbody>").skip(1).map(|rest| rest.split("</tbody>").next().unwrap());
    let words = |row: &str| {
        let texts =
            row.split('<').filter_map(|part| part.split_once('>')).flat_map(|(_, text)| text.split_whitespace());
        texts.collect::<Vec<_>>().join(" ")
    };
    bodies.flat_map(|body| body.split("<tr>").skip(1)).map(words).collect()
}

/// The address of each link.
pub(crate) fn links_of(html: &str) -> Vec<String> {
    html.split("href=\"").skip(1).map(|rest| unescaped(rest.split('"').next().unwrap())).collect()
}

pub(crate) fn unescaped(html: &str) -> String {
    [("&#34;", "\""), ("&lt;", "<"), ("&#38;", "&"), ("&amp;", "&")]
        .iter()
        .fold(html.into(), |text, (from, to)| text.replace(from, to))
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub(crate) fn stdout(output: &Output) -> String {
    assert!(output.status.success(), "{}", text(&output.stderr));
    text(&output.stdout)
}

/// Under root, Postgres runs as another user, who must be able to enter it.
pub(crate) fn open_folder() -> TempDir {
    tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o755)).tempdir().unwrap()
}

impl Site {
    pub(crate) fn start() -> Self {
        Self::start_in(Arc::new(open_folder()), &["--prize-draw"])
    }

    pub(crate) fn start_in(folder: Arc<TempDir>, flags: &[&str]) -> Self {
        let log = NamedTempFile::new().unwrap();
        let mut server = server(folder.path())
            .args(["serve", "--listen", "127.0.0.1:0"])
            .args(flags)
            .envs(["GEMMCROWD_REQUESTS_PER_MINUTE", "GEMMCROWD_REGISTRATIONS_PER_HOUR"].map(|limit| (limit, "1000000")))
            .env_remove("RUST_LOG")
            .stdout(Stdio::piped())
            .stderr(log.reopen().unwrap())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(server.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let address = line
            .trim()
            .strip_prefix("Listening on ")
            .unwrap_or_else(|| panic!("the server did not start: {}", fs::read_to_string(&log).unwrap()))
            .to_owned();
        #[allow(deprecated, reason = "it is the client's provider")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap();
        Self { address, folder, client, server, log }
    }

    pub(crate) fn kill(&mut self) {
        self.server.kill().unwrap();
    }

    pub(crate) fn terminate(&mut self) {
        if self.server.try_wait().unwrap().is_none() {
            kill(Pid::from_raw(self.server.id() as i32), Signal::SIGTERM).unwrap();
        }
    }

    pub(crate) fn wait(&mut self) -> ExitStatus {
        self.server.wait().unwrap()
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub(crate) fn try_admin(&self, arguments: &[&str]) -> Output {
        server(self.folder.path()).args(arguments).output().unwrap()
    }

    pub(crate) fn admin(&self, arguments: &[&str]) -> String {
        stdout(&self.try_admin(arguments))
    }

    pub(crate) fn write(&self, name: &str, text: &str) -> String {
        let path: PathBuf = self.folder.path().join(name);
        fs::write(&path, text).unwrap();
        path.to_str().unwrap().to_owned()
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.address))
    }

    pub(crate) fn get(&self, path: &str) -> (u16, String) {
        answer(self.request(Method::GET, path))
    }

    pub(crate) fn page(&self, path: &str) -> String {
        let (status, body) = self.get(path);
        assert_eq!(status, 200, "{path}: {body}");
        body
    }

    pub(crate) fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.page(path)).unwrap()
    }

    pub(crate) fn entries(&self) -> Vec<Value> {
        self.json("/api/v1/leaderboard?stack=best")["entries"].as_array().unwrap().clone()
    }

    /// The only entry.
    pub(crate) fn entry(&self) -> Value {
        let [entry] = self.entries().try_into().unwrap();
        entry
    }

    pub(crate) fn volunteer(&self) -> Volunteer<'_> {
        self.volunteer_with(json!({}))
    }

    pub(crate) fn volunteer_with(&self, mut profile: Value) -> Volunteer<'_> {
        profile["consent_version"] = profile["consent_version"].as_u64().unwrap_or(1).into();
        let Registered { id, token } =
            self.request(Method::POST, "/api/v1/volunteers").json(&profile).send().unwrap().json().unwrap();
        Volunteer { site: self, id: id.to_string(), token, machine: Uuid::new_v4(), extra_families: BTreeSet::new() }
    }

    /// One who has agreed to all that a client sends.
    pub(crate) fn current_volunteer(&self) -> Volunteer<'_> {
        self.volunteer_with(json!({ "consent_version": CONSENT_VERSION }))
    }

    pub(crate) fn sql(&self, query: &str) -> String {
        self.admin(&["sql", "-At", "-F", " ", "-c", query])
    }

    /// Returns the file's path.
    pub(crate) fn back_up(&self) -> String {
        let file = self.folder.path().join(format!("{}.dump", Uuid::new_v4())).to_str().unwrap().to_owned();
        self.admin(&["backup", &file]);
        file
    }

    /// Takes the database back in time under the running server.
    pub(crate) fn go_back_to(&self, backup: &str) {
        self.sql("DROP SCHEMA internal CASCADE; DROP TABLE _sqlx_migrations");
        self.admin(&["restore", backup]);
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.terminate();
        self.wait();
        // The test runner shows this if the test failed.
        self.log().lines().filter(|line| !line.contains("\"INFO\"")).for_each(|line| eprintln!("{line}"));
    }
}

pub(crate) fn answer(request: RequestBuilder) -> (u16, String) {
    let response = request.send().unwrap();
    (response.status().as_u16(), response.text().unwrap())
}

#[derive(Clone)]
pub(crate) struct Volunteer<'a> {
    pub site: &'a Site,
    pub id: String,
    pub token: String,
    pub machine: Uuid,
    pub extra_families: BTreeSet<String>,
}

impl Volunteer<'_> {
    pub(crate) fn on_new_machine(&self) -> Self {
        Self { machine: Uuid::new_v4(), ..self.clone() }
    }

    pub(crate) fn request(&self, method: Method, route: &str) -> RequestBuilder {
        self.site.request(method, &format!("/api/v1/{route}")).bearer_auth(&self.token)
    }

    pub(crate) fn batch(&self, device: &DeviceRecord, measurements: &[Measurement]) -> Batch {
        Batch {
            client_version: "test".into(),
            machine: self.machine,
            device: device.clone(),
            measurements: measurements.to_vec(),
            observations: Vec::new(),
        }
    }

    pub(crate) fn put(&self, batch: &impl Serialize) -> (u16, String) {
        answer(self.request(Method::PUT, &format!("batches/{}", Uuid::new_v4())).json(batch))
    }

    pub(crate) fn upload(&self, device: &DeviceRecord, measurements: &[Measurement]) -> Receipt {
        let (status, body) = self.put(&self.batch(device, measurements));
        assert_eq!(status, 200, "{body}");
        serde_json::from_str(&body).unwrap()
    }

    pub(crate) fn observe(&self, device: &DeviceRecord, observations: &[Observation]) -> Receipt {
        let (status, body) = self.put(&Batch { observations: observations.to_vec(), ..self.batch(device, &[]) });
        assert_eq!(status, 200, "{body}");
        serde_json::from_str(&body).unwrap()
    }

    /// The status, and the body or the reason why there is no work.
    pub(crate) fn ask(&self, device: &DeviceRecord, campaign: Option<&str>) -> (u16, String) {
        let request = AssignmentRequest {
            campaign: campaign.map(str::to_owned),
            extra_families: self.extra_families.clone(),
            ..AssignmentRequest::new(self.machine, device.clone())
        };
        let response = self.request(Method::POST, "assignments").json(&request).send().unwrap();
        let reason = response.headers().get(gemmcrowd_core::protocol::NO_WORK_HEADER).map(|it| text(it.as_bytes()));
        (response.status().as_u16(), reason.unwrap_or_else(|| response.text().unwrap()))
    }

    pub(crate) fn assignment(&self, device: &DeviceRecord) -> Assignment {
        let (status, body) = self.ask(device, None);
        assert_eq!(status, 200, "{body}");
        serde_json::from_str(&body).unwrap()
    }
}
