apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
    spec:
      hostNetwork: true
      terminationGracePeriodSeconds: 1
      {{- include "podinit.pod" . | nindent 6 }}
      containers:
        - name: app
          image: {{ .Values.image }}
          command:
            {{- include "podinit.wrapper" . | nindent 12 }}
            - httpd
          args: [-f, -p, '{{ include "podinit.reference" . }}:8082']
          env:
            - name: NODE_IP
              valueFrom:
                fieldRef: {fieldPath: status.hostIP}
          {{- include "podinit.mounts" . | nindent 10 }}
