//! CEL expressions for lists of JSON patch operations.
//!
//! A policy's variable cannot hold a `JSONPatch`, so an operation is a plain map until [`as_json_patch`] converts it.

use serde_json::Value;

use super::cel;
use crate::tool::k8s::name_of;

pub fn as_json_patch(operations: &str) -> String {
    let with_value = "JSONPatch{op: string(o.op), path: string(o.path), value: o.value}";
    let without = "JSONPatch{op: string(o.op), path: string(o.path)}";
    format!("({operations})\n.map(o, has(o.value) ? {with_value} : {without})\n")
}

pub fn operation(op: &str, path: &str, value: &str) -> String {
    format!("{{'op': dyn('{op}'), 'path': dyn({path}), 'value': dyn({value})}}")
}

pub fn add(path: &str, value: &str) -> String {
    format!("[{}]", operation("add", path, value))
}

pub fn when(condition: &str, operations: &str) -> String {
    format!("({condition} ? {operations} : [])")
}

/// A map in the pod.
pub struct CelMap<'a> {
    /// The CEL expression for it.
    pub value: &'a str,
    /// The CEL expression for its JSON pointer.
    pub path: &'a str,
}

impl CelMap<'_> {
    pub fn field(&self, field: &str) -> String {
        format!("{} + '/{field}'", self.path)
    }

    pub fn item(&self, field: &str, index: &str) -> String {
        format!("{} + '/{field}/' + string({index})", self.path)
    }

    pub fn items(&self, field: &str) -> String {
        cel::items(self.value, field)
    }

    pub fn set_if_absent(&self, field: &str, value: &str) -> String {
        let is_absent = format!("!has({}.{field})", self.value);
        when(&is_absent, &add(&self.field(field), value))
    }

    pub fn append_if_missing(&self, field: &str, item: &Value) -> String {
        self.append_unless_named(field, name_of(item), &cel::literal(item))
    }

    pub fn append_unless_named(&self, field: &str, name: &str, item: &str) -> String {
        let (list, name) = (self.items(field), cel::string(name));
        let is_missing = format!("!{list}.exists(e, e.?name.orValue('') == {name})");
        when(&is_missing, &add(&self.field(&format!("{field}/-")), item))
    }

    /// Puts `new` in place of each item of the list that passes a test. `name` is what the test calls the item.
    pub fn replace(&self, field: &str, name: &str, test: &str, new: &Value) -> String {
        let replace = operation("replace", &self.item(field, "i"), &cel::literal(new));
        let list = self.items(field);
        format!("{list}.transformList(i, {name}, {test}, {replace})")
    }

    /// The end of a list as the workload wrote it. The service account's token has been added by now.
    pub fn own_end(&self, field: &str) -> String {
        let list = self.items(field);
        format!("size({list}.filter(e, !e.name.startsWith('kube-api-access-')))")
    }
}
