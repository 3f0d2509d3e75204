apiVersion: podinit/v1
kind: Wiring
metadata:
  name: etcd
spec:
  workload: DaemonSet/etcd
  cidr: 10.91.0.0/24
  via: exec
  mount: configmap/peers=/peers
  set:
    ETCD_LISTEN_PEER_URLS: "http://{{ ip | hostport(2380) }}"
    ETCD_INITIAL_ADVERTISE_PEER_URLS: "http://{{ ip | hostport(2380) }}"
    ETCD_INITIAL_CLUSTER: >-
      {% for peer in file("/peers/peers.json") | fromjson -%}
      {{ peer.node }}=http://{{ peer.address | hostport(2380) }}{{ "" if loop.last else "," }}
      {%- endfor %}
