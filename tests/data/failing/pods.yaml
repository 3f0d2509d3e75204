# The cluster test makes these pods. `rule` is the one finding that `check` must give, and `says` is part of
# its message. describe.txt and events.txt are what kubectl printed for them: to make them again, run that
# test with SAVE_KUBECTL_OUTPUT set to this folder.
apiVersion: v1
kind: Pod
metadata: {name: healthy}
spec:
  terminationGracePeriodSeconds: 1
  containers: [{name: app, image: "busybox:1.37", command: [sleep, "86400"], env: [{name: State, value: Waiting}]}]
---
apiVersion: v1
kind: Pod
metadata: {name: completed}
spec:
  restartPolicy: Never
  terminationGracePeriodSeconds: 1
  initContainers: [{name: sidecar, image: "busybox:1.37", command: [sleep, "86400"], restartPolicy: Always}]
  containers: [{name: app, image: "busybox:1.37", command: ["true"]}]
---
apiVersion: v1
kind: Pod
metadata: {name: recovered}
spec:
  terminationGracePeriodSeconds: 1
  containers:
    - name: app
      image: busybox:1.37
      command: [sh, -c, "echo >>/state/runs; test $(wc -l </state/runs) = 3 && exec sleep 86400"]
      volumeMounts: [{name: state, mountPath: /state}]
  volumes: [{name: state, emptyDir: {}}]
---
apiVersion: v1
kind: Pod
metadata: {name: no-command, annotations: {rule: no-command, says: exit code 0}}
spec:
  containers: [{name: app, image: "busybox:1.37"}]
---
apiVersion: v1
kind: Pod
metadata: {name: no-program, annotations: {rule: start-error, says: "stat /missing: no such file"}}
spec:
  containers: [{name: app, image: "busybox:1.37", command: [/missing]}]
---
apiVersion: v1
kind: Pod
metadata: {name: no-shell, annotations: {rule: podinit-wiring, says: has no /bin/sh}}
spec:
  hostNetwork: true
  containers: [{name: app, image: "registry.example/distroless-httpd:1.0", command: [/httpd]}]
---
apiVersion: v1
kind: Pod
metadata: {name: no-image, annotations: {rule: pod-failing, says: Failed to pull image}}
spec:
  # Nothing listens on this port of the node's own loopback.
  containers: [{name: app, image: "127.0.0.1:1/app:1"}]
---
apiVersion: v1
kind: Pod
metadata: {name: no-podinit-image, annotations: {rule: podinit-wiring, says: "podinit's image"}}
spec:
  hostNetwork: true
  containers: [{name: app, image: "busybox:1.37", command: [sleep, "86400"]}]
---
apiVersion: v1
kind: Pod
metadata: {name: no-nic, annotations: {rule: podinit-wiring, says: no link matches}}
spec:
  hostNetwork: true
  containers: [{name: app, image: "busybox:1.37", command: [sleep, "86400"]}]
---
apiVersion: v1
kind: Pod
metadata: {name: no-secret, annotations: {rule: pod-failing, says: secret "db" not found}}
spec:
  containers: [{name: app, image: "busybox:1.37", command: [sleep, "86400"], envFrom: [{secretRef: {name: db}}]}]
---
apiVersion: v1
kind: Pod
metadata: {name: no-volume, annotations: {rule: pod-failing, says: secret "tls" not found}}
spec:
  containers: [{name: app, image: "busybox:1.37", command: [sleep, "86400"], volumeMounts: [{name: tls, mountPath: /tls}]}]
  volumes: [{name: tls, secret: {secretName: tls}}]
---
apiVersion: v1
kind: Pod
metadata: {name: no-node, annotations: {rule: pod-failing, says: "0/2 nodes are available"}}
spec:
  nodeSelector: {disk: none}
  containers: [{name: app, image: "busybox:1.37", command: [sleep, "86400"]}]
---
apiVersion: v1
kind: Pod
metadata: {name: crashing, annotations: {rule: pod-failing, says: exit code 3}}
spec:
  containers:
    - name: app
      image: busybox:1.37
      command: [sh, -c, "echo 'Name: x'; echo 'password is hunter2'; exit 3"]
      terminationMessagePolicy: FallbackToLogsOnError
---
apiVersion: v1
kind: Pod
metadata: {name: probed-elsewhere, annotations: {rule: podinit-wiring, says: fails the probes}}
spec:
  hostNetwork: true
  terminationGracePeriodSeconds: 1
  containers:
    - name: app
      image: busybox:1.37
      command: [httpd, -f, -p, "$(X_NODE_IP):9200"]
      livenessProbe: {tcpSocket: {port: 9200}, periodSeconds: 1}
