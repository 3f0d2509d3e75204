//! What to do about a cluster's message. In each table, the first row whose words are in the message counts.

use super::Symptom;

/// Words of a message, a remedy, and the kinds to list with `kubectl get`, if that helps.
type Table = [(&'static str, &'static str, &'static str)];

pub const CREATION: &Table = &[
    (
        "violates PodSecurity",
        "take out what the message names, or use a namespace labelled pod-security.kubernetes.io/enforce=privileged, which hostNetwork needs",
        "",
    ),
    (
        "security context constraint",
        "let its service account use a SecurityContextConstraints that allows what the message names",
        "",
    ),
    (
        "exceeded quota",
        "raise the quota, or lower the pod's requests or number",
        "resourcequotas",
    ),
    (
        "failed quota",
        "give every container, init containers too, the requests and limits that the quota counts",
        "resourcequotas",
    ),
    (
        "service account",
        "create the service account, or correct serviceAccountName",
        "serviceaccounts",
    ),
    (
        " usage per ",
        "bring its requests and limits within the LimitRange",
        "limitranges",
    ),
    (
        "ratio per ",
        "bring its requests and limits within the LimitRange",
        "limitranges",
    ),
    (
        "PriorityClass",
        "create the PriorityClass, or correct priorityClassName",
        "priorityclasses",
    ),
    (
        "RuntimeClass",
        "create the RuntimeClass, or correct runtimeClassName",
        "runtimeclasses",
    ),
    (
        "failed calling webhook",
        "the webhook that the message names does not answer, so mend its pods or Service",
        "",
    ),
    (
        "denied the request",
        "change what the message names, or have that webhook's policy exempt the workload",
        "",
    ),
    (
        "denied request",
        "change what the message names, or have that admission policy exempt the workload",
        "",
    ),
    (
        "is invalid",
        "correct the field that the message names, in the pod template",
        "",
    ),
];

pub const VOLUME: &Table = &[
    (
        "hostPath type check",
        "make that path on the pod's node, or correct the hostPath's path or type",
        "",
    ),
    (
        "registered CSI drivers",
        "start that CSI driver's node plugin on the pod's node",
        "csinodes",
    ),
    (
        "Multi-Attach",
        "the volume is attached to another node, so end the pod that uses it there",
        "volumeattachments",
    ),
    (
        "non-existent",
        "add that key, or correct the volume's items",
        "secrets,configmaps",
    ),
    (
        "secret \"",
        "create the Secret, or correct its name",
        "secrets",
    ),
    (
        "configmap \"",
        "create the ConfigMap, or correct its name",
        "configmaps",
    ),
    (
        "mount failed",
        "check that the node reaches the storage, and that the storage admits the node's address",
        "",
    ),
    (
        "",
        "check its claims, and the log of their storage driver",
        "pvc",
    ),
];

pub const SETUP: &Table = &[
    (
        "runAsNonRoot",
        "give it a runAsUser that is a number and not 0, or take runAsNonRoot out",
        "",
    ),
    ("subPath", "correct the mount's subPath", ""),
    (
        "couldn't find key",
        "add that key, or correct its name",
        "secrets,configmaps",
    ),
    (
        "secret \"",
        "create what is missing, or correct its name",
        "secrets",
    ),
    (
        "configmap \"",
        "create what is missing, or correct its name",
        "configmaps",
    ),
    (
        "no users found",
        "the image names a user that it does not have, so set runAsUser",
        "",
    ),
    (
        "mkdir \"\"",
        "the node's runtime has no image volumes, which need containerd 2.1 or CRI-O",
        "nodes -o wide",
    ),
    (
        "mkdir",
        "a hostPath cannot be made on the node, so correct its path",
        "",
    ),
];

pub const START: &Table = &[
    (
        "chdir",
        "correct the container's workingDir, or let its user enter that folder",
        "",
    ),
    (
        "$PATH",
        "give the program's full path in the image, and make each word of the command a list item of its own",
        "",
    ),
    (
        "mount",
        "check that each mount's source exists and is of the same type, file or directory, as its target; nothing can be mounted inside a ConfigMap or Secret",
        "",
    ),
    (
        "no command specified",
        "the image has no entrypoint, so give the container a command",
        "",
    ),
    (
        "unable to find user",
        "the image names a user that it does not have, so set runAsUser",
        "",
    ),
    (
        "sysctl",
        "take that sysctl out; a pod with hostNetwork can set none for the network",
        "",
    ),
    (
        "seccomp",
        "correct its seccomp profile, or install that on the node",
        "",
    ),
    (
        "apparmor",
        "correct its AppArmor profile, or load that on the node",
        "",
    ),
    (
        "memory limit too low",
        "raise its memory limit, and check the unit: Mi, not m",
        "",
    ),
    (
        "permission denied",
        "give the file its execute bit, or run it through its interpreter",
        "",
    ),
    (
        "no such file",
        "correct the command's path, or use an image that has the program",
        "",
    ),
];

/// The table's remedy for the symptom, which ends in the command that shows more.
pub fn remedy(table: &Table, symptom: &Symptom) -> String {
    let describe = symptom.details_hint();
    match table
        .iter()
        .find(|(words, ..)| symptom.message.contains(words))
    {
        None => describe,
        Some((_, remedy, "")) => format!("{remedy}; {describe}"),
        Some((_, remedy, kinds)) => format!(
            "{remedy}; `{}` lists what exists",
            symptom.kubectl(&format!("get {kinds}"))
        ),
    }
}
