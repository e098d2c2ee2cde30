//! Real `scanlab` processes on real databases.
//!
//! `Server::on_sqlite()` is enough for most tests. One that takes a [`Database`] runs on both kinds once it is named
//! in [`on_both_databases!`]. Postgres is found at `SCANLAB_TEST_POSTGRES`, where each test gets a schema.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use reqwest::Method;
use reqwest::blocking::multipart::{Form, Part};
use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::HeaderMap;
use scanlab::import::File;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, PgConnection, SqliteConnection};
use tempfile::TempDir;

use crate::common::skip;

pub const ADMIN_TOKEN: &str = "token-of-the-test-administrator";

/// Makes the tests `NAME::sqlite` and `NAME::postgres` of each `fn NAME(Database)`.
#[macro_export]
macro_rules! on_both_databases {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            use $crate::server::harness::Database;

            #[test]
            fn sqlite() {
                super::$test(Database::sqlite());
            }

            #[test]
            fn postgres() {
                Database::postgres().into_iter().for_each(super::$test);
            }
        }
    )+};
}

/// An empty database and a scratch folder, both removed with the last clone.
#[derive(Clone)]
pub struct Database {
    pub url: String,
    folder: Arc<TempDir>,
    _schema: Option<Arc<Schema>>,
}

struct Schema {
    url: String,
    name: String,
}

impl Database {
    pub fn sqlite() -> Self {
        let folder = TempDir::new().unwrap();
        Self {
            url: format!("sqlite://{}", folder.path().join("scanlab.db").display()),
            folder: folder.into(),
            _schema: None,
        }
    }

    /// None after saying that the test is skipped.
    pub fn postgres() -> Option<Self> {
        let Ok(server) = std::env::var("SCANLAB_TEST_POSTGRES") else {
            skip("it needs a Postgres URL in SCANLAB_TEST_POSTGRES");
            return None;
        };
        let name = format!("test_{}", uuid::Uuid::new_v4().simple());
        query(&server, &format!("CREATE SCHEMA {name}"));
        let url = format!("{server}{}options[search_path]={name}", if server.contains('?') { '&' } else { '?' });
        Some(Self { url, folder: TempDir::new().unwrap().into(), _schema: Some(Schema { url: server, name }.into()) })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// `scanlab ARGUMENTS…` on this database, in its folder.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_scanlab"));
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("SCANLAB_")) {
            command.env_remove(name);
        }
        command.args(arguments).current_dir(self.folder()).stdin(Stdio::null());
        command.env("SCANLAB_DATABASE_URL", &self.url).env("RUST_LOG", "error");
        command
    }

    /// The standard output of a command that must succeed.
    pub fn run(&self, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    pub fn worker(&self, flags: &[&str]) -> Process {
        Process(self.command(&["worker"]).args(flags).spawn().unwrap())
    }

    /// The same database for processes whose Postgres connections [`Self::cut_connections`] can find.
    pub fn named(&self, name: &str) -> Self {
        Self { url: format!("{}&application_name={name}", self.url), ..self.clone() }
    }

    pub fn cut_connections(&self, name: &str) -> i64 {
        let cut = "SELECT count(pg_terminate_backend(pid, 5000)) FROM pg_stat_activity WHERE application_name";
        self.sql(&format!("{cut} = '{name}'")).unwrap()
    }

    /// Runs a statement. Returns the integer that it selects, if any.
    pub fn sql(&self, statement: &str) -> Option<i64> {
        query(&self.url, statement)
    }

    pub fn rows(&self, table: &str) -> i64 {
        self.sql(&format!("SELECT count(*) FROM {table}")).unwrap()
    }
}

fn query(url: &str, statement: &str) -> Option<i64> {
    let statement = AssertSqlSafe(statement);
    let selected = block_on(async {
        if url.starts_with("sqlite") {
            sqlx::query_scalar(statement).fetch_all(&mut SqliteConnection::connect(url).await?).await
        } else {
            sqlx::query_scalar(statement).fetch_all(&mut PgConnection::connect(url).await?).await
        }
    });
    selected.unwrap().pop()
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

impl Drop for Schema {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            query(&self.url, &format!("DROP SCHEMA {} CASCADE", self.name));
        }
    }
}

/// Killed when dropped.
pub struct Process(pub Child);

impl Process {
    /// `TERM`, `STOP`, `CONT` and so on.
    pub fn signal(&self, name: &str) {
        let script = format!("kill -s {name} {}", self.0.id());
        assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
    }

