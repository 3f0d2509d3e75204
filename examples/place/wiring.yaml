apiVersion: podinit/v1
kind: Wiring
metadata:
  name: config
spec:
  cidr: 10.91.0.0/24
  via: none
  template: app.conf.j2
  targets:
    - workload: plain
      place: app.conf=/etc/app/app.conf
    - workload: configured
      place: /etc/app
