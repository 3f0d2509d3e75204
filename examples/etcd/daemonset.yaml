apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: etcd
spec:
  selector:
    matchLabels: {app: etcd}
  template:
    metadata:
      labels: {app: etcd}
    spec:
      hostNetwork: true
      terminationGracePeriodSeconds: 5
      containers:
        - name: etcd
          image: registry.example/etcd:3
          command: [/usr/local/bin/etcd, --data-dir=/data/etcd]
          env:
            - name: ETCD_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - {name: data, emptyDir: {}}
