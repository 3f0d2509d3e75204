# Workloads that cannot create their pods, and those that have recovered.
{kind: Deployment, metadata: {name: denied, namespace: ns, uid: denied}, spec: { template: {spec: {containers: [{name: a, image: a}]}}}, status: {conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate, message: violates PodSecurity}]}} # finds: pod-failing, violates PodSecurity, privileged
---
# These are the same fault.
{kind: ReplicaSet, metadata: {name: denied-abc, namespace: ns, uid: denied-abc}, spec: { template: {spec: {containers: [{name: a, image: a}]}}}, status: {conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate, message: violates PodSecurity}]}}
---
{kind: Event, involvedObject: {kind: ReplicaSet, name: denied-abc, namespace: ns}, reason: FailedCreate, message: exceeded quota, lastTimestamp: "2026-01-01T10:00:00Z"}
---
{kind: DaemonSet, metadata: {name: no-event, namespace: ns, uid: no-event}, spec: { template: {spec: {containers: [{name: a, image: a}]}}}, status: {observedGeneration: 1, desiredNumberScheduled: 2, currentNumberScheduled: 0, updatedNumberScheduled: 0}} # finds: pod-failing, it has none, get events -o yaml -n ns | podinit check
---
{kind: StatefulSet, metadata: {name: no-event, namespace: ns, uid: no-event}, spec: {replicas: 2, template: {spec: {containers: [{name: a, image: a}]}}}, status: {observedGeneration: 1, replicas: 0}} # finds: pod-failing, it has none
---
{kind: Job, metadata: {name: no-event, namespace: ns, uid: no-event}, spec: { template: {spec: {containers: [{name: a, image: a}]}}}, status: {startTime: "2026-01-01T10:00:00Z"}} # finds: pod-failing, it has none
---
{kind: DaemonSet, metadata: {name: one-short, namespace: ns, uid: one-short}, spec: { template: {spec: {containers: [{name: a, image: a}]}}}, status: {observedGeneration: 1, desiredNumberScheduled: 2, currentNumberScheduled: 1, updatedNumberScheduled: 1}}
---
{kind: Event, involvedObject: {kind: DaemonSet, name: one-short, namespace: ns}, reason: FailedCreate, message: exceeded quota, lastTimestamp: "2026-01-01T10:00:00Z"} # finds: pod-failing, exceeded quota, resourcequotas
---
{kind: DaemonSet, metadata: {name: surging, namespace: ns, uid: surging}, spec: { template: {spec: {containers: [{name: a, image: a}]}}}, status: {observedGeneration: 1, desiredNumberScheduled: 2, currentNumberScheduled: 2, updatedNumberScheduled: 0}}
---
{kind: Event, involvedObject: {kind: DaemonSet, name: surging, namespace: ns}, reason: FailedCreate, message: exceeded quota, lastTimestamp: "2026-01-01T10:00:00Z"} # finds: pod-failing, exceeded quota
---
{kind: DaemonSet, metadata: {name: rolling, namespace: ns, uid: rolling}, spec: { template: {spec: {containers: [{name: a, image: a}]}}}, status: {observedGeneration: 1, desiredNumberScheduled: 2, currentNumberScheduled: 1, updatedNumberScheduled: 1}}
---
{kind: DaemonSet, metadata: {name: new, namespace: ns, uid: new}, spec: { template: {spec: {containers: [{name: a, image: a}]}}}, status: {desiredNumberScheduled: 0}}
---
{kind: StatefulSet, metadata: {name: new, namespace: ns, uid: new}, spec: { template: {spec: {containers: [{name: a, image: a}]}}}, status: {replicas: 0}}
---
{kind: Job, metadata: {name: suspended, namespace: ns, uid: suspended}, spec: {suspend: true, template: {spec: {containers: [{name: a, image: a}]}}}, status: {startTime: "2026-01-01T10:00:00Z"}}
---
{kind: DaemonSet, metadata: {name: recovered, namespace: ns, uid: recovered}, spec: { template: {spec: {containers: [{name: a, image: a}]}}}, status: {observedGeneration: 1, desiredNumberScheduled: 2, currentNumberScheduled: 2, updatedNumberScheduled: 2}}
---
{kind: Event, involvedObject: {kind: DaemonSet, name: recovered, namespace: ns}, reason: FailedCreate, message: exceeded quota, lastTimestamp: "2026-01-01T10:00:00Z"}
---
{kind: Deployment, metadata: {name: recovered, namespace: ns, uid: recovered}, spec: { template: {spec: {containers: [{name: a, image: a}]}}}, status: {replicas: 1}}
---
{kind: Event, involvedObject: {kind: ReplicaSet, name: recovered-abc, namespace: ns}, reason: FailedCreate, message: exceeded quota, lastTimestamp: "2026-01-01T10:00:00Z"}
---
{kind: Pod, metadata: {name: a, namespace: ns, creationTimestamp: "2026-01-01T10:01:00Z", ownerReferences: [{kind: DaemonSet, name: has-a-newer-pod}]}}
---
{kind: Event, involvedObject: {kind: DaemonSet, name: has-a-newer-pod, namespace: ns}, reason: FailedCreate, message: exceeded quota, lastTimestamp: "2026-01-01T10:00:00Z"}
---
# A controller writes its counts before it sees the pod that it has just created.
{kind: StatefulSet, metadata: {name: counts-behind, namespace: ns, uid: counts-behind}, spec: { template: {spec: {containers: [{name: a, image: a}]}}}, status: {observedGeneration: 1, replicas: 0}}
---
{kind: Pod, metadata: {name: counts-behind-0, namespace: ns, ownerReferences: [{kind: StatefulSet, name: counts-behind}]}}
---
{kind: DaemonSet, metadata: {name: counts-behind, namespace: other, uid: other}, spec: { template: {spec: {containers: [{name: a, image: a}]}}}, status: {observedGeneration: 1, desiredNumberScheduled: 1, currentNumberScheduled: 0}}
---
{kind: Pod, metadata: {name: counts-behind-abcde, namespace: other, ownerReferences: [{kind: DaemonSet, name: counts-behind}]}}
---
# Neither of those pods is this one's.
{kind: DaemonSet, metadata: {name: counts-behind, namespace: ns, uid: third}, spec: { template: {spec: {containers: [{name: a, image: a}]}}}, status: {observedGeneration: 1, desiredNumberScheduled: 1, currentNumberScheduled: 0}} # finds: pod-failing, it has none
---
# The controllers of these have not yet seen that pods are wanted again.
{kind: StatefulSet, metadata: {name: scaled-up, namespace: ns, uid: scaled-up, generation: 3}, spec: {replicas: 1, template: {spec: {containers: [{name: a, image: a}]}}}, status: {observedGeneration: 2, replicas: 0}}
---
{kind: Job, metadata: {name: resumed, namespace: ns, uid: resumed}, spec: {suspend: false, template: {spec: {containers: [{name: a, image: a}]}}}, status: {startTime: "2026-01-01T10:00:00Z", conditions: [{type: Suspended, status: "True"}]}}
