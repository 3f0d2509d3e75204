# Failing pods.
kind: Pod
metadata: {name: evicted, namespace: n1, uid: "1"}
spec: {containers: [{name: app, image: app}]}
status: {phase: Failed, reason: Evicted, message: The node was low on memory.} # finds: pod-failing, Evicted: The node was low on memory
---
kind: List
items:
- kind: Pod
  metadata: {name: out-of-memory, namespace: n1, uid: "2"}
  spec: &spec {nodeName: a, containers: [{name: app, image: app}]}
  status: {containerStatuses: [{name: app, state: {terminated: {exitCode: 137, reason: OOMKilled}}}]} # finds: pod-failing, OOMKilled, memory limit
- kind: Pod
  metadata: {name: between-crashes, namespace: n1, uid: "3"}
  spec: *spec
  status: {containerStatuses: [{name: app, restartCount: 6, state: {running: {}}, lastState: {terminated: {exitCode: 1, startedAt: "2026-01-01T10:00:00Z", finishedAt: "2026-01-01T10:00:20Z"}}}]} # finds: pod-failing, keeps failing
- kind: Pod
  metadata: {name: mount-fails, namespace: n1, uid: "4"}
  spec: *spec
  status:
    containerStatuses:
    - name: app
      state: {waiting: {reason: CreateContainerError, message: "container create failed: error mounting /a: not a directory"}} # finds: start-error, each mount's source
- kind: Pod
  metadata: {name: ended-by-its-probe, namespace: n1, uid: "5"}
  spec: *spec
  status: {containerStatuses: [{name: app, restartCount: 4, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 0}}}]} # finds: pod-failing, a probe fails
- {kind: Event, type: Normal, reason: Killing, involvedObject: {kind: Pod, name: ended-by-its-probe, namespace: n1}, message: "Container app failed liveness probe, will be restarted"}
- kind: Pod
  metadata: {name: never-ready, namespace: n1, uid: "6"}
  spec: *spec
  status: &unready {containerStatuses: [{name: app, ready: false, state: {running: {}}}]}
- {kind: Event, reason: Unhealthy, involvedObject: {kind: Pod, name: never-ready, namespace: n1}, count: 60, firstTimestamp: "2026-01-01T10:00:00Z", lastTimestamp: "2026-01-01T10:10:00Z", message: "Readiness probe failed: output"} # finds: pod-failing, stays unready

# Quiet ones.
- kind: Pod
  metadata: {name: rebooted, namespace: n1, uid: "11"}
  spec: *spec
  status: {containerStatuses: [{name: app, restartCount: 6, state: {running: {}}, lastState: {terminated: {exitCode: 255, startedAt: "2026-01-01T10:00:00Z", finishedAt: "2026-02-01T10:00:00Z"}}}]}
- {kind: Pod, metadata: {name: starting, namespace: n1, uid: "7"}, spec: *spec, status: *unready}
- {kind: Event, reason: Unhealthy, involvedObject: {kind: Pod, name: starting, namespace: n1}, count: 12, firstTimestamp: "2026-01-01T10:00:00Z", lastTimestamp: "2026-01-01T10:01:00Z", message: "Readiness probe failed"}
- {kind: Pod, metadata: {name: pulling, namespace: n1, uid: "8"}, spec: *spec, status: &creating {containerStatuses: [{name: app, state: {waiting: {reason: ContainerCreating}}}]}}
- {kind: Event, type: Normal, reason: Pulling, involvedObject: {kind: Pod, name: pulling, namespace: n1}, lastTimestamp: "2026-01-01T10:01:00Z", message: Pulling image}
- {kind: Event, reason: FailedMount, involvedObject: {kind: Pod, name: pulling, namespace: n1}, lastTimestamp: "2026-01-01T10:00:00Z", message: no such volume}
- {kind: Event, reason: FailedScheduling, involvedObject: {kind: Pod, name: pulling, namespace: n1}, message: no nodes}
- {kind: Pod, metadata: {name: db-0, namespace: n1, uid: new}, spec: *spec, status: *creating}
- {kind: Event, reason: FailedMount, involvedObject: {kind: Pod, name: db-0, namespace: n1, uid: old}, message: no such volume}
- {kind: Event, reason: BackOff, involvedObject: {kind: Pod, name: deleted, namespace: n1}, message: Back-off restarting failed container}
- {kind: Event, reason: FailedCreate, involvedObject: {kind: ReplicaSet, name: web-1, namespace: n1}, message: exceeded quota}
- {kind: Event, type: Normal, reason: SuccessfulCreate, involvedObject: {kind: ReplicaSet, name: web-2, namespace: n1}, message: "Created pod: web-2-a"}
- kind: Pod
  metadata: {name: gated, namespace: n1, uid: "9"}
  spec: {containers: [{name: app, image: app}]}
  status: {phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: SchedulingGated}]}
- kind: Pod
  metadata: {name: being-deleted, namespace: n1, uid: "10", deletionTimestamp: "2026-01-01T10:00:00Z"}
  spec: *spec
  status: {containerStatuses: [{name: app, state: {terminated: {exitCode: 143}}}]}
