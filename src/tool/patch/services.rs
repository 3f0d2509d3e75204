//! The warning for a Service that leads to a port which wiring moves to another address.

use crate::tool::k8s::{Manifest, Object, Pod, Service};
use crate::tool::wiring::{Plan, WiringSpec, listens_on};

pub struct Services<'m>(Vec<(Object<'m>, Service)>);

impl<'m> Services<'m> {
    pub fn new(manifest: &'m Manifest<'m>) -> Self {
        let all = manifest.objects();
        let services = all.filter(|object| object.kind == "Service" && !object.is_workload());
        Self(
            services
                .map(|object| (object, Service(object.value())))
                .collect(),
        )
    }

    /// `pod` is that of `workload`, before it is wired.
    pub fn left_behind(
        &self,
        workload: Object,
        pod: Pod,
        spec: &WiringSpec,
        plan: &Plan,
    ) -> Vec<String> {
        let mut warnings = Vec::new();
        for container in plan
            .targets
            .iter()
            .filter_map(|target| pod.container(&target.name))
        {
            let variables = spec.address_variables();
            let moves = |&port: &u16| {
                variables
                    .iter()
                    .any(|variable| listens_on(container, variable, Some(port)))
            };
            for (object, service) in &self.0 {
                // An object that names no namespace may be put in any.
                let namespaces = [object.namespace(), workload.namespace()];
                if (namespaces[0] == namespaces[1] || namespaces.contains(&""))
                    && let Some(port) = service.ports_of(pod, container).into_iter().find(moves)
                {
                    warnings.push(format!(
                        "{object} leads to port {port} at the pod's IP, but container {} seems to listen on the new address; its clients must connect there",
                        container.name
                    ));
                }
            }
        }
        warnings
    }
}
