kind: Node
metadata: {name: old, labels: {pool: old}}
status: {nodeInfo: {kubeletVersion: v1.34.3+k3s1}}
---
kind: Node
metadata: {name: new, labels: {pool: new}}
status: {nodeInfo: {kubeletVersion: v1.35.0}}
---
kind: List
items:
- kind: Pod
  metadata: {name: any-node}
  spec:
    initContainers: &env-file
    - name: podinit
      image: podinit
      args: [render, --nic, a, --via, env-file, --output-dir, /podinit] # finds: podinit-wiring, node old, --via env-file-1.34
      volumeMounts: &mounts [{name: podinit, mountPath: /podinit}]
    containers: &reader [{name: app, image: app, env: [{name: A, valueFrom: {fileKeyRef: {volumeName: podinit}}}]}]
    volumes: &volumes [{name: podinit, emptyDir: {}}, {name: t, configMap: {name: t}}]
- kind: Pod
  metadata: {name: new-nodes}
  spec: {nodeSelector: {pool: new}, initContainers: *env-file, containers: *reader, volumes: *volumes}
- kind: ConfigMap
  metadata: {name: t}
  data: {entrypoint.sh: "#!/bin/sh\n# no exec here\nexport A={{ ip }}\n\"$@\"\n"}
- kind: Pod
  metadata: {name: no-exec}
  spec:
    initContainers:
    - name: podinit
      image: podinit
      args: [render, --nic, a, --template, /t, --output-dir, /podinit] # finds: podinit-wiring, never uses `exec`
      volumeMounts: [{name: podinit, mountPath: /podinit}, {name: t, mountPath: /t}]
    containers:
    - {name: app, image: app, command: [/bin/sh, /podinit/entrypoint.sh, /app], volumeMounts: *mounts}
    volumes: *volumes
