//! An image for one CPU on a node with another.

use super::{Fault, Rule, Subject, Symptom};
use crate::tool::k8s::Container;
use crate::tool::k8s::image::Image;
use crate::tool::k8s::scheduling::may_land_anywhere;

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

/// The one architecture that an image's name or tag mentions.
fn named_architecture(image: &Image) -> Option<&'static str> {
    let words: Vec<&str> = image
        .path
        .split(['/', '-'])
        .chain(image.tag.split(['-', '.']))
        .collect();
    // A bare `arm` counts only at the end of the tag: elsewhere it is as likely Azure Resource Manager.
    let ends_in_arm = image.tag.ends_with("-arm") || image.tag == "arm";
    let mut named = Vec::new();
    for (architecture, spellings) in ARCHITECTURES {
        let is_spelt_out = spellings.split(' ').any(|one| words.contains(&one));
        if is_spelt_out || architecture == "arm" && ends_in_arm {
            named.push(architecture);
        }
    }
    match named.as_slice() {
        [only] => Some(only),
        _ => None,
    }
}

fn check(subject: &Subject) -> Vec<Fault> {
    if subject.object.kind != "DaemonSet" || !may_land_anywhere(subject.pod) {
        return Vec::new();
    }
    subject
        .pod
        .containers()
        .filter_map(single_architecture_image)
        .collect()
}

fn single_architecture_image(container: Container) -> Option<Fault> {
    let image = container.image();
    let architecture = named_architecture(&Image::parse(image))?;
    Some(Fault::in_container(
        container,
        "/image",
        format!(
            "runs {image}, which is named for {architecture}, on every node: on any other it fails with \
             `exec format error`"
        ),
        format!(
            "use a multi-architecture tag, or add the nodeSelector kubernetes.io/arch: {architecture}"
        ),
    ))
}

fn diagnose(symptom: &Symptom) -> Option<Fault> {
    let signs = [
        "exec format error",
        "no match for platform",
        "no matching manifest for",
    ];
    let sign = signs
        .into_iter()
        .find(|sign| symptom.message.contains(sign))?;
    Some(symptom.fault(
        format!("fails with `{sign}`: the image is most likely built for another CPU than its node's"),
        "use a multi-architecture image, or a nodeSelector on kubernetes.io/arch; if the command is a script, check its \
         shebang; `kubectl get nodes -L kubernetes.io/arch` shows each node's CPU",
    ))
}
