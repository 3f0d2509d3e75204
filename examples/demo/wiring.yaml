apiVersion: podinit/v1
kind: Wiring
metadata:
  name: storage
spec:
  cidr: 10.91.0.0/24
  targets:
    - workload: DaemonSet/demo
      var: NODE_IP
