# A server that listens only on the address in BIND_IP, and that kubelet probes.
apiVersion: v1
kind: ConfigMap
metadata:
  name: exporter
data:
  metrics: |
    example_answer 42
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: exporter
spec:
  selector:
    matchLabels: {app: exporter}
  template:
    metadata:
      labels: {app: exporter}
    spec:
      hostNetwork: true
      terminationGracePeriodSeconds: 1
      containers:
        - name: exporter
          image: busybox:1.37
          command: [httpd, -f, -h, /www, -p, "$(BIND_IP):9100"]
          env:
            - name: BIND_IP
              valueFrom:
                fieldRef: {fieldPath: status.hostIP}
          ports:
            - {name: metrics, containerPort: 9100}
          livenessProbe:
            tcpSocket: {port: metrics}
            periodSeconds: 5
            timeoutSeconds: 3
          readinessProbe:
            httpGet: {path: /metrics, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 3
          volumeMounts:
            - {name: www, mountPath: /www}
      volumes:
        - name: www
          configMap: {name: exporter}
