//! Sign-in through an OpenID Connect provider, which the tests start on loopback.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::extract::{Form, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Redirect;
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use reqwest::Method;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::browser::Browser;
use super::guest::{Guest, PASSWORD, Person, key_in};
use crate::server::harness::{Database, Reply, Server, block_on};

type Pairs = HashMap<String, String>;

/// It signs everyone in at once, with `claims` over the right ones.
#[derive(Clone, Default)]
struct Provider {
    issuer: String,
    claims: Arc<Mutex<Value>>,
    /// Each code's request.
    granted: Arc<Mutex<HashMap<String, Pairs>>>,
}

async fn discovery(State(Provider { issuer, .. }): State<Provider>) -> Json<Value> {
    let (authorize, token) = (format!("{issuer}/authorize"), format!("{issuer}/token"));
    Json(json!({"issuer": issuer, "authorization_endpoint": authorize, "token_endpoint": token}))
}

async fn authorize(State(provider): State<Provider>, Query(request): Query<Pairs>) -> Redirect {
    assert_eq!(
        [&request["response_type"], &request["scope"], &request["code_challenge_method"]],
        ["code", "openid", "S256"]
    );
    let code = uuid::Uuid::new_v4().to_string();
    let back = Redirect::to(&format!("{}?code={code}&state={}", request["redirect_uri"], request["state"]));
    provider.granted.lock().unwrap().insert(code, request);
    back
}

async fn token(
    State(provider): State<Provider>,
    headers: HeaderMap,
    Form(sent): Form<Pairs>,
) -> Result<Json<Value>, StatusCode> {
    let request = provider.granted.lock().unwrap().remove(&sent["code"]).ok_or(StatusCode::BAD_REQUEST)?;
    assert_eq!(headers["authorization"], format!("Basic {}", BASE64_STANDARD.encode("scanlab:a+secret%3A")));
    assert_eq!(BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&sent["code_verifier"])), request["code_challenge"]);
    assert_eq!(sent["redirect_uri"], request["redirect_uri"]);
    let expiry = chrono::Utc::now().timestamp() + 300;
    let mut claims =
        json!({"iss": provider.issuer, "sub": "17", "aud": "scanlab", "exp": expiry, "nonce": request["nonce"]});
    claims.as_object_mut().unwrap().extend(provider.claims.lock().unwrap().as_object().cloned().unwrap_or_default());
    Ok(Json(json!({"id_token": format!("e30.{}.", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()))})))
}

fn lab() -> (Provider, Server) {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    // By another name than the server's, so that the browser comes back from another site.
    let issuer = format!("http://localhost:{}", listener.local_addr().unwrap().port());
    let provider = Provider { issuer, ..Provider::default() };
    let routes = Router::new()
        .route("/.well-known/openid-configuration", get(discovery))
        .route("/authorize", get(authorize))
        .route("/token", post(token))
        .with_state(provider.clone());
    std::thread::spawn(|| block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await }));
    let flags = ["--oidc-issuer", &provider.issuer, "--oidc-client-id", "scanlab", "--oidc-client-secret", "a secret:"];
    let server = Server::start(&Database::sqlite(), &flags);
    (provider, server)
}

/// Goes to the provider, and returns the path that it sends the browser back to.
fn visit(server: &Server, guest: &Guest, fields: &[(&str, &str)]) -> String {
    let url = guest.post("/sign-in/institution", fields).header("refresh").replace("0; url=", "");
    let (client, _) = guest.request(Method::GET, "/").build_split();
    Reply::to(client.get(url)).sent_to().strip_prefix(&server.origin).unwrap().into()
}

#[test]
fn an_invited_person_signs_in_through_the_provider_or_with_a_password() {
    let (_provider, server) = lab();
    let Some(browser) = Browser::admin(&server) else { return };
    browser.open("/people");
    browser.fill("name", "student@lab.invalid");
    browser.follow("Make an invitation link");
    let link = browser.run("return document.querySelector('pre').textContent");
    let sign_out = || {
        browser.click("Signed in as");
        browser.follow("Sign out");
    };
    sign_out();
    browser.open(&format!("/welcome?key={}", key_in(link.as_str().unwrap())));
    browser.audit();
    browser.click("Continue with your institution");
    browser.shows("Start with a file");
    assert_eq!(browser.run("return document.cookie"), "");
    sign_out();
    browser.open("/account");
    browser.click("Continue with your institution");
    browser.shows("You sign in as student@lab.invalid");
    sign_out();
    browser.fill("name", "admin");
    browser.fill("password", &format!("{PASSWORD}\n"));
    browser.shows("Start with a file");
}

#[test]
fn only_a_fresh_answer_for_this_server_about_a_known_person_signs_anyone_in() {
    let (provider, server) = lab();
    let (guest, [first, second]) =
        (Guest::stranger(&server), ["first", "second"].map(|name| Person::invited(&server, name)));
    let there_and_back = |guest: &Guest, fields: &[(&str, &str)]| guest.get(&visit(&server, guest, fields));
    there_and_back(&guest, &[]).shows(403, "this lab does not yet");
    there_and_back(&first.pages, &[("connect", "yes")]).sent_to();
    there_and_back(&second.pages, &[("connect", "yes")]).shows(409, "someone else");

    for claims in [
        json!({"iss": "https://other.invalid"}),
        json!({"aud": "another client"}),
        json!({"aud": ["scanlab", "another client"], "azp": "another client"}),
        json!({"exp": 1_000_000_000}),
        json!({"nonce": "another"}),
    ] {
        *provider.claims.lock().unwrap() = claims;
        there_and_back(&guest, &[]).shows(403, "could not be used");
    }
    *provider.claims.lock().unwrap() = json!({"aud": ["scanlab"]});
    let back = visit(&server, &guest, &[("next", "jobs")]);
    let (other, replayer) = (Guest::stranger(&server), guest.clone());
    visit(&server, &other, &[]);
    other.get(&back).shows(403, "another browser");
    assert!(!guest.is_signed_in());
    assert_eq!(guest.get(&back).sent_to(), "/jobs");
    guest.get("/account").shows(200, "You sign in as first");
    replayer.get(&back).shows(403, "could not be used");

    let mut plain_http = server.database.command(&["serve", "--listen", "127.0.0.1:0", "--oidc-client-id", "scanlab"]);
    let refusal = plain_http.args(["--oidc-issuer", "http://other.invalid"]).output().unwrap();
    assert!(String::from_utf8_lossy(&refusal.stderr).contains("starts with https://"));
}
