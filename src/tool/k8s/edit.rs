//! Changing a pod. What is not named stays as it is, and in its order.

use serde_json::{Value, json};

use super::value::{field_mut, name_of, remove, replace, set};
use super::{Container, Handler, Part, Pod};

pub struct PodMut<'v>(pub(super) &'v mut Value);

impl PodMut<'_> {
    pub fn view(&self) -> Pod<'_> {
        Pod(self.0)
    }

    /// Changes a list, and makes it if it is missing.
    pub fn edit(&mut self, list: Part, change: impl FnOnce(&mut Vec<Value>)) {
        list.add_to(self.0, change);
    }

    /// Changes a list that has items. If none is left, it becomes `blank`, or goes.
    pub fn shrink(
        &mut self,
        list: Part,
        blank: Option<&Value>,
        change: impl FnOnce(&mut Vec<Value>),
    ) {
        list.take_from(self.0, blank, change);
    }

    pub fn annotate(&mut self, key: &str, value: &str) {
        set(
            field_mut(field_mut(self.0, "metadata"), "annotations"),
            key,
            value,
        );
    }

    /// `blank` gives what to write for the annotations and the metadata, if that empties them.
    pub fn remove_annotation<'b>(&mut self, key: &str, blank: impl Fn(Part) -> Option<&'b Value>) {
        remove(field_mut(field_mut(self.0, "metadata"), "annotations"), key);
        for part in [Part::Annotations, Part::Metadata] {
            part.if_empty(self.0, blank(part));
        }
    }

    /// Sets the field at a JSON pointer, if the map that holds it is there.
    pub fn set_at(&mut self, pointer: &str, value: impl Into<Value>) {
        let (owner, field) = pointer.rsplit_once('/').unwrap_or_default();
        if let Some(owner) = self.0.pointer_mut(owner) {
            set(owner, field, value);
        }
    }

    pub fn set_volume_image(&mut self, volume: &str, image: &str) {
        self.edit(Part::Volumes, |volumes| {
            for volume in volumes.iter_mut().filter(|one| name_of(one) == volume) {
                set(field_mut(volume, "image"), "reference", image);
            }
        });
    }

    pub fn container(&mut self, name: &str) -> Option<ContainerMut<'_>> {
        let pointer = self.view().container(name)?.pointer();
        self.0.pointer_mut(&pointer).map(ContainerMut)
    }
}

pub struct ContainerMut<'v>(pub(super) &'v mut Value);

impl ContainerMut<'_> {
    /// A view for reading its fields. `is_init` and `pointer` are wrong in it, as it is cut off from its pod.
    pub fn view(&self) -> Container<'_> {
        Container {
            value: self.0,
            name: name_of(self.0),
            is_init: false,
            index: 0,
        }
    }

    /// As [`PodMut::edit`].
    pub fn edit(&mut self, list: Part, change: impl FnOnce(&mut Vec<Value>)) {
        list.add_to(self.0, change);
    }

    /// As [`PodMut::shrink`].
    pub fn shrink(
        &mut self,
        list: Part,
        blank: Option<&Value>,
        change: impl FnOnce(&mut Vec<Value>),
    ) {
        list.take_from(self.0, blank, change);
    }

    /// Puts words before those that its command or args have.
    pub fn prepend(&mut self, list: Part, words: &[impl AsRef<str>]) {
        let words = words.iter().map(|word| Value::from(word.as_ref()));
        self.edit(list, |list| drop(list.splice(..0, words)));
    }

    /// Changes each word of its command and args.
    pub fn rewrite_words(&mut self, mut rewrite: impl FnMut(&str) -> String) {
        for key in ["command", "args"] {
            let words = self.0.get_mut(key).and_then(Value::as_array_mut);
            for word in words.into_iter().flatten() {
                *word = rewrite(super::text(word)).into();
            }
        }
    }

    /// Changes the command of a probe or hook, if it has one.
    pub fn edit_handler(&mut self, handler: Handler, change: impl FnOnce(&mut Vec<Value>)) {
        let command = self
            .0
            .pointer_mut(&format!("{}/exec/command", handler.pointer));
        if let Some(command) = command
            .and_then(Value::as_array_mut)
            .filter(|words| !words.is_empty())
        {
            change(command);
        }
    }

    pub fn set_image(&mut self, image: &str) {
        set(self.0, "image", image);
    }

    pub fn set_user(&mut self, user: u64) {
        let context = field_mut(self.0, "securityContext");
        set(context, "runAsUser", user);
        set(context, "runAsNonRoot", user != 0);
    }

    fn handler_mut(&mut self, handler: Handler) -> &mut Value {
        handler.pointer.split('/').skip(1).fold(self.0, field_mut)
    }

    /// Makes a probe or hook run a command, and returns what it did before, such as `{"httpGet": …}`.
    pub fn make_exec(&mut self, handler: Handler, kind: &str, command: &[String]) -> Value {
        let value = self.handler_mut(handler);
        let old = json!({ kind: value[kind] });
        replace(value, kind, "exec", json!({ "command": command }));
        old
    }

    /// Takes back what [`Self::make_exec`] returned.
    pub fn restore_handler(&mut self, handler: Handler, old: &Value) {
        for (kind, request) in old.as_object().into_iter().flatten() {
            replace(self.handler_mut(handler), "exec", kind, request.clone());
        }
    }

    /// A probe's `timeoutSeconds`, as it is written.
    pub fn timeout(&mut self, probe: Handler) -> Option<&Value> {
        self.handler_mut(probe).get("timeoutSeconds")
    }

    /// Sets that, or with `None` takes it out.
    pub fn set_timeout(&mut self, probe: Handler, seconds: Option<Value>) {
        match seconds {
            Some(seconds) => set(self.handler_mut(probe), "timeoutSeconds", seconds),
            None => remove(self.handler_mut(probe), "timeoutSeconds"),
        }
    }
}
