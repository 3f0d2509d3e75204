apiVersion: podinit/v1
kind: Wiring
metadata:
  name: isilon
spec:
  workload: DaemonSet/isilon-node # RELEASE-node
  container: driver
  nic: [ens33, enp5s0]
  var: X_CSI_NODE_IP
  via: env-file
