//! What both test binaries use: a scratch folder in which to run shell commands.
#![allow(dead_code)]

pub mod pods;
#[path = "../../src/base/prerequisite.rs"]
pub mod prerequisite;
pub mod random_pods;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;

pub const IMAGE: &str = "registry.example/podinit:0.5.0";

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The binary under test. `PODINIT_BINARY` names another, such as a static build.
pub fn binary() -> PathBuf {
    std::env::var_os("PODINIT_BINARY").map_or(env!("CARGO_BIN_EXE_podinit").into(), PathBuf::from)
}

thread_local! {
    /// The last script that this test has run. A test that gives up waiting shows it.
    pub static LAST_RUN: RefCell<Option<Ran>> = const { RefCell::new(None) };
}

#[derive(Debug, Clone)]
pub struct Ran {
    pub script: String,
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn new(script: &str, output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
        Self {
            script: script.into(),
            status: output.status.code().unwrap_or(-1),
            stdout,
            stderr,
        }
    }

    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(
            self.status, 0,
            "{}\n{}{}",
            self.script, self.stdout, self.stderr
        );
        self.stdout
    }

    /// What it said, less the lines in which `patch` tells what each container gets.
    pub fn warnings(&self) -> String {
        let lines = self.stderr.split_inclusive('\n');
        lines
            .filter(|line| line.contains("warning: ") || !line.contains(" gets "))
            .collect()
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    /// It exited with `status`, printed no data, and said each of `words` within a pod status's limits.
    #[track_caller]
    pub fn fails<T: AsRef<str>>(self, status: i32, words: &[T]) -> String {
        assert!(
            self.status == status && self.stdout.is_empty(),
            "wanted exit {status}: {self:#?}"
        );
        assert!(
            self.stderr.len() <= 2048 && self.stderr.lines().count() <= 80,
            "{self:#?}"
        );
        for word in words.iter().map(AsRef::as_ref) {
            assert!(
                self.stderr.contains(word),
                "no {word:?} from {}\n{}",
                self.script,
                self.stderr
            );
        }
        self.stderr
    }
}

pub struct Sandbox {
    folder: tempfile::TempDir,
    pub env: BTreeMap<String, String>,
    /// Put before every command, to run it in a namespace.
    pub prefix: Vec<String>,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let bin = folder.path().join(".bin");
        fs::create_dir(&bin).unwrap();
        std::os::unix::fs::symlink(binary(), bin.join("podinit")).unwrap();
        let path = format!(
            "{}:{}:/usr/sbin:/sbin",
            bin.display(),
            std::env::var("PATH").unwrap()
        );
        let env = [
            ("PATH", path),
            // kubectl and Helm end before their garbage matters, and collecting it takes a fifth of their time.
            ("GOGC", "800".into()),
            ("IMAGE", IMAGE.into()),
            ("REPO", repository().display().to_string()),
        ];
        Self {
            folder,
            env: env.map(|(name, value)| (name.into(), value)).into(),
            prefix: Vec::new(),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, program: &str) -> Command {
        let mut words = self.prefix.iter().map(String::as_str).chain([program]);
        let mut command = Command::new(self.locate(words.next().unwrap()));
        command
            .args(words)
            .current_dir(self.path(""))
            .stdin(Stdio::null());
        command
            .env_clear()
            .env("HOME", self.path(".home"))
            .envs(&self.env);
        command
    }

    /// A program's path on the sandbox's `PATH`. To search a changed `PATH` itself, `Command` would fork this
    /// large process for every one of the tests' thousands of runs.
    fn locate(&self, program: &str) -> PathBuf {
        if program.contains('/') {
            return program.into();
        }
        let mut paths = std::env::split_paths(&self.env["PATH"]).map(|folder| folder.join(program));
        paths.find(|path| path.is_file()).unwrap_or(program.into())
    }

    pub fn run(&self, script: &str) -> Ran {
        let mut bash = self.command("bash");
        bash.args(["-e", "-o", "pipefail", "-c", script]);
        let ran = Ran::new(script, bash.output().unwrap());
        LAST_RUN.set(Some(ran.clone()));
        ran
    }

    pub fn with_examples(self) -> Self {
        self.run("cp -r \"$REPO/examples\" .").ok();
        self
    }
}

/// The `sh` blocks of one of the repository's Markdown pages.
pub fn shell_blocks(page: &str) -> Vec<String> {
    let text = fs::read_to_string(repository().join(page)).unwrap();
    text.split("```sh\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap().to_owned())
        .collect()
}

pub fn needs_cluster(block: &str) -> bool {
    ["kubectl ", " --live", "--post-renderer", "ssh "]
        .iter()
        .any(|word| block.contains(word))
}

/// Blocks that build or install. `.ci/run` covers those.
pub fn is_tooling(block: &str) -> bool {
    ["cargo ", "docker ", "tools/", "tests/cluster/", "buildah "]
        .iter()
        .any(|word| block.contains(word))
}
