# An ordinary chart, which knows nothing of podinit. Three containers take the node's address from the Downward API.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
spec:
  selector:
    matchLabels: {app: redis}
  template:
    metadata:
      labels: {app: redis}
    spec:
      hostNetwork: true
      nodeName: {{ .Values.nodeName | quote }}
      terminationGracePeriodSeconds: 30
      securityContext: {runAsUser: 999, fsGroup: 999}
      initContainers:
        - name: configure
          image: registry.example/redis:7
          command: [sh, -c, 'echo "replica-announce-ip $HOST_IP" > /data/redis.conf']
          env:
            - name: HOST_IP
              valueFrom: {fieldRef: {fieldPath: status.hostIP}}
          volumeMounts: [{name: data, mountPath: /data}]
      containers:
        - name: redis
          image: registry.example/redis:7
          command: [redis-server]
          args: [/data/redis.conf, --dir, /data, --protected-mode, "no", --set-proc-title, "no", --bind, $(HOST_IP), --port, "{{ .Values.port }}"]
          env:
            - name: HOST_IP
              valueFrom: {fieldRef: {fieldPath: status.hostIP}}
            - name: URL
              value: redis://$(HOST_IP):{{ .Values.port }}
          ports: [{name: redis, containerPort: {{ .Values.port }}}]
          readinessProbe:
            exec: {command: [sh, -c, 'redis-cli -u $URL incr probed']}
            periodSeconds: 2
            timeoutSeconds: 10
          livenessProbe:
            tcpSocket: {port: redis}
            periodSeconds: 2
            timeoutSeconds: 10
          lifecycle:
            preStop:
              exec: {command: [sh, -c, 'redis-cli -u $URL publish leaving $HOST_IP']}
          volumeMounts: [{name: data, mountPath: /data}]
        - name: metrics
          image: registry.example/redis-exporter:1
          command: [redis-exporter]
          args: ["--web.listen-address=$(HOST_IP):{{ add .Values.port 1000 }}"]
          env:
            - name: HOST_IP
              valueFrom: {fieldRef: {fieldPath: status.hostIP}}
            - name: REDIS_ADDR
              value: redis://$(HOST_IP):{{ .Values.port }}
          readinessProbe:
            httpGet: {path: /health, port: {{ add .Values.port 1000 }}}
            periodSeconds: 2
      volumes:
        - {name: data, emptyDir: {}}
