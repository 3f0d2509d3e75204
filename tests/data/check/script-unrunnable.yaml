kind: ConfigMap
metadata: {name: scripts}
data: {good: "#!/bin/sh\n", windows: "#!/bin/sh\r\n", bare: "echo\n"}
---
kind: Pod
metadata: {name: scripts}
spec:
  containers:
    - {name: good, image: a, command: [/x/good], volumeMounts: &x [{name: x, mountPath: /x}]}
    - {name: crlf, image: a, command: [/x/windows], volumeMounts: *x} # finds: script-unrunnable, CRLF
    - {name: bare, image: a, command: [/x/bare], volumeMounts: *x} # finds: script-unrunnable, shebang
    - {name: by-shell, image: a, command: [sh, -c, /x/bare], volumeMounts: *x}
    - {name: read, image: a, command: [sh, /r/good], volumeMounts: [{name: r, mountPath: /r}]}
    - {name: sub, image: a, command: [/run.sh], volumeMounts: [{name: r, mountPath: /run.sh, subPath: good}]} # finds: script-unrunnable, fixable, 0644
    - {name: item, image: a, command: [sh, -ec], args: [exec /i/run], volumeMounts: [{name: i, mountPath: /i}]} # finds: script-unrunnable, fixable, 0500
  volumes:
    - {name: x, configMap: {name: scripts, defaultMode: 0755}}
    - {name: r, configMap: {name: scripts}}
    - {name: i, configMap: {name: elsewhere, defaultMode: 0755, items: [{key: a, path: run, mode: 0400}]}}
---
kind: Pod
metadata: {name: decimal-modes}
spec:
  containers:
    - name: app
      image: app
      command: [/s/run.sh] # finds: script-unrunnable, fixable, mode 644, 0755
      volumeMounts: [{name: s, mountPath: /s}]
  volumes:
    - {name: s, configMap: {name: elsewhere, defaultMode: 644}}
    - {name: key, secret: {secretName: key, items: [{key: a, path: a, mode: 600}]}} # finds: script-unrunnable, fixable, write 0600
    - {name: right, secret: {secretName: key, defaultMode: 420}}
