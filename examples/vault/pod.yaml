# Wired by hand, because podinit needs the agent's volume. Set podinit's image before you apply it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: vault-example
data:
  agent.hcl: |
    exit_after_auth = true
    vault { address = "https://vault.example:8200" }
    auto_auth {
      method "kubernetes" {
        config = { role = "app" }
      }
    }
    template {
      destination = "/vault/secrets/db.json"
      contents    = "{{ with secret \"database/creds/app\" }}{{ .Data | toJSON }}{{ end }}"
    }
  entrypoint.sh.j2: |
    {% set db = file("/vault/secrets/db.json") | fromjson %}
    #!/bin/sh
    export DB_USER={{ db.username }} DB_PASSWORD={{ db.password }}
    exec "$@"
---
apiVersion: v1
kind: Pod
metadata:
  name: vault-example
  labels:
    app: vault-example
spec:
  terminationGracePeriodSeconds: 1
  initContainers:
    - name: vault-agent
      image: hashicorp/vault:1.20
      command: ["vault", "agent", "-config=/config/agent.hcl"]
      volumeMounts:
        - {name: config, mountPath: /config}
        - {name: secrets, mountPath: /vault/secrets}
    - name: podinit
      image: registry.example/podinit:0.5.0
      args: [render, --template, /config/entrypoint.sh.j2, --output, /podinit/entrypoint.sh]
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
        - {name: config, mountPath: /config}
        - {name: secrets, mountPath: /vault/secrets, readOnly: true}
        - {name: podinit, mountPath: /podinit}
  containers:
    - name: app
      image: busybox:1.37
      command: [/bin/sh, /podinit/entrypoint.sh, sleep, "86400"]
      volumeMounts:
        - {name: podinit, mountPath: /podinit, readOnly: true}
  volumes:
    - {name: config, configMap: {name: vault-example}}
    - {name: secrets, emptyDir: {medium: Memory}}
    - {name: podinit, emptyDir: {medium: Memory}}
