kind: DaemonSet
metadata: {name: own-folder}
spec:
  template:
    spec:
      containers:
        - name: multus
          image: multus
          command: [/usr/src/multus-cni/bin/multus-daemon]
          volumeMounts: [{name: cnibin, mountPath: /host/bin}] # finds: multus-cni-bin, fixable, /var/lib/k3s/bin
      volumes: [{name: cnibin, hostPath: {path: /var/lib/k3s/bin}}]
---
kind: DaemonSet
metadata: {name: no-volume}
spec:
  template:
    spec:
      containers:
        - {name: multus, image: "multus-cni:v4-thick"} # finds: multus-cni-bin, fixable, /opt/cni/bin
---
kind: DaemonSet
metadata: {name: same-path}
spec:
  template:
    spec:
      containers:
        - {name: multus, image: m, command: [/multus-daemon], volumeMounts: [{name: plugins, mountPath: /var/lib/cni/bin/}]}
      volumes: [{name: plugins, hostPath: {path: /var/lib/cni/bin}}]
---
kind: DaemonSet
metadata: {name: parent-folder}
spec:
  template:
    spec:
      containers:
        - {name: multus, image: m, command: [/multus-daemon], volumeMounts: [{name: opt, mountPath: /opt}]}
      volumes: [{name: opt, hostPath: {path: /opt}}, {name: cnibin, hostPath: {path: /opt/cni/bin}}]
---
{kind: DaemonSet, metadata: {name: thin}, spec: {template: {spec: {containers: [{name: a, image: multus, command: [/thin_entrypoint]}]}}}}
---
kind: ConfigMap
metadata: {name: default-folder}
data: {daemon-config.json: '{"chrootDir": "/hostroot"}'}
---
kind: DaemonSet
metadata: {name: mounted-but-not-searched}
spec:
  template:
    spec:
      containers:
        - name: multus
          image: multus-cni:v4.2.0-thick
          volumeMounts: [{name: cnibin, mountPath: /home/cni}, {name: config, mountPath: /c}] # finds: multus-cni-bin, fixable, does not look in /home/cni
      volumes: [{name: cnibin, hostPath: {path: /home/cni}}, {name: config, configMap: {name: default-folder}}]
---
kind: DaemonSet
metadata: {name: k3s-links}
spec:
  template:
    spec:
      containers:
        - name: multus
          image: multus-cni:v4.2.0-thick
          volumeMounts: [{name: cnibin, mountPath: /var/lib/rancher/k3s/data/cni}] # finds: multus-cni-bin, fixable, mount the node's /var/lib/rancher/k3s/data read-only
      volumes: [{name: cnibin, hostPath: {path: /var/lib/rancher/k3s/data/cni}}]
---
{kind: DaemonSet, metadata: {name: searches-its-chroot}, spec: {template: {spec: {containers: [{name: a, image: "multus-cni:v4.0.2-thick"}]}}}}
