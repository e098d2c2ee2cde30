//! A small HTTP server on loopback, which keeps every request and can misbehave on purpose.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::Value;
use url::Url;

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    /// As it was sent: a proxy gets a whole address.
    pub target: String,
    pub url: Url,
    headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn query(&self, name: &str) -> Option<String> {
        self.url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into())
    }

    pub fn number(&self, name: &str) -> Option<usize> {
        self.query(name)?.parse().ok()
    }

    /// Decoded.
    pub fn segments(&self) -> Vec<String> {
        let decoded = |segment: &str| url::form_urlencoded::parse(segment.as_bytes()).map(|(text, _)| text).collect();
        self.url.path_segments().unwrap().filter(|segment| !segment.is_empty()).map(decoded).collect()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    /// A multipart field's file name and bytes.
    pub fn part(&self, name: &str) -> (String, Vec<u8>) {
        let find = |within: &[u8], text: String| memchr::memmem::find(within, text.as_bytes()).unwrap();
        let boundary = self.header("content-type").split_once("boundary=").unwrap().1;
        let rest = &self.body[find(&self.body, format!("; name=\"{name}\""))..];
        let (head, rest) = rest.split_at(find(rest, "\r\n\r\n".into()) + 4);
        let file_name = str::from_utf8(head).unwrap().split('"').nth(3).unwrap_or_default().into();
        (file_name, rest[..find(rest, format!("\r\n--{boundary}"))].into())
    }
}

#[derive(Debug, Clone)]
pub struct Answer {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
}

impl Answer {
    pub fn bytes(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::bytes(status, body.to_string()).header("content-type", "application/json")
    }

    pub fn redirect(status: u16, to: impl ToString) -> Self {
        Self::bytes(status, "").header("location", to)
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

#[derive(Debug, Clone)]
pub enum Fault {
    /// The request is not acted on.
    Instead(Answer),
    /// The request is acted on, and the connection closes with no answer.
    Silence,
    /// The connection closes halfway through the body.
    Cut,
    /// One byte of the body is another.
    Corrupt,
}

#[derive(Default)]
struct Shared {
    requests: Mutex<Vec<Request>>,
    faults: Mutex<Vec<(String, Fault)>>,
}

/// It lives until the tests end, so that its port is never someone else's.
#[derive(Clone)]
pub struct Mock {
    address: SocketAddr,
    shared: Arc<Shared>,
}

impl Mock {
    pub fn start(answer: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (mock, answer) =
            (Self { address: listener.local_addr().unwrap(), shared: Arc::default() }, Arc::new(answer));
        let own = mock.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let (own, answer) = (own.clone(), answer.clone());
                std::thread::spawn(move || own.serve(stream.ok()?, &*answer));
            }
        });
        mock
    }

    pub fn host(&self) -> String {
        self.address.to_string()
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}/{path}", self.address)
    }

    /// Spoils the next `times` requests that have `words` in their method and target.
    pub fn spoil(&self, words: &str, times: usize, fault: Fault) {
        self.shared.faults.lock().unwrap().extend(vec![(words.into(), fault); times]);
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }

    pub fn count(&self, words: &str) -> usize {
        self.requests()
            .iter()
            .filter(|request| format!("{} {}", request.method, request.target).contains(words))
            .count()
    }

    fn serve(&self, mut stream: TcpStream, answer: &dyn Fn(&Request) -> Answer) -> Option<()> {
        let mut reader = BufReader::new(&stream);
        let mut lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = lines.next()?;
        let header = |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.into()));
        let headers: HashMap<String, String> = lines.filter_map(header).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        let [method, target] = [0, 1].map(|word| first.split(' ').nth(word).unwrap().to_owned());
        let request =
            Request { url: Url::parse(&self.url("")).ok()?.join(&target).ok()?, method, target, headers, body };
        self.shared.requests.lock().unwrap().push(request.clone());
        let fault = {
            let mut faults = self.shared.faults.lock().unwrap();
            faults.iter().position(|(words, _)| first.contains(words)).map(|at| faults.remove(at).1)
        };
        let Answer { status, headers, mut body } = match &fault {
            Some(Fault::Instead(answer)) => answer.clone(),
            _ => answer(&request),
        };
        let headers: String = headers.iter().flat_map(|(name, value)| [name, ": ", value, "\r\n"]).collect();
        let head =
            format!("HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\nconnection: close\r\n\r\n", body.len());
        match fault {
            Some(Fault::Silence) => return None,
            Some(Fault::Cut) => body.truncate(body.len() / 2),
            Some(Fault::Corrupt) => body[0] ^= 1,
            _ => {}
        }
        stream.write_all(&[head.as_bytes(), &body].concat()).ok()
    }
}
