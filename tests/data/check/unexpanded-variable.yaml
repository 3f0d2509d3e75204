kind: Pod
metadata: {name: a}
spec:
  volumes: [{name: scripts, emptyDir: {}}]
  containers:
    - name: none
      image: a
      env: &env [{name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}, {name: LATER, value: "${LATER}"}]
    - {name: in-args, image: a, env: *env, command: [agent], args: ["--advertise=${IP}"]} # finds: unexpanded-variable, ${IP} as plain text, $(IP)
    - {name: in-command, image: a, env: *env, command: [/bin/shard, "${IP}:80"]} # finds: unexpanded-variable, ${IP}
    - {name: behind-an-init, image: a, env: *env, command: [tini, --, agent, "${IP}"]} # finds: unexpanded-variable, ${IP}
    - {name: no-command, image: a, env: *env, args: ["${IP}"]}
    - {name: shell, image: a, env: *env, command: [/bin/sh, -c, "${IP}"]}
    - {name: shell-behind-an-init, image: a, env: *env, command: [tini, --, bash, -ec, "${IP}"]}
    - {name: script, image: a, env: *env, command: [/docker-entrypoint, "${IP}"]}
    - {name: mounted, image: a, env: *env, command: [/s/go, "${IP}"], volumeMounts: [{name: scripts, mountPath: /s}]}
    - {name: spring, image: a, env: *env, command: [java, "--server.address=${IP}"]}
    - {name: versioned, image: a, env: *env, command: [python3, "${IP}"]}
    - {name: not-its-own, image: a, env: *env, command: [agent, "${HOST}", "${IP2}", "$(IP)"]}
    - {name: escaped, image: a, env: *env, command: [agent, "$${IP}"]}
    - {name: for-envsubst, image: a, env: *env, command: [agent, "${LATER}"]}
    - {name: config, image: a, env: *env, command: [agent, "listen: ${IP}"]}
