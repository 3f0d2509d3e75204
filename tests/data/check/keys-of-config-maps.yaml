apiVersion: v1
kind: ConfigMap
metadata: {name: files}
data: {app.conf: a}
---
apiVersion: v1
kind: Pod
metadata: {name: a}
spec:
  containers:
    - name: hidden
      image: a
      command: [/opt/app/run] # finds: script-unrunnable, hides all that the image has in /opt/app, subPath
      volumeMounts: [{name: files, mountPath: /opt/app}]
    - name: keys
      image: a
      volumeMounts:
        - {name: files, mountPath: /etc/a, subPath: app.conf}
        - {name: files, mountPath: /etc/b, subPath: ap.conf} # finds: volume-mismatch, empty folder, did you mean app.conf?
        - {name: items, mountPath: /etc/c, subPath: in}
        - {name: elsewhere, mountPath: /etc/d, subPath: any}
        - {name: optional, mountPath: /etc/e, subPath: any}
    - name: probed
      image: a
      env:
        - {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        - {name: PORT, value: "80"}
      readinessProbe: {exec: {command: [sh, -c, "ping $IP $(PORT) $$(IP) $(hostname)"]}}
      livenessProbe: {exec: {command: [ping, "$(IP)"]}} # finds: unexpanded-variable, $(IP), empty text
  volumes:
    - {name: files, configMap: {name: files}}
    - {name: items, configMap: {name: files, items: [{key: app.conf, path: in/app.conf}]}}
    - {name: elsewhere, configMap: {name: other}}
    - {name: optional, configMap: {name: files, optional: true}}