    pub fn wait(&mut self) -> ExitStatus {
        eventually("the process ends", || self.0.try_wait().unwrap())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

/// Waits for a state, and not for a time.
#[track_caller]
pub fn eventually<T>(what: &str, mut reached: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(value) = reached() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// `scanlab serve` on a free port. It derefs to the administrator's [`Caller`].
pub struct Server {
    pub process: Process,
    /// What it printed before it listened.
    pub greeting: String,
    pub database: Database,
    admin: Caller,
}

impl Server {
    pub fn on_sqlite() -> Self {
        Self::start(&Database::sqlite(), &[])
    }

    pub fn start(database: &Database, flags: &[&str]) -> Self {
        Self::spawn(database, database.command(&["serve"]).args(flags).env("SCANLAB_ADMIN_TOKEN", ADMIN_TOKEN))
    }

    pub fn spawn(database: &Database, serve: &mut Command) -> Self {
        let mut process = Process(serve.env("SCANLAB_LISTEN", "127.0.0.1:0").stdout(Stdio::piped()).spawn().unwrap());
        let (mut lines, mut greeting) = (BufReader::new(process.0.stdout.as_mut().unwrap()).lines(), String::new());
        let origin = loop {
            let line = lines.next().expect("the server ended before it listened").unwrap();
            match line.strip_prefix("Listening on ") {
                Some(origin) => break origin.into(),
                None => greeting.extend([&line, "\n"]),
            }
        };
        #[expect(deprecated, reason = "sqlx brings ring already, and these tests speak plain HTTP")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let client = Client::builder().no_proxy().timeout(Duration::from_secs(180)).build().unwrap();
        Self {
            process,
            greeting,
            database: database.clone(),
            admin: Caller { origin, token: Some(ADMIN_TOKEN.into()), client },
        }
    }

    pub fn add_user(&self, name: &str) -> Caller {
        self.with_token(Some(&self.database.run(&["user", "add", name])))
    }
}

impl std::ops::Deref for Server {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.admin
    }
}

/// Someone who makes requests. A path with no leading slash is under `/api/v1/`.
#[derive(Clone)]
pub struct Caller {
    /// `http://127.0.0.1:PORT`
    pub origin: String,
    token: Option<String>,
    client: Client,
}

impl Caller {
    pub fn with_token(&self, token: Option<&str>) -> Self {
        Self { token: token.map(String::from), ..self.clone() }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let prefix = if path.starts_with('/') { "" } else { "/api/v1/" };
        let request = self.client.request(method, format!("{}{prefix}{path}", self.origin));
        self.token.iter().fold(request, RequestBuilder::bearer_auth)
    }

    pub fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path))
    }

    pub fn delete(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::DELETE, path))
    }

    pub fn post(&self, path: &str, body: &Value) -> Reply {
        Reply::to(self.request(Method::POST, path).json(body))
    }

    /// In one piece, as a refusal closes the connection on a body that is still being sent.
    pub fn post_form(&self, path: &str, files: &[File], fields: &[(&str, &str)]) -> Reply {
        let (form, mut body) = (form(files, fields), Vec::new());
        let media_type = format!("multipart/form-data; boundary={}", form.boundary());
        form.into_reader().read_to_end(&mut body).unwrap();
        Reply::to(self.request(Method::POST, path).header("content-type", media_type).body(body))
    }

    /// Returns the new dataset.
    #[track_caller]
    pub fn upload(&self, files: &[File], options: &Value) -> Value {
        self.post_form("datasets", files, &[("options", &options.to_string())]).expect(201)
    }

    /// Returns the job, which must succeed.
    #[track_caller]
    pub fn analyse(&self, analysis: &str, dataset: &Value, params: &Value) -> Value {
        let request = json!({"analysis": analysis, "dataset": dataset["id"], "params": params});
        let job = self.post("jobs?wait=120", &request).expect(200);
        assert_eq!(job["state"], "succeeded", "{}", job["error"]);
        job
    }
}

pub fn form(files: &[File], fields: &[(&str, &str)]) -> Form {
    let part = |file: &File| Part::bytes(file.bytes.to_vec()).file_name(file.name.clone());
    let form = files.iter().fold(Form::new(), |form, file| form.part("file", part(file)));
    fields.iter().fold(form, |form, (name, text)| form.text(name.to_string(), text.to_string()))
}

/// `jobs/ID` for a job, and `datasets/ID` for a dataset.
pub fn path_of(item: &Value) -> String {
    format!("{}/{}", if item.get("analysis").is_some() { "jobs" } else { "datasets" }, item["id"].as_str().unwrap())
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Vec<u8>,
}

impl Reply {
    pub fn to(request: RequestBuilder) -> Self {
        Self::if_any(request).unwrap()
    }

    pub fn if_any(request: RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send()?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Ok(Self { status, headers, bytes: response.bytes()?.into() })
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// The JSON body, or null if there is none.
    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        if self.bytes.is_empty() { Value::Null } else { serde_json::from_slice(&self.bytes).unwrap() }
    }

    /// Asserts that this is a problem whose `detail` holds `words`.
    #[track_caller]
    pub fn refused(&self, status: u16, words: &str) {
        let problem = self.expect(status);
        assert_eq!((self.header("content-type"), &problem["status"]), ("application/problem+json", &json!(status)));
        assert!(problem["detail"].as_str().unwrap().contains(words), "{problem} does not say {words:?}");
    }
}
