//! `nic`, and what `find_nic()` gives.

use std::fmt;
use std::sync::{Arc, OnceLock};

use minijinja::Value;
use minijinja::value::{Enumerator, Object};

use super::errors::bad_value;
use super::{Host, json};
use crate::node::net::{Nic, Selector};

pub fn value(host: &Arc<dyn Host>, selector: &Selector, nic: &Nic) -> Value {
    let mut fields = serde_json::to_value(nic.fields()).unwrap_or_default();
    fields["netmask"] = nic.net.netmask().to_string().into();
    fields["broadcast"] = match nic.net {
        ipnet::IpNet::V4(network) => network.broadcast().to_string().into(),
        ipnet::IpNet::V6(_) => serde_json::Value::Null,
    };
    Value::from_object(NicValue {
        fields: json::parse(&fields.to_string()).unwrap_or_default(),
        gateway: OnceLock::new(),
        source: (host.clone(), selector.clone(), nic.clone()),
    })
}

struct NicValue {
    fields: Value,
    /// The gateway takes a reading of the routes, so it is found only when a template names it, and is not among the keys.
    gateway: OnceLock<Value>,
    source: (Arc<dyn Host>, Selector, Nic),
}

impl fmt::Debug for NicValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fields.fmt(f)
    }
}

impl Object for NicValue {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        if key.as_str() != Some("gateway") {
            return self.fields.as_object()?.get_value(key);
        }
        let (host, selector, nic) = &self.source;
        let find = || match host.gateway(selector, nic) {
            Ok(gateway) => gateway.map(|gateway| gateway.to_string()).into(),
            Err(error) => bad_value(error).into(),
        };
        Some(self.gateway.get_or_init(find).clone())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.fields.try_iter().into_iter().flatten().collect())
    }
}
