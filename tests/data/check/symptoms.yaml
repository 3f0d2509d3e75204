kind: List
items:
- kind: Pod
  metadata: {name: failing, namespace: n1, uid: "1"}
  spec:
    containers: [{name: exits, image: app}, {name: foreign, image: app}, {name: crashes, image: app}, {name: back, image: app}]
  status:
    containerStatuses:
    - name: exits
      restartCount: 4
      state: {waiting: {reason: CrashLoopBackOff}} # finds: no-command, exit 0
      lastState: {terminated: {exitCode: 0}}
    - name: foreign
      state: {terminated: {exitCode: 255, message: "exec /app: exec format error"}} # finds: wrong-architecture
    - {name: crashes, restartCount: 4, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1}}} # finds: pod-failing, kubectl logs --previous failing -c crashes -n n1
    - {name: back, restartCount: 1, state: {running: {}}, lastState: {terminated: {exitCode: 0}}}
- kind: Pod
  metadata: {name: recovered, namespace: n1, uid: "2"}
  status: {conditions: [{type: Ready, status: "True"}]}
- kind: Event
  involvedObject: {kind: Pod, name: stuck, namespace: n1}
  message: &plugin 'plugin type="multus-shim" failed (add): failed to find plugin \"calico\" in path [/opt/cni/bin]' # finds: multus-cni-bin, "calico" in path [/opt/cni/bin]
- {kind: Event, involvedObject: {kind: Pod, name: stuck, namespace: n1}, message: *plugin}
- {kind: Event, involvedObject: {kind: Pod, name: recovered, namespace: n1}, message: *plugin}
- {apiVersion: events.k8s.io/v1, kind: Event, regarding: {kind: Pod, name: pi}, note: "no match for platform in manifest"} # finds: wrong-architecture
- {kind: Event, involvedObject: {kind: Pod, name: new}, message: 'plugin type="multus" failed (add): failed to find plugin "multus" in path [/a]'} # finds: multus-cni-bin, install Multus
- {kind: Event, reason: FailedCreatePodSandBox, involvedObject: {kind: Pod, name: plain}, message: 'failed to find plugin "flannel" in path [/a]'} # finds: pod-failing, flannel
