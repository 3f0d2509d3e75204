{{/* Each helper takes the chart's root. The first three give nothing unless podinit.enabled is set. */}}

{{/* Fields of the pod. In a pod that has init containers or volumes already, add to its lists. */}}
{{- define "podinit.pod" -}}
{{- with .Values.podinit }}{{ if .enabled -}}
initContainers:
  - name: podinit
    image: {{ required "podinit.image is needed" .image | quote }}
    args:
      - render
      {{- range .selector | default (list) }}
      - {{ quote . }}
      {{- else }}{{ fail "podinit.selector is needed, such as [--nic, ens33]" }}
      {{- end }}
      - --var=NODE_IP
      - --wait={{ .wait }}
      - --via=exec
      - --output-dir=/podinit
      - --report=/dev/termination-log
    resources:
      requests: {cpu: 100m, memory: 32Mi}
      limits: {cpu: 100m, memory: 32Mi}
    securityContext:
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
      readOnlyRootFilesystem: true
      runAsNonRoot: true
      seccompProfile: {type: RuntimeDefault}
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts:
      - {name: podinit, mountPath: /podinit}
volumes:
  - {name: podinit, emptyDir: {}}
{{- end }}{{ end }}
{{- end }}

{{/* The first items of the container's command. */}}
{{- define "podinit.wrapper" -}}
{{- with .Values.podinit }}{{ if .enabled -}}
{{ concat (list "/podinit/podinit" "exec") .selector (list "--var=NODE_IP" "--") | toYaml }}
{{- end }}{{ end }}
{{- end }}

{{/* A field of the container. */}}
{{- define "podinit.mounts" -}}
{{- if .Values.podinit.enabled -}}
volumeMounts:
  - {name: podinit, mountPath: /podinit, readOnly: true}
{{- end }}
{{- end }}

{{/* $(NODE_IP) in an argument. With a second $, kubelet leaves it for podinit to fill in. */}}
{{- define "podinit.reference" -}}
{{ if .Values.podinit.enabled }}${{ end }}$(NODE_IP)
{{- end }}
