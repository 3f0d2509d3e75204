//! `podinit probe`, against servers on loopback and in a network namespace.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use crate::fixtures::Host;
use crate::support::{Ran, Sandbox};

const CHUNKED: &str = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n";

/// Answers each request as its path says, and hands over the request's head.
fn server() -> (u16, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let (sender, requests) = channel();
    std::thread::spawn(move || {
        let mut silent = Vec::new();
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head
                .first()
                .map_or("", |line| line.split(' ').nth(1).unwrap());
            let redirect = |to: &str| format!("HTTP/1.1 302 Found\r\nlocation: {to}\r\n\r\n");
            let answer = match path {
                "/silent" => {
                    silent.push(stream);
                    continue;
                }
                "/closes" => String::new(),
                "/ssh" => "SSH-2.0-OpenSSH\r\n".into(),
                "/hints" => "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\n\r\n".into(),
                "/folded" => "HTTP/1.1 200 OK\r\nA: b\r\n c\r\n\r\n".into(),
                "/many" => format!("HTTP/1.1 200 OK\r\n{}\r\n", "A: b\r\n".repeat(250)),
                "/a/up" => redirect(".."),
                "/a/b/dots" => redirect("c/../../../200?x=../y"),
                "/" => "HTTP/1.1 200 OK\r\n\r\n".into(),
                "/short" | "/short-stalls" => {
                    "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nok".into()
                }
                "/sized-stalls" => "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok".into(),
                "/unsized-stalls" => "HTTP/1.1 200 OK\r\n\r\nok".into(),
                "/long-stalls" => format!("HTTP/1.1 200 OK\r\n\r\n{}", "a".repeat(11_000)),
                "/chunks-stalls" => format!("{CHUNKED}0\r\n\r\n"),
                "/short-chunks" => CHUNKED.into(),
                "/brackets" => redirect("/200?a[]=1|2"),
                "/loop" => redirect("/loop"),
                "/a/relative" => redirect("../503"),
                "/own-host" => redirect(&format!("http://127.0.0.1:{port}/503")),
                "/other-host" => redirect(&format!("http://127.0.0.2:{port}/503")),
                _ => format!("HTTP/1.0 {} X\r\n\r\n", path.get(1..4).unwrap_or_default()),
            };
            let _ = sender.send(head.join("\n"));
            let _ = stream.write_all(answer.as_bytes());
            if path.ends_with("-stalls") {
                silent.push(stream);
            }
        }
    });
    (port, requests)
}

fn probe(port: u16, flags: &str) -> Ran {
    Sandbox::new().run(&format!(
        "podinit probe --nic lo --cidr 127.0.0.1 --port {port} {flags}"
    ))
}

#[test]
fn success_means_what_it_does_to_kubelet() {
    let (port, _requests) = server();
    for path in [
        "/200",
        "204",
        "/304",
        "/399",
        "/hints",
        "/other-host",
        "/folded",
        "/many",
        "/a/up",
        "/a/b/dots",
        "/brackets",
    ] {
        assert_eq!(probe(port, &format!("--timeout 60 --path {path}")).ok(), "");
    }
    let failures = [
        ("/400", "status 400"),
        ("/500", "status 500"),
        ("/a/relative", "status 503"),
        ("/own-host", "status 503"),
        ("/loop", "redirected"),
        ("/closes", "without an answer"),
        ("/ssh", "not plain HTTP"),
    ];
    for (path, reason) in failures {
        probe(port, &format!("--timeout 60 --path {path}"))
            .fails(1, &[&format!("127.0.0.1:{port}"), reason]);
    }
    probe(port, "--timeout 100ms --path /silent").fails(1, &["timed out"]);
}

#[test]
fn the_start_of_the_body_must_arrive() {
    let (port, _requests) = server();
    for path in ["/sized-stalls", "/long-stalls", "/chunks-stalls"] {
        probe(port, &format!("--timeout 60 --path {path}")).ok();
    }
    for path in ["/short", "/short-chunks"] {
        probe(port, &format!("--timeout 60 --path {path}")).fails(1, &["cut short"]);
    }
    for path in ["/short-stalls", "/unsized-stalls"] {
        probe(port, &format!("--timeout 300ms --path {path}")).fails(1, &["timed out"]);
    }
}

#[test]
fn headers_replace_kubelets_and_never_reach_a_message() {
    let (port, requests) = server();
    probe(port, "--timeout 60 --path '/200 é?a=%20#b'").ok();
    let defaults = "User-Agent: kube-probe/podinit\nAccept: */*\nConnection: close";
    assert_eq!(
        requests.recv().unwrap(),
        format!("GET /200%20%C3%A9?a=%20 HTTP/1.1\nHost: 127.0.0.1:{port}\n{defaults}")
    );

    let flags = "--path /500?hunter2 --header 'host: a.example' --header Accept: --header 'X: hunter2' --header X:2";
    assert!(
        !probe(port, &format!("--timeout 60 {flags}"))
            .fails(1, &["500"])
            .contains("hunter2")
    );
    let wanted =
        "User-Agent: kube-probe/podinit\nConnection: close\nhost: a.example\nX: hunter2\nX: 2";
    assert_eq!(
        requests.recv().unwrap(),
        format!("GET /500?hunter2 HTTP/1.1\n{wanted}")
    );
    assert!(
        !probe(port, "--path / --header hunter2")
            .fails(2, &["NAME: VALUE"])
            .contains("hunter2")
    );
}

#[test]
fn it_follows_the_address_through_a_tie_and_a_lost_carrier() {
    let Some(host) = Host::new(&["san0"]) else {
        return;
    };
    host.ip("addr add 198.51.100.7/24 dev san0");
    let probe = "podinit probe --nic san0 --port 9100 --timeout 20";
    host.run(probe).fails(1, &["198.51.100.7:9100", "refused"]);
    host.run(&format!(
        "busybox httpd -f -p 198.51.100.7:9100 & trap 'kill $!' EXIT
         timeout 60 sh -c 'until {probe}; do sleep 0.1; done'
         ip addr add 192.0.2.7/24 dev san0; {probe}
         ip link set vethfar0 down; {probe}"
    ))
    .ok();
}
