//! The API server, through the cluster's `kubectl proxy`.
//!
//! A run of kubectl takes about 80 ms of CPU, and the tests ask thousands of times. So what only sets a test up, or
//! looks on, comes here. What a user would type still goes through kubectl.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

const PROXY: &str = "127.0.0.1:8001";

/// Returns the answer, or the `Status` of a refusal. `body` is JSON or YAML.
pub fn send(method: &str, path: &str, body: &str) -> Result<Value, Value> {
    let format = if body.starts_with('{') {
        "json"
    } else {
        "yaml"
    };
    let headers = format!("Content-Type: application/{format}\r\nAccept: application/json");
    exchange(method, path, &headers, body)
}

pub fn get(path: &str) -> Value {
    send("GET", path, "").unwrap()
}

/// The names in a collection, which is asked for without its content.
pub fn names(path: &str) -> Vec<String> {
    let accept = "Accept: application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
    let list = exchange("GET", path, accept, "").unwrap();
    let items = list["items"].as_array().into_iter().flatten();
    items
        .map(|item| item["metadata"]["name"].as_str().unwrap().into())
        .collect()
}

/// With HTTP/1.0, the answer comes in one piece and ends with the connection.
fn exchange(method: &str, path: &str, headers: &str, body: &str) -> Result<Value, Value> {
    let length = body.len();
    let request = format!(
        "{method} {path} HTTP/1.0\r\nHost: {PROXY}\r\n{headers}\r\nContent-Length: {length}\r\n\r\n{body}"
    );
    let mut stream = TcpStream::connect(PROXY).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    let value = serde_json::from_str(body).unwrap_or_else(|_| body.into());
    if head.starts_with("HTTP/1.0 2") {
        Ok(value)
    } else {
        Err(value)
    }
}
