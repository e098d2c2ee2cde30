//! Chromium, driven over the WebDriver protocol. It needs `chromedriver` on the PATH, and axe-core's script in the
//! file that `SCANLAB_TEST_AXE` names.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use reqwest::Method;
use reqwest::blocking::Client;
use scanlab::import::File;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::guest::{PASSWORD, key_in};
use crate::common::skip;
use crate::server::harness::{Process, Server, eventually};

const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
const FLAGS: [&str; 9] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1280,1100",
];

pub struct Browser {
    client: Client,
    session: String,
    origin: String,
    axe: String,
    folder: TempDir,
    _driver: Process,
}

impl Browser {
    /// None after saying that the test is skipped.
    pub fn start(server: &Server) -> Option<Self> {
        let driver = Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn().map(Process);
        let (Ok(mut driver), Ok(axe)) = (driver, std::env::var("SCANLAB_TEST_AXE")) else {
            skip("it needs chromedriver, and the path of axe.min.js in SCANLAB_TEST_AXE");
            return None;
        };
        let mut lines = BufReader::new(driver.0.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port = lines.find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', ""))).unwrap();
        let mut browser = Self {
            client: Client::builder().no_proxy().timeout(None).build().unwrap(),
            session: format!("http://127.0.0.1:{port}/session"),
            origin: server.origin.clone(),
            axe: std::fs::read_to_string(axe).unwrap(),
            folder: TempDir::new().unwrap(),
            _driver: driver,
        };
        // Chromium does not start as root with its sandbox.
        let is_root = Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout == b"0\n");
        let flags = [&FLAGS[..], if is_root { &["--no-sandbox"] } else { &[] }].concat();
        let wanted = json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "SEVERE"}});
        let session = browser.call("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        Some(browser)
    }

    /// Signed in by the link that the server printed.
    pub fn admin(server: &Server) -> Option<Self> {
        let browser = Self::start(server)?;
        browser.open(&format!("/welcome?key={}", key_in(&server.greeting)));
        browser.fill("password", PASSWORD);
        browser.follow("Save it and start");
        Some(browser)
    }

    fn try_call(&self, path: &str, body: Value) -> Result<Value, Value> {
        let response = self.client.post(format!("{}{path}", self.session)).json(&body).send().unwrap();
        let (succeeded, value) = (response.status().is_success(), response.json::<Value>().unwrap()["value"].take());
        if succeeded { Ok(value) } else { Err(value["message"].clone()) }
    }

    #[track_caller]
    fn call(&self, path: &str, body: Value) -> Value {
        self.try_call(path, body).unwrap()
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> Value {
        self.call("/execute/sync", json!({"script": script, "args": []}))
    }

    /// Waits until the expression is true of a page that has loaded.
    #[track_caller]
    pub fn until(&self, expression: &str) {
        let script =
            json!({"script": format!("return document.readyState == 'complete' && !!({expression})"), "args": []});
        eventually(expression, || (self.try_call("/execute/sync", script.clone()) == Ok(true.into())).then_some(()));
    }

    #[track_caller]
    pub fn shows(&self, words: &str) {
        self.until(&format!("document.body.innerText.includes({})", json!(words)));
    }

    pub fn open(&self, path: &str) {
        self.call("/url", json!({"url": format!("{}{path}", self.origin)}));
    }

    pub fn path(&self) -> String {
        self.run("return location.pathname").as_str().unwrap().into()
    }

    #[track_caller]
    fn act(&self, xpath: &str, action: &str, body: Value) {
        let element = self.call("/element", json!({"using": "xpath", "value": xpath}));
        self.call(&format!("/element/{}/{action}", element[ELEMENT].as_str().unwrap()), body);
    }

    /// The first link, button or summary whose text starts so.
    #[track_caller]
    pub fn click(&self, text: &str) {
        let xpath = format!("//*[self::a or self::button or self::summary][starts-with(normalize-space(), '{text}')]");
        self.act(&xpath, "click", json!({}));
    }

    /// Clicks, and waits for another page.
    #[track_caller]
    pub fn follow(&self, text: &str) {
        self.run("window.isOld = true");
        self.click(text);
        self.until("!window.isOld");
    }

    #[track_caller]
    pub fn fill(&self, name: &str, text: &str) {
        self.act(&format!("//*[@name='{name}']"), "clear", json!({}));
        self.act(&format!("//*[@name='{name}']"), "value", json!({"text": text}));
    }

    #[track_caller]
    pub fn choose(&self, name: &str, value: &str) {
        self.act(&format!("//select[@name='{name}']/option[@value='{value}']"), "click", json!({}));
    }

    /// As the file dialogue would.
    pub fn pick(&self, files: &[File]) {
        let save = |file: &File| {
            let path = self.folder.path().join(file.name.replace('/', "_"));
            std::fs::write(&path, &file.bytes).unwrap();
            path.display().to_string()
        };
        self.act(
            "//input[@type='file']",
            "value",
            json!({"text": files.iter().map(save).collect::<Vec<_>>().join("\n")}),
        );
    }

    /// Presses the mouse at the first of the canvas's own coordinates, and lets go at the last.
    pub fn drag(&self, places: &[[f64; 2]]) {
        let step = |[x, y]: &[f64; 2]| {
            let at =
                self.run(&format!("return new DOMPoint({x}, {y}).matrixTransform(canvas.getScreenCTM()).toJSON()"));
            let [x, y] = ["x", "y"].map(|axis| at[axis].as_f64().unwrap().round() as i64);
            json!({"type": "pointerMove", "x": x, "y": y, "duration": 0})
        };
        let mut steps: Vec<Value> = places.iter().map(step).collect();
        steps.insert(1, json!({"type": "pointerDown", "button": 0}));
        steps.push(json!({"type": "pointerUp", "button": 0}));
        self.call("/actions", json!({"actions": [{"type": "pointer", "id": "mouse", "actions": steps}]}));
    }

    /// A phone in the dark, or a desktop in the light.
    pub fn as_dark_phone(&self, is_phone: bool) {
        let scheme = json!({"name": "prefers-color-scheme", "value": if is_phone { "dark" } else { "light" }});
        let screen = json!({"width": if is_phone { 360 } else { 1280 }, "height": 1000, "deviceScaleFactor": 1, "mobile": false});
        for (command, params) in
            [("setEmulatedMedia", json!({"features": [scheme]})), ("setDeviceMetricsOverride", screen)]
        {
            self.call("/goog/cdp/execute", json!({"cmd": format!("Emulation.{command}"), "params": params}));
        }
    }

    /// Asserts that the page has no serious fault by axe-core, no broken image, no sideways scroll and no script error.
    #[track_caller]
    pub fn audit(&self) {
        let check = "return axe.run({resultTypes: ['violations']}).then(({violations}) => [
            ...violations.filter((fault) => ['serious', 'critical'].includes(fault.impact))
                .map((fault) => `${fault.id}: ${fault.nodes[0].html}`),
            ...[...document.images].filter((image) => !image.naturalWidth).map((image) => image.src),
            ...(document.documentElement.scrollWidth > innerWidth ? ['it scrolls sideways'] : []),
        ])";
        assert_eq!(self.run(&format!("{};{check}", self.axe)), json!([]), "{}", self.path());
        let mut log = self.call("/se/log", json!({"type": "browser"}));
        log.as_array_mut().unwrap().retain(|entry| entry["source"] != "network");
        assert_eq!(log, json!([]));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.client.request(Method::DELETE, &self.session).send().ok();
    }
}
