apiVersion: podinit/v1
kind: Wiring
metadata: {name: stored}
spec:
  image: p:1
  cidr: [10.91.0.0/24, 10.92.0.0/24]
  exclude: 10.91.0.100
  wait: 2m
  pullPolicy: Never
  pullSecret: [a, b]
  resources: {requests: {memory: 64Mi}, cpu: 0.2}
  seccomp: none
  mount: secret/db=/db
  targets:
    - {workload: DaemonSet/node, container: app, var: [A, B], configmap: t, mode: 0440}
    - workload: StatefulSet/etcd*
      nicRegex: e.*
      mac: 02:00:00:00:00:10
      family: 6
      via: exec
      mount: []
      resources: none
      set: {Z: "{{ ip | hostport(2380) }}", N: on}
    - {workload: [job/test], defaultRoute: true, via: env-file, template: t/a.conf, entrypoint: [/a, -b]}
