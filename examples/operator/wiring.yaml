apiVersion: podinit/v1
kind: Wiring
metadata:
  name: storage
spec:
  workload: DaemonSet/demo
  cidr: 10.91.0.0/24
  var: NODE_IP
