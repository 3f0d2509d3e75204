apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: plain
spec:
  selector:
    matchLabels: {app: plain}
  template:
    metadata:
      labels: {app: plain}
    spec:
      hostNetwork: true
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: busybox:1.37
          command: ["sh", "-c", "cat /etc/app/app.conf; sleep 86400 & wait"]
          securityContext: {readOnlyRootFilesystem: true}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: configured
spec:
  selector:
    matchLabels: {app: configured}
  template:
    metadata:
      labels: {app: configured}
    spec:
      hostNetwork: true
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: busybox:1.37
          command: ["sh", "-c", "cat /etc/app/app.conf; sleep 86400 & wait"]
          securityContext: {readOnlyRootFilesystem: true}
          volumeMounts:
            - {name: config, mountPath: /etc/app}
      volumes:
        - name: config
          configMap: {name: configured}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: configured
data:
  app.conf: listen = 0.0.0.0:8080
