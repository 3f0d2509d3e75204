apiVersion: podinit/v1
kind: Wiring
metadata:
  name: storage
  annotations:
    config.kubernetes.io/function: "exec: {path: podinit, args: [patch]}"
spec:
  image: registry.example/podinit:0.5.0
  cidr: 10.91.0.0/24
  var: NODE_IP
