//! The host that templates meet in a trial: a container as the input shows it, on a saved or a made-up node.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::{Arc, Mutex};

use ipnet::IpNet;

use crate::base::diagnostic::{Result, failure};
use crate::node::net::selector::Name;
use crate::node::net::{Answer, Family, Finder, Nic, Selector, Want};
use crate::node::render::{Host, Job, Template, lock};
use crate::tool::k8s::Container;
use crate::tool::k8s::inside::{FileInContainer, Inside, PodContext, unknown};
use crate::tool::text::below;
use crate::tool::wiring::existing::has_own_image;
use crate::tool::wiring::layout::{DIRECTORY, NAME};

pub struct Model {
    pub inside: Inside,
    /// The paths that `--place` covers.
    pub placed: Vec<String>,
    pub node: Option<Arc<Finder>>,
    /// The variables that were taken to be unset, though the container may have them.
    pub assumed_unset: Mutex<BTreeSet<String>>,
    /// The last path that was asked for, and that the container certainly lacks.
    pub missing_file: Mutex<Option<String>>,
}

impl Model {
    pub fn new(
        pod_context: &PodContext,
        container: Container,
        job: &Job,
        node: Option<Arc<Finder>>,
    ) -> Self {
        let mut inside = pod_context.inside(container, |_| None);
        inside.has_empty_image = has_own_image(container);
        let templates = job.values.templates().chain(&job.templates);
        inside.admit_service_ports(
            pod_context.catalog,
            templates
                .filter(|one| one.texts().any(|text| text.contains("_PORT")))
                .flat_map(Template::variables_read),
        );
        // A container that renders its own files has nothing at their places before it has done so.
        let mut placed = Vec::new();
        if !job.templates.is_empty() && !inside.has_empty_image {
            for mount in container
                .mounts()
                .filter(|mount| mount.volume() == NAME && !mount.is_at(DIRECTORY))
            {
                inside.empty_mount(mount.path());
                placed.push(mount.path().to_owned());
            }
        }
        Self {
            inside,
            placed,
            node,
            assumed_unset: Mutex::default(),
            missing_file: Mutex::default(),
        }
    }
}

impl Host for Model {
    fn find(&self, selector: &Selector, want: Want) -> Result<Answer> {
        // A saved node has no routes, so a tag that asks for one is marked.
        match &self.node {
            Some(node) if selector.route.is_none() => node.find(selector, want),
            _ => Ok(Answer {
                nics: Ok(vec![made_up(selector)?]),
                explanation: Vec::new(),
                nothing_fits: false,
            }),
        }
    }

    /// A saved node has no routes either.
    fn gateway(&self, _: &Selector, nic: &Nic) -> Result<Option<IpAddr>> {
        Ok(nic.net.hosts().next())
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        let value = self.inside.variables.get(name);
        if value.is_none() && !name.starts_with("PODINIT_") && self.inside.may_have(name) {
            lock(&self.assumed_unset).insert(name.into());
        }
        value.map(OsString::from)
    }

    fn variable_names(&self) -> Vec<String> {
        self.inside.variables.keys().cloned().collect()
    }

    fn has_file(&self, path: &str) -> bool {
        !matches!(self.inside.file(path), FileInContainer::Absent)
    }

    fn file(&self, path: &str) -> Result<Vec<u8>> {
        match self.inside.file(path) {
            FileInContainer::Is(bytes) => return Ok(bytes.into()),
            FileInContainer::Unknown => return Ok(unknown(path).into()),
            FileInContainer::Absent => *lock(&self.missing_file) = Some(path.into()),
        }
        Err(
            if self.placed.iter().any(|place| below(path, place).is_some()) {
                failure!("--place covers that path with what the templates give")
                    .advise("copy the original into the template, or place the result elsewhere")
            } else {
                failure!("the container that renders it has no such file").advise(
                    "check the key's spelling; --mount secret/NAME=DIR or configmap/NAME=DIR",
                )
            },
        )
    }

    fn hostname(&self) -> Option<String> {
        Some(unknown("hostname"))
    }
}

/// An address that fits the selector. Other selectors mostly get other addresses.
fn made_up(selector: &Selector) -> Result<Nic> {
    let spec = &selector.spec;
    let of_family = |network: &&IpNet| Family::from_ip(network.addr()) == selector.family;
    // These two networks are set aside for documentation.
    let for_examples = if selector.family == Family::V4 {
        "192.0.2.0/24"
    } else {
        "2001:db8::/64"
    };
    let network = spec
        .cidr
        .iter()
        .find(of_family)
        .copied()
        .unwrap_or(for_examples.parse()?);
    let number = selector
        .written
        .to_words()
        .concat()
        .bytes()
        .fold(0, u8::wrapping_add)
        % 200
        + 10;
    let ip = match network {
        IpNet::V4(net) => {
            IpAddr::from(net.network() | (net.hostmask() & Ipv4Addr::from(u32::from(number))))
        }
        IpNet::V6(net) => {
            IpAddr::from(net.network() | (net.hostmask() & Ipv6Addr::from(u128::from(number))))
        }
    };
    let name = match spec.nic.first() {
        Some(Name::Exact(name)) => name.clone(),
        Some(Name::Glob(pattern)) => pattern.as_str().replace(['*', '?'], "0"),
        None => "eth0".into(),
    };
    Ok(Nic {
        name,
        net: IpNet::new(ip, network.prefix_len())?,
        mac: spec
            .mac
            .first()
            .cloned()
            .or("02:00:00:00:00:01".parse().ok()),
        mtu: Some(1500),
        vrf: None,
    })
}
