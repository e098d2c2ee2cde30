//! Someone who uses the pages with no script: cookies are kept, and redirects are not followed.

use std::cell::RefCell;
use std::collections::BTreeMap;

use itertools::Itertools;
use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::json;

use crate::server::harness::{Caller, Reply, Server};

pub const PASSWORD: &str = "four words, none related";

#[derive(Clone)]
pub struct Guest {
    origin: String,
    client: Client,
    cookies: RefCell<BTreeMap<String, String>>,
}

impl Guest {
    pub fn stranger(server: &Caller) -> Self {
        let client = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap();
        Self { origin: server.origin.clone(), client, cookies: RefCell::default() }
    }

    /// By the link that the server printed.
    pub fn admin(server: &Server) -> Self {
        Self::by_link(server, &server.greeting)
    }

    pub fn by_link(server: &Caller, link: &str) -> Self {
        let guest = Self::stranger(server);
        assert_eq!(guest.post("/welcome", &[("key", key_in(link)), ("password", PASSWORD)]).status, 303);
        guest
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let cookies = self.cookies.borrow().iter().map(|(name, value)| format!("{name}={value}")).join("; ");
        self.client.request(method, format!("{}{path}", self.origin)).header("cookie", cookies)
    }

    pub fn send(&self, request: RequestBuilder) -> Reply {
        let reply = Reply::to(request);
        for line in reply.headers.get_all("set-cookie") {
            let cookie = cookie::Cookie::parse(line.to_str().unwrap()).unwrap();
            self.cookies.borrow_mut().insert(cookie.name().into(), cookie.value().into());
        }
        reply
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send(self.request(Method::GET, path))
    }

    pub fn post(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        self.send(self.request(Method::POST, path).form(fields))
    }

    pub fn sign_in(&self, name: &str, password: &str) -> Reply {
        self.post("/sign-in", &[("name", name), ("password", password)])
    }

    pub fn is_signed_in(&self) -> bool {
        self.get("/account").status == 200
    }
}

pub fn key_in(link: &str) -> &str {
    link.split("/welcome?key=").nth(1).unwrap().split_whitespace().next().unwrap()
}

/// An invited user, signed in and with a token.
pub struct Person {
    pub id: String,
    pub pages: Guest,
    pub api: Caller,
}

impl Person {
    pub fn invited(server: &Server, name: &str) -> Self {
        let invited = server.post("users", &json!({"name": name})).expect(201);
        let pages = Guest::by_link(server, invited["link"].as_str().unwrap());
        let page = pages.post("/account/tokens", &[("name", "tests")]).text();
        let api = server.with_token(Some(between(&page, "TOKEN=", "<")));
        Self { id: super::id(&invited["user"]).into(), pages, api }
    }
}

#[track_caller]
pub fn between<'a>(text: &'a str, before: &str, after: &str) -> &'a str {
    let rest = text.split_once(before).unwrap_or_else(|| panic!("{before} is not in {text}")).1;
    rest.split(after).next().unwrap()
}

pub fn unescaped(html: &str) -> String {
    html.replace("&quot;", "\"").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

impl Reply {
    #[track_caller]
    pub fn shows(&self, status: u16, words: &str) {
        let text = unescaped(&self.text());
        assert!(self.status == status && text.contains(words), "{} {text} does not say {words:?}", self.status);
    }

    #[track_caller]
    pub fn sent_to(&self) -> &str {
        assert_eq!(self.status, 303, "{}", self.text());
        self.header("location")
    }
}
