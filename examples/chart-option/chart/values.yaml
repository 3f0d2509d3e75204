image: busybox:1.37

# Gives NODE_IP the address of a chosen NIC, in place of status.hostIP.
podinit:
  enabled: false
  image: ""
  # podinit's selector flags, such as [--nic, ens33].
  selector: []
  # How long a pod waits for a late address.
  wait: 60s
