# A rendered config file needs only a mount. A hand-over file must be run.
kind: Pod
metadata: {name: config}
spec:
  volumes: [{name: out, emptyDir: {}}]
  containers: [{name: app, image: a, command: [/app], volumeMounts: [{name: out, mountPath: /out}]}]
  initContainers:
    - {name: podinit, image: podinit, args: [render, --nic, a, --template, /t, --output, /out/app.conf], volumeMounts: [{name: out, mountPath: /out}]}
---
kind: Pod
metadata: {name: no-hand-over}
spec:
  volumes: [{name: out, emptyDir: {}}]
  containers: [{name: app, image: a, command: [/app], volumeMounts: [{name: out, mountPath: /out}]}]
  initContainers:
    - {name: podinit, image: podinit, args: [render, --nic, a, --template, /t, --via, none, --output-dir, /out], volumeMounts: [{name: out, mountPath: /out}]}
---
kind: Pod
metadata: {name: script}
spec:
  volumes: [{name: out, emptyDir: {}}]
  containers: [{name: app, image: a, command: [/app], volumeMounts: [{name: out, mountPath: /out}]}]
  initContainers:
    - {name: podinit, image: podinit, args: [render, --nic, a, --template, /t, --output, /out/entrypoint.sh], volumeMounts: [{name: out, mountPath: /out}]} # finds: podinit-wiring, no container uses it
