//! Network namespaces, saved nodes and tables of cases.

use std::io::{BufRead, BufReader};
use std::ops::Deref;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::Mutex;

use serde_json::Value;

use crate::support::{Ran, Sandbox, prerequisite, repository};

/// A sandbox whose commands run in network and mount namespaces of their own, without root.
pub struct Host {
    sandbox: Sandbox,
    holder: Child,
}

impl Host {
    /// With `lo` and these veth links up.
    pub fn new<T: AsRef<str>>(links: &[T]) -> Option<Self> {
        if !prerequisite::runs(
            "iproute2 and user namespaces",
            &["unshare", "-Urn", "sh", "-c", "PATH=$PATH:/sbin ip link"],
        ) {
            return None;
        }
        let mut sandbox = Sandbox::new();
        let mut holder = sandbox.command("unshare");
        let mut holder = holder
            .args(["-Urnm", "sh", "-c", "echo; exec cat"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        BufReader::new(holder.stdout.take().unwrap())
            .read_line(&mut String::new())
            .unwrap();
        let enter = format!(
            "nsenter --target {} --user --net --mount --preserve-credentials --wd",
            holder.id()
        );
        sandbox.prefix = enter.split(' ').map(String::from).collect();

        let mut setup = String::from("link set lo up\n");
        for (n, link) in links.iter().map(AsRef::as_ref).enumerate() {
            setup += &format!(
                "link add {link} up type veth peer name vethfar{n}\nlink set vethfar{n} up\n"
            );
        }
        let host = Self { sandbox, holder };
        host.ip(&setup);
        Some(host)
    }

    /// Runs `ip` commands, one to a line.
    #[track_caller]
    pub fn ip(&self, commands: &str) {
        self.write(".batch", format!("{commands}\n"))
            .run("ip -batch .batch")
            .ok();
    }
}

/// Changes an address on `link` about 50 times a second, until it is dropped.
pub struct Churn(Child);

impl Churn {
    pub fn on(host: &Host, link: &str) -> Self {
        // `read` sleeps, and ends the loop once the pipe is closed.
        let script = format!(
            "while read -rt 0.02; (($? > 128)); do n=$((n + 1)); \
               echo addr add 10.111.$((n / 250 % 250)).$((n % 250))/32 dev {link}; \
               echo addr del 10.111.$((n / 250 % 250)).$((n % 250))/32 dev {link}; \
             done | ip -force -batch -"
        );
        Self(
            host.command("bash")
                .args(["-c", &script])
                .stdin(Stdio::piped())
                .spawn()
                .unwrap(),
        )
    }
}

impl Drop for Churn {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        self.0.wait().unwrap();
    }
}

impl Deref for Host {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        drop(self.holder.stdin.take());
        self.holder.wait().unwrap();
    }
}

/// A sandbox with `node.json`: eth0 10.90.0.11, and ens33 10.91.0.11 and fd91::11.
pub fn with_node() -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::copy(data("node.json"), sandbox.path("node.json")).unwrap();
    sandbox
}

pub fn data(name: &str) -> PathBuf {
    repository().join("tests/data").join(name)
}

pub fn files_in(folder: &str) -> Vec<PathBuf> {
    let mut files: Vec<_> = std::fs::read_dir(data(folder))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    files.sort();
    assert!(!files.is_empty());
    files
}

/// Runs `test` on each table of a TOML file, and names every case that fails.
pub fn each_case(file: &str, test: impl Fn(&Value) + Sync) {
    let cases: serde_json::Map<String, Value> =
        toml::from_str(&std::fs::read_to_string(data(file)).unwrap()).unwrap();
    let fails =
        |case| std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| test(case))).is_err();
    // A few cases take far longer than the rest, so several threads take the next case in turn.
    let (left, failed) = (Mutex::new(cases.iter()), Mutex::new(Vec::new()));
    let next = || left.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                while let Some((name, case)) = next() {
                    if fails(case) {
                        failed.lock().unwrap().push(name);
                    }
                }
            });
        }
    });
    let failed = failed.into_inner().unwrap();
    assert!(
        !cases.is_empty() && failed.is_empty(),
        "failed in {file}: {failed:?}"
    );
}

pub fn strings(list: &Value) -> Vec<&str> {
    list.as_array()
        .into_iter()
        .flatten()
        .map(|item| item.as_str().unwrap())
        .collect()
}

/// Holds a run against a case's `gives`, or its `fails` and `exit`.
#[track_caller]
pub fn judge(case: &Value, ran: Ran) {
    match case["gives"].as_str() {
        Some(wanted) => assert_eq!(
            ran.ok().trim_end_matches('\n'),
            wanted.trim_end_matches('\n'),
            "{case}"
        ),
        None => {
            assert!(case["fails"].is_array(), "{case}");
            ran.fails(
                case["exit"].as_i64().unwrap_or(1) as i32,
                &strings(&case["fails"]),
            );
        }
    }
}
