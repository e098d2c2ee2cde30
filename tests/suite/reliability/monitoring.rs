//! What an administrator, Prometheus and the log can see.

use reqwest::Method;
use serde_json::{Value, json};

use crate::server::harness::{ADMIN_TOKEN, Database, Reply, Server, eventually};
use crate::server::{ended, endless, is_running, job_when, quick, study, submit};

crate::on_both_databases!(the_queue_and_the_metrics_show_workers_and_jobs);

fn the_queue_and_the_metrics_show_workers_and_jobs(database: Database) {
    let mut serve = database.command(&["serve", "--workers", "0"]);
    let serve = serve.env("SCANLAB_ADMIN_TOKEN", ADMIN_TOKEN).env("SCANLAB_METRICS_TOKEN", "for-prometheus");
    let server = Server::spawn(&database, serve);
    let member = server.add_user("member");
    let dataset = member.upload(&study(), &json!({}));
    let [first, ..] = [(); 3].map(|()| submit(&member, &dataset, endless()));
    let mut worker = database.worker(&["--workers", "1", "--threads", "1", "--memory", "2GiB"]);
    job_when(&member, &first, is_running);

    let queue = eventually("the worker reports", || {
        Some(server.get("queue").expect(200)).filter(|queue| queue["workers"] != json!([]))
    });
    let (listed, running, waiting) = (&queue["workers"][0], &queue["running"][0], &queue["waiting"][0]);
    assert_eq!(
        json!([listed["slots"], listed["job_memory_bytes"], listed["is_silent"]]),
        json!([1, 2_u64 << 30, false])
    );
    assert_eq!((&running["worker"], format!("jobs/{}", running["id"].as_str().unwrap())), (&listed["name"], first));
    assert_eq!(json!([waiting["user"], waiting["jobs"]]), json!(["member", 2]));

    let prometheus = server.with_token(Some("for-prometheus"));
    let metrics = prometheus.get("/metrics").text();
    for line in [
        "scanlab_queued_jobs 2.0",
        "scanlab_workers 1.0",
        r#"scanlab_jobs{analysis="sequence_svm",state="running"} 1"#,
        r#"scanlab_http_request_duration_seconds_count{method="POST",route="/api/v1/jobs",status="202"} 3"#,
    ] {
        assert!(metrics.lines().any(|own| own == line), "{line} is not in\n{metrics}");
    }
    assert_eq!([&prometheus, &member, &server].map(|caller| caller.get("metrics").status), [200, 403, 200]);
    assert_eq!([&prometheus, &member].map(|caller| caller.get("queue").status), [401, 403]);
    assert_eq!(server.with_token(None).get("/metrics").status, 401);

    worker.signal("TERM");
    worker.wait();
    assert_eq!(server.get("queue").expect(200)["workers"], json!([]));
}

#[test]
fn the_log_leads_from_a_request_to_its_job_and_holds_no_secret() {
    let database = Database::sqlite();
    let log = database.folder().join("log");
    let mut serve = database.command(&["serve", "--log-format", "json"]);
    serve.env("RUST_LOG", "scanlab=debug").env("SCANLAB_ADMIN_TOKEN", ADMIN_TOKEN);
    let mut server = Server::spawn(&database, serve.stderr(std::fs::File::create(&log).unwrap()));
    let request =
        json!({"analysis": "sequence_svm", "dataset": server.upload(&study(), &json!({}))["id"], "params": quick()});
    let reply = Reply::to(server.request(Method::POST, "jobs").header("x-request-id", "from-the-proxy").json(&request));
    assert_eq!(reply.header("x-request-id"), "from-the-proxy");
    let job = ended(&server, reply.header("location"))["id"].clone();
    let odd = Reply::to(server.request(Method::GET, "/welcome?key=a-secret").header("x-request-id", "two words"));
    assert_eq!(odd.header("x-request-id").len(), 16);
    server.process.signal("TERM");
    server.process.wait();

    let text = std::fs::read_to_string(log).unwrap();
    assert!(!text.contains("a-secret") && !text.contains(ADMIN_TOKEN), "{text}");
    let lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let line = |message: &str| lines.iter().find(|line| line["message"] == message).expect(message);
    let queued = line("The job is queued");
    assert_eq!((&queued["job"], &queued["span"]["request"]), (&job, &json!("from-the-proxy")));
    assert!(queued["span"]["user"].is_string(), "{queued}");
    assert_eq!(line("The job succeeded")["span"]["job"], job);
    assert!(
        lines.iter().any(|line| line["route"] == "/welcome" && line["span"]["request"] == odd.header("x-request-id"))
    );
}
