//! An image for one CPU on a node with another.

use serde_json::Value;

use super::{Fault, Rule, Subject, Symptom};
use crate::k8s::Container;
use crate::k8s::image::Image;
use crate::k8s::value::{items, text};

pub const RULE: Rule = Rule {
    name: "wrong-architecture",
    summary: "An image is built for one architecture, and its pod may land on another",
    check,
    diagnose,
};

/// Each value of `kubernetes.io/arch`, with the words that image names use for it.
const ARCHITECTURES: [(&str, &str); 7] = [
    ("amd64", "amd64 x86_64"),
    ("arm64", "arm64 aarch64 arm64v8"),
    ("arm", "armv7 armv7l armv6 armhf arm32v7 arm32v6"),
    ("386", "i386"),
    ("ppc64le", "ppc64le"),
    ("s390x", "s390x"),
    ("riscv64", "riscv64"),
];

fn named_architecture(image: &Image) -> Option<&'static str> {
    let words = || image.path.split(['/', '-']).chain(image.tag.split(['-', '.']));
    // A bare `arm` counts only as a suffix: elsewhere it is as likely Azure Resource Manager.
    let ends_in_arm = image.tag.ends_with("-arm") || image.tag == "arm";
    let is_named = |&&(name, spellings): &&(&str, &str)| {
        words().any(|word| spellings.split(' ').any(|s| s == word)) || name == "arm" && ends_in_arm
    };
    let mut named = ARCHITECTURES.iter().filter(is_named);
    named.next().filter(|_| named.next().is_none()).map(|(name, _)| *name)
}

/// Any constraint but the operating system might be someone's way of picking one kind of node.
fn may_land_anywhere(spec: &Value) -> bool {
    let is_os = |key: &str| key.ends_with("kubernetes.io/os");
    let terms =
        items(&spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]);
    let is_open = |term: &Value| {
        term.get("matchFields").is_none() && items(&term["matchExpressions"]).iter().all(|e| is_os(text(&e["key"])))
    };
    spec["nodeName"].is_null()
        && spec["nodeSelector"].as_object().is_none_or(|selector| selector.keys().all(|key| is_os(key)))
        && (terms.is_empty() || terms.iter().any(is_open))
}

fn check(subject: &Subject) -> Vec<Fault> {
    if subject.object.kind != "DaemonSet" || !may_land_anywhere(subject.spec()) {
        return Vec::new();
    }
    let fault = |container: Container| {
        let image = container.image();
        let architecture = named_architecture(&Image::parse(image))?;
        Some(Fault::in_container(
            &container,
            "/image",
            format!(
                "runs {image}, which is named for {architecture}, on every node: on any other it fails with `exec format error`"
            ),
            format!("use a multi-architecture tag, or add the nodeSelector kubernetes.io/arch: {architecture}"),
        ))
    };
    subject.containers().filter_map(fault).collect()
}

fn diagnose(symptom: &Symptom) -> Option<Fault> {
    let signs = ["exec format error", "no match for platform", "no matching manifest for"];
    let sign = signs.into_iter().find(|sign| symptom.message.contains(sign))?;
    Some(symptom.fault(
        format!("fails with `{sign}`: the image is most likely built for another CPU than its node's"),
        "use a multi-architecture image, or a nodeSelector on kubernetes.io/arch; if the command is a script, check its shebang",
    ))
}
