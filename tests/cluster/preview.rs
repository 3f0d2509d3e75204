//! Holding `--emit preview` against the pods that the same command has made.

use std::fs;

use serde_json::Value;

use crate::api;
use crate::harness::{Process, Space, eventually};

/// Whether `real` is `shown`, with any text in place of each mark.
fn fits(shown: &str, real: &str) -> bool {
    match shown.split_once("«unknown:") {
        None => shown == real,
        Some((before, rest)) => real.strip_prefix(before).is_some_and(|real| {
            let rest = rest.split_once('»').unwrap().1;
            (1..=real.len()).any(|at| real.get(at..).is_some_and(|real| fits(rest, real)))
        }),
    }
}

/// Words as the preview prints them: bare, or as JSON strings.
fn words(mut line: &str) -> Vec<String> {
    let mut words = Vec::new();
    while !line.is_empty() {
        let mut quoted = serde_json::Deserializer::from_str(line).into_iter::<String>();
        let (word, length) = match quoted.next() {
            Some(Ok(word)) => (word, quoted.byte_offset()),
            _ => line
                .split(' ')
                .next()
                .map(|word| (word.into(), word.len()))
                .unwrap(),
        };
        words.push(word);
        line = line[length..].trim_start();
    }
    words
}

impl Space {
    pub fn assert_example_is_as_previewed(&self, name: &str) {
        self.assert_as_previewed(&format!("cd examples/{name}\n{}", Self::block(name, 0)));
    }

    /// `script` has `podinit patch … --emit manifest` in it, and has been run.
    pub fn assert_as_previewed(&self, script: &str) {
        let preview = |flags: &str| {
            let stand_ins = format!(
                "podinit() {{ [[ $1 != patch ]] || command podinit \"${{@/#manifest/preview}}\" --show-secrets {flags} >&3; }}; kubectl() {{ :; }}"
            );
            self.run(&format!("exec 3>&1; {stand_ins}\n{script}")).ok()
        };
        let heading = |line: &str| {
            Some(line.split_once(", with ")?.0.split_once('/')?.1.to_owned())
                .filter(|_| !line.starts_with(' '))
        };
        let workloads = Vec::from_iter(preview("").lines().filter_map(heading));
        assert!(!workloads.is_empty());
        for workload in workloads {
            let (pod, process) = eventually(&format!("a pod of {workload}"), || {
                let pods = api::get(&self.api_path("/pods"));
                let own = pods["items"].as_array()?.iter().filter(|pod| {
                    pod["metadata"]["name"]
                        .as_str()
                        .unwrap()
                        .starts_with(&workload)
                });
                own.filter_map(|pod| Some((pod.clone(), Process::of(pod)?)))
                    .next()
            });
            let node = self.path("saved-node.json");
            self.run(&format!(
                "nsenter --target {} --net ip -d -j addr >{}",
                process.pid,
                node.display()
            ))
            .ok();
            let shown = preview(&format!("--from {}", node.display()));
            let lines = shown
                .split_inclusive('\n')
                .skip_while(|line| heading(line).as_ref() != Some(&workload));
            let page: String = lines
                .skip(1)
                .take_while(|line| heading(line).is_none())
                .collect();
            // An empty line parts one workload from the next.
            self.assert_page(
                if shown.ends_with(&page) {
                    &page
                } else {
                    &page[..page.len() - 1]
                },
                &pod,
            );
        }
    }

    fn assert_page(&self, page: &str, pod: &Value) {
        let process = |container: &str| {
            let get = format!("kubectl get pod {} -o json", pod["metadata"]["name"]);
            eventually(container, || {
                Process::of_container(&self.run(&get).json(), container)
            })
        };
        let mut parts = page.split("\n--- ");
        let (mut current, mut compared) = (None, 0);
        for line in parts.next().unwrap().lines() {
            if let Some(name) = line.strip_prefix("container ") {
                // An init container has ended, and its process with it.
                let is_app = pod["spec"]["containers"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .any(|one| one["name"] == name);
                current = is_app.then(|| process(name));
            }
            let (Some(process), Some((part, rest))) = (&current, line.trim().split_once(' '))
            else {
                continue;
            };
            if part == "env" {
                let (name, value) = rest.trim().split_once('=').unwrap();
                assert!(
                    fits(&words(value)[0], &process.env[name]),
                    "{line}: {process:?}"
                );
                compared += 1;
            } else if part == "command" && !rest.trim().starts_with("sh ") {
                assert!(
                    process.args.ends_with(&words(rest.trim())[1..]),
                    "{line}: {process:?}"
                );
            }
        }
        for file in parts {
            let (places, shown) = file.split_once('\n').unwrap();
            for (path, container) in places
                .split(", ")
                .map(|place| place.split_once(" in ").unwrap())
            {
                let real = fs::read_to_string(process(container).path(path)).unwrap();
                assert!(fits(shown, &real), "{path}: {shown:?} and {real:?}");
                compared += 1;
            }
        }
        assert!(compared > 0, "{page}");
    }
}
