kind: Pod
metadata: {name: unused}
spec:
  initContainers:
    - name: podinit # finds: podinit-wiring, no container uses it
      image: podinit
      args: [render, --nic, ens33, --output-dir, /podinit]
      volumeMounts: &mount [{name: out, mountPath: /podinit}]
  containers: [{name: app, image: app, command: [/entrypoint.sh], volumeMounts: *mount}]
  volumes: [{name: out, emptyDir: {}}]
---
kind: Pod
metadata: {name: mounted-elsewhere}
spec:
  initContainers:
    - {name: ip, image: "r.example/podinit:1", args: [render, --nic, a, --output-dir, /podinit], volumeMounts: [{name: out, mountPath: /podinit}]}
  containers:
    - name: app
      image: app
      command: [/podinit/entrypoint.sh, /app] # finds: podinit-wiring, mount it at /podinit
      volumeMounts: [{name: out, mountPath: /init}]
  volumes: [{name: out, emptyDir: {}}]
---
kind: Pod
metadata: {name: flags}
spec:
  initContainers:
    - {name: a, image: podinit, args: [render, --nci, ens33]} # finds: podinit-wiring, --nci
    - {name: b, image: podinit, args: [render, --cidr, 10.0.0/8]} # finds: podinit-wiring, 10.0.0/8
    - {name: c, image: podinit, args: [render]} # finds: podinit-wiring, no selector
  containers: [{name: app, image: app}]
---
{kind: ConfigMap, metadata: {name: templates}, data: {app.conf.j2: "{% if %}"}}
---
kind: Pod
metadata: {name: template}
spec:
  initContainers:
    - name: podinit
      image: podinit
      args: [render, --template, /t, --output-dir, /out] # finds: podinit-wiring, app.conf.j2:1: syntax error
      volumeMounts: [{name: t, mountPath: /t}, {name: out, mountPath: /out}]
  containers: [{name: app, image: app, command: [/app], volumeMounts: [{name: out, mountPath: /etc/app}]}]
  volumes: [{name: t, configMap: {name: templates}}, {name: out, emptyDir: {}}]
---
kind: Pod
metadata: {name: healthy}
spec:
  initContainers:
    - name: podinit
      image: podinit
      args: [render, --output, /out/start.sh]
      envFrom: [{configMapRef: {name: selector}}]
      volumeMounts: [{name: out, mountPath: /out}]
  containers: [{name: app, image: app, command: [sh, -c, "exec /init/start.sh /app"], volumeMounts: [{name: out, mountPath: /init}]}]
  volumes: [{name: out, emptyDir: {}}]
---
kind: Pod
metadata: {name: flags-that-only-the-real-parser-knows}
spec:
  initContainers:
    - {name: a, image: podinit, args: [render, --nic, a, --copy-templates, /a]} # finds: podinit-wiring, --output-dir
    - {name: b, image: podinit, args: [render, --nic a]} # finds: podinit-wiring, --nic a
    - {name: c, image: podinit, args: [render, --nic, a, b]} # finds: podinit-wiring, neither a flag
    - {name: d, image: podinit, args: [ip, --family, "5", --nic, a]} # finds: podinit-wiring, 4 or 6
    - {name: e, image: podinit, args: [--version]}
    - {name: f, image: podinit, args: [check, /manifests]}
  containers:
    - name: app
      image: app
      envFrom: [{configMapRef: {name: settings}}]
      command: [/bin/podinit, exec, --bogus, --, /app, $(UNKNOWN)] # finds: podinit-wiring, --bogus
      livenessProbe: {exec: {command: [/bin/podinit, probe, --nic, a]}} # finds: podinit-wiring, --port
      readinessProbe: {exec: {command: [/bin/podinit, probe, --nic, a, --port, "80"]}}
    - {name: selector-in-its-image, image: app, command: [podinit, exec, --watch, --, /app]}
    - {name: podinit, image: another, args: [serve]}
    - {name: no-program, image: app, command: [podinit, exec, --nic, a]} # finds: podinit-wiring, COMMAND
