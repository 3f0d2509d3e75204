# The cluster test makes these in a namespace that enforces `baseline`, and has no room for a large pod.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: denied}
spec:
  selector: {matchLabels: {app: denied}}
  template:
    metadata: {labels: {app: denied}}
    spec:
      hostNetwork: true
      terminationGracePeriodSeconds: 1
      containers: [{name: app, image: "busybox:1.37", command: [sleep, "86400"], resources: {requests: {memory: 1Mi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: over-quota}
spec:
  selector: {matchLabels: {app: over-quota}}
  template:
    metadata: {labels: {app: over-quota}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: app, image: "busybox:1.37", command: [sleep, "86400"], resources: {requests: {memory: 200Mi}}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: no-account}
spec:
  selector: {matchLabels: {app: no-account}}
  template:
    metadata: {labels: {app: no-account}}
    spec:
      serviceAccountName: absent
      terminationGracePeriodSeconds: 1
      containers: [{name: app, image: "busybox:1.37", command: [sleep, "86400"], resources: {requests: {memory: 1Mi}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: no-requests}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: app, image: "busybox:1.37", command: ["true"]}]
---
apiVersion: v1
kind: Pod
metadata: {name: healthy}
spec:
  terminationGracePeriodSeconds: 1
  containers: [{name: app, image: "busybox:1.37", command: [sleep, "86400"], resources: {requests: {memory: 1Mi}}}]
