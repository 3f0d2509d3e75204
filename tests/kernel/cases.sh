# shellcheck shell=dash
# shellcheck disable=SC2016,SC2034,SC2086 # some variables hold several words, and some are for harness.sh or another shell
# Nodes with bonds, VLANs, VRFs and tunnels, and what podinit must say on each. The expectations are model-labelled.
# harness.sh has `gives`, `refuses` and the other checks. WITNESS is what `ip route get` needs to see the same route.
# UNDER is a command that starts podinit.

S=10.91.0.11 NET=10.91.0.0/24 VIP=10.91.0.100 FAR=10.91.0.50

up() { # LINK ADDRESS...
  local link="$1" address
  shift
  ip link set "$link" up
  for address; do ip addr add "$address" dev "$link"; done
}
cable() { ip link add "$1" type veth peer name "$1" netns switch && sw link set "$1" up; }
nic() { cable "$1" && up "$@" && eventually has_carrier "$1"; }
dummy() { ip link add "$1" type dummy && up "$@"; }
mgmt() { nic eno1 10.90.0.11/24 && ip route add default via 10.90.0.1; }
new_bond() {
  ip link add bond0 type bond miimon 100 mode "$@"
  for member in ens1 ens2; do cable $member && ip link set $member master bond0; done
  up bond0
}
bond() { new_bond "$@" && eventually has_carrier bond0; }
vlan() { ip link add link bond0 name "bond0.$1" type vlan id "$1" && up "bond0.$1" ${2:-}; }
vrf() { ip link add "$1" type vrf table "$2" && up "$1"; }
member() { local vrf="$1" && shift && cable "$1" && ip link set "$1" master "$vrf" && up "$@" && eventually has_carrier "$1"; }
blue() { vrf blue 1010 && member blue ens1 "$@"; }
vrrp() { ip link add vrrp.51 link ens1 address 00:00:5e:00:01:33 type macvlan mode private && up vrrp.51 "$@"; }
unplug() { for link; do sw link set "$link" down; done; }
mac() { cat "/sys/class/net/$1/address"; }

# Bonds, bridges and VLANs

case_bond_active_backup() {
  bond active-backup && up bond0 $S/24 && ip route add default via 10.91.0.1
  gives $S --nic bond0
  gives $S --cidr $NET
  gives $S --default-route
  gives $S --route-to $FAR
  for name in ens1 'ens*'; do refuses '--nic bond0' --nic "$name"; done
}

case_bond_lacp() {
  new_bond 802.3ad lacp_rate fast min_links 2 && up bond0 $S/24
  sw link add po1 type bond mode 802.3ad miimon 100 lacp_rate fast
  for member in ens1 ens2; do unplug $member && sw link set $member master po1; done
  sw link set po1 up
  gives $S --nic bond0 --wait 30s
  unplug ens2 && eventually lacks_carrier bond0
  refuses carrier --nic bond0
}

case_bond_without_a_lease() {
  bond active-backup && vlan 91
  refuses 'DHCP' --nic bond0
  refuses '--nic bond0' --nic ens1
}

case_bond_without_carrier() {
  mgmt && bond active-backup && up bond0 10.92.0.11/24 && vlan 91 $S/24
  unplug ens1 ens2 && eventually lacks_carrier bond0.91
  for selector in '--nic bond0' '--nic bond0.91' "--cidr $NET" "--route-to $FAR" '--nic bond0,eno1'; do
    refuses carrier $selector
  done
}

case_vlans_on_a_bond() {
  bond active-backup && vlan 90 10.90.0.11/24 && vlan 91 $S/24 && ip addr add fd91::11/64 dev bond0.91
  for selector in '--nic bond0.91' "--cidr $NET" "--route-to $FAR"; do gives $S $selector; done
  gives fd91::11 --nic bond0.91 --family 6 --wait 20s
  refuses 'equally well' --nic 'bond0*'
  refuses '--nic bond0.90' --nic bond0
  refuses '--nic bond0.91' --nic bond0 --cidr $NET && never_said bond0.90
}

case_hint_follows_masters_and_vlans() {
  bond active-backup && vlan 91 $S/24
  for name in bond0 ens1; do
    refuses '--nic bond0.91' --nic $name && never_said DHCP && never_said '--nic bond0:'
  done
  ip addr flush dev bond0.91 && ip link add br91 type bridge && ip link set bond0.91 master br91 && up br91 $S/24
  eventually has_carrier br91
  refuses '--nic br91' --nic ens1
  vrf blue 10 && ip link set br91 master blue
  refuses '--nic br91' --nic ens2 && never_said '--nic blue'
}

case_hint_ignores_peers_and_vips() {
  nic ens1 && vrrp $VIP/24
  refuses DHCP --nic ens1 && never_said vrrp.51
  ip link add left type veth peer name right && up left && up right $S/24
  refuses DHCP --nic left && never_said right
}

case_mac_of_a_bond() {
  bond active-backup && vlan 91 $S/24
  gives $S --mac "$(mac bond0)"
  up bond0 10.90.0.11/24
  refuses 'equally well' --mac "$(mac bond0)"
  gives $S --mac "$(mac bond0)" --cidr $NET
}

# Only a real NIC has a permanent address, so this takes the guest's two.
case_permanent_mac_of_a_member() {
  ip link add bond0 type bond miimon 100 mode active-backup
  for member in eth0 eth1; do nsenter -t 1 -n /sbin/ip link set $member netns $$; done
  first=$(mac eth0) second=$(mac eth1)
  for member in eth0 eth1; do ip link set $member master bond0; done
  up bond0 $S/24 && eventually has_carrier bond0
  gives $S --mac "$first"
  refuses '--nic bond0' --mac "$second"
  ip addr flush dev bond0 && vlan 91 $S/24
  refuses '--nic bond0.91' --mac "$second"
}

case_former_mac_of_a_member() {
  bond active-backup && up bond0 $S/24
  cable ens3 && former=$(mac ens3) && ip link set ens3 master bond0
  refuses '--nic bond0' --mac "$former"
}

# Fails over, loses both members for some seconds, and comes back.
flap() {
  unplug ens1 && sleep 1 && unplug ens2 && eventually lacks_carrier bond0 && sleep "$1"
  sw link set ens1 up && sw link set ens2 up && eventually has_carrier bond0
}

case_failover_under_ip_watch() {
  mgmt && bond active-backup && vlan 91 $S/24
  podinit ip --nic bond0.91 --watch >seen 2>stderr &
  eventually test -s seen && flap 2
  ip addr del $S/24 dev bond0.91 && up bond0.91 10.91.0.12/24
  eventually grep -q 10.91.0.12 seen && kill $!
  [ "$(xargs <seen)" = "$S 10.91.0.12" ] || fail "$S and then 10.91.0.12" "$(cat seen stderr)"
}

case_failover_under_exec_watch() {
  mgmt && bond active-backup && up bond0 $S/24
  podinit exec --nic bond0 --watch -- sh -c 'touch started; exec sleep 90' 2>stderr &
  eventually test -e started && flap 7
  kill -0 $! || fail 'no restart for a failover' "$(cat stderr)"
  ip addr del $S/24 dev bond0 && up bond0 10.91.0.12/24
  wait $!
  [ $? = 75 ] || fail 'exit 75 for a new address' "$(cat stderr)"
}

case_bond_and_vlan_come_late() {
  mgmt
  for selector in '--nic bond0.91' "--cidr $NET" "--route-to $FAR"; do podinit ip $selector --wait 60s >>seen 2>>stderr & done
  bond active-backup updelay 500 && unplug ens1 ens2 && eventually lacks_carrier bond0
  vlan 91 && eventually lacks_carrier bond0.91 && up bond0.91 $S/24 && sleep 1
  [ ! -s seen ] || fail 'nothing before the carrier' "$(cat seen)"
  sw link set ens2 up && wait
  [ "$(xargs <seen)" = "$S $S $S" ] || fail "$S three times" "$(cat seen stderr)"
}

# VRFs. ifupdown2 and the kernel's own guide give a VRF's device 127.0.0.1 and ::1.

case_vrf_default_route() {
  vrf mgmt 1010 && up mgmt 127.0.0.1/8 && member mgmt eno1 10.90.0.11/24 && nic ens1 $S/24
  ip route add default via 10.90.0.1 vrf mgmt
  refuses 'VRF mgmt' --default-route
  ip route add default via 10.91.0.1 metric 100
  gives $S --default-route
  ip route add default dev mgmt metric 50
  gives 10.90.0.11 --default-route
  ip route del default vrf mgmt
  refuses 'leads into a VRF' --default-route
}

case_vrf_with_no_route_into_it() {
  mgmt && blue $S/24
  gives $S --cidr $NET
  gives $S --nic ens1
  refuses '--nic ens1' --route-to $FAR
  ip rule add to $NET lookup 1010 pref 100
  gives $S --route-to $FAR
}

case_vrf_with_a_route_into_it() {
  mgmt && blue $S/24 && up blue 127.0.0.1/8 ::1/128 && ip addr add fd91::11/64 dev ens1 nodad
  for network in $NET 10.92.0.0/24 fd91::/64; do ip route add $network dev blue; done
  WITNESS='vrf blue'
  gives $S --route-to $FAR
  gives fd91::11 --route-to fd91::50
  refuses 'leads into a VRF' --route-to 10.92.0.50
  ip route add unreachable default vrf blue metric 4278198272
  refuses 'leads into a VRF' --route-to 10.92.0.50
  ip route add default via 10.91.0.1 vrf blue
  gives $S --route-to 10.92.0.50
  ip route replace default dev blue
  refuses 'only the default route' --route-to 10.93.0.50
  ip route del $NET dev blue
  gives $S --route-to $FAR
}

case_vrf_leads_into_another() {
  blue $S/24 && vrf red 20 && up red 127.0.0.1/8
  ip route add $NET dev red && ip route add $NET dev blue vrf red
  WITNESS='vrf blue'
  gives $S --route-to $FAR
  ip route add 10.92.0.0/24 dev red && ip route add 10.92.0.0/24 dev blue vrf red && ip route add 10.92.0.0/24 dev red vrf blue
  refuses 'leads into a VRF' --route-to 10.92.0.50
}

case_vrf_route_comes_late() {
  blue && up blue 127.0.0.1/8 && ip route add default dev blue
  for selector in --default-route "--route-to $FAR"; do podinit ip $selector --wait 60s >>seen 2>>stderr & done
  eventually sh -c '[ "$(grep -c waiting stderr)" = 2 ]'
  up ens1 $S/24 && ip route add default via 10.91.0.1 vrf blue && wait
  [ "$(xargs <seen)" = "$S $S" ] || fail "$S twice" "$(cat seen stderr)"
}

case_vrf_named() {
  blue $S/24 && up blue 127.0.0.1/8 ::1/128
  refuses '--nic ens1' --nic blue
  refuses "a VRF's own loopback" --nic blue --family 6
  refuses "a VRF's own loopback" --cidr 127.0.0.0/8
  up blue 10.255.0.11/32
  gives 10.255.0.11 --nic blue
}

case_vrf_member_without_a_lease() {
  blue && up blue 10.255.0.11/32 && member blue ens2 10.92.0.11/24
  refuses DHCP --nic ens1 && never_said '--nic blue' && never_said ens2
}

case_vrfs_share_a_subnet() {
  nic eno1 10.91.0.12/24 && blue $S/32
  # A node's own /32 has a route to its gateway.
  ip route add 10.91.0.1 dev ens1 vrf blue
  gives $S --nic ens1
  refuses 'equally well' --cidr $NET
  ip link set eno1 master blue
  refuses 'a VIP' --nic ens1
  ip link set ens1 nomaster && ip route replace 10.91.0.1 dev ens1
  gives $S --nic ens1
}

case_vrf_is_told_of() {
  mgmt && blue $S/24
  expect 0 $S 'in VRF blue' ip --nic ens1 --explain
  expect 0 $S 'in VRF blue' exec --nic ens1 -- echo '$(X_NODE_IP)'
  expect 0 $S 'in VRF blue' exec --nic eno1 --set "A={{ find_ip(nic='ens1') }}" -- echo '$(A)'
  expect 0 '' '' render --nic ens1 --output-dir . --report report
  grep -q 'in VRF blue' report || fail 'the report to name the VRF' "$(cat report)"
  expect 0 10.90.0.11 '' exec --nic eno1 -- echo '$(X_NODE_IP)' && never_said VRF
  timeout 5 httpd -f -p $S:8080 2>&1 | grep -q bind || fail 'a plain bind to fail' 'a server'
}

serve() { # HOW...
  echo hi >index.html
  "$@" httpd -f -p $S:8080 &
  eventually "$@" wget -q -O /dev/null http://$S:8080/ 2>/dev/null
}

case_vrf_probe() {
  mgmt && blue $S/24 && serve /sbin/ip vrf exec blue
  expect 0 '' '' probe --nic ens1 --port 8080 --timeout 10s
  expect 0 '' '' probe --nic ens1 --port 8080 --timeout 10s --path /
  expect 1 '' 'HTTP status 404' probe --nic ens1 --port 8080 --timeout 10s --path /absent
  # In a user namespace of its own, it has no capability over this network.
  UNDER='/sbin/ip vrf exec blue unshare --user'
  expect 0 '' '' probe --nic ens1 --port 8080 --timeout 10s
  expect 1 '' NET_RAW probe --nic eno1 --port 8080 --timeout 10s
  kill $!
}

case_vrf_probe_stays_off_another_host() {
  mgmt && blue $S/24 && sw addr add 10.90.0.1/24 dev eno1 && sw addr add $S/32 dev eno1
  serve /sbin/ip netns exec switch
  wget -q -O /dev/null http://$S:8080/ || fail 'the main table to reach the other host' 'no answer'
  expect 1 '' 'in VRF blue' probe --nic ens1 --port 8080 --timeout 10s
  expect 1 '' 'in VRF blue' probe --nic ens1 --port 8080 --timeout 10s --path /
  kill $!
}

case_probe_starts_inside_a_vrf() {
  nic eno1 $S/24 && blue 10.92.0.11/24 && sw addr add 10.92.0.1/24 dev ens1 && sw addr add $S/32 dev ens1
  ip route add default via 10.92.0.1 vrf blue
  # As ifupdown2 does, so that the VRF's table comes before the node's own addresses.
  ip rule add pref 32765 table local && ip rule del pref 0
  serve /sbin/ip netns exec switch
  /sbin/ip vrf exec blue wget -q -O /dev/null http://$S:8080/ || fail 'the VRF to reach the other host' 'no answer'
  UNDER='/sbin/ip vrf exec blue'
  expect 1 '' refused probe --nic eno1 --port 8080 --timeout 10s
  kill $! && serve env
  expect 0 '' '' probe --nic eno1 --port 8080 --timeout 10s
  kill $!
}

# VIPs

case_vrrp_macvlan() {
  nic ens1 $S/24 && vrrp $VIP/32
  for selector in "--cidr $NET" '--nic ens1' "--route-to $FAR"; do gives $S $selector; done
  gives $VIP --nic vrrp.51
  gives $VIP --cidr $VIP
  ip addr flush dev vrrp.51 && up vrrp.51 $VIP/24
  gives $S --cidr $NET
  refuses VRRP --nic 'vrrp*'
  refuses VRRP --mac 00:00:5e:00:01:33
  ip addr del $S/24 dev ens1
  refuses VRRP --cidr $NET
  refuses VRRP --route-to $FAR
  up ens1 10.90.0.11/24
  refuses VRRP --route-to $FAR
  # The lease has come anew, so the VIP's route is the first.
  up ens1 $S/24 && WITNESS='oif ens1'
  gives $S --route-to $FAR
  ip addr flush dev ens1 && up ens1 $S/32 && ip route add 10.91.0.1 dev ens1
  gives $S --nic ens1
}

case_keepalived() {
  nic ens1 $S/24 && ip addr add fd91::11/64 dev ens1 nodad
  cat >keepalived.conf <<END
global_defs {
  vrrp_version 3
}
vrrp_instance four {
  interface ens1
  use_vmac
  virtual_router_id 51
  advert_int 0.5
  virtual_ipaddress {
    $VIP/24
  }
}
vrrp_instance six {
  interface ens1
  use_vmac vrrp6.51
  virtual_router_id 51
  advert_int 0.5
  virtual_ipaddress {
    fd91::100/64
  }
}
END
  keepalived --dont-fork --vrrp --use-file "$PWD/keepalived.conf" --pid "$PWD/pid" --vrrp_pid "$PWD/vrrp-pid" &
  eventually test -e /sys/class/net/vrrp6.51 && eventually has_address vrrp.51 $VIP && eventually has_address vrrp6.51 fd91::100
  for selector in "--cidr $NET" '--nic *' "--route-to $FAR"; do (set -f && gives $S $selector); done
  gives fd91::11 --cidr fd91::/64
  gives $VIP --nic vrrp.51
  kill -STOP "$(cat vrrp-pid)" # It would give up the VIP with the lease.
  ip addr del $S/24 dev ens1
  refuses VRRP --cidr $NET
  kill -KILL "$(cat vrrp-pid)" $!
}

case_keepalived_before_the_lease() {
  mgmt && nic ens1
  cat >keepalived.conf <<END
global_defs {
  vrrp_version 3
}
vrrp_instance storage {
  interface eno1
  virtual_router_id 52
  advert_int 0.2
  virtual_ipaddress {
    $VIP dev ens1
  }
}
END
  keepalived --dont-fork --vrrp --use-file "$PWD/keepalived.conf" --pid "$PWD/pid" --vrrp_pid "$PWD/vrrp-pid" &
  local keepalived=$!
  eventually has_address ens1 $VIP
  expect 1 '' 'no route leads' ip --nic ens1
  gives $VIP --cidr $VIP
  podinit ip --nic ens1 --wait 60s >answer 2>said &
  eventually grep -q waiting said
  ip addr add $S/24 dev ens1 valid_lft 3600 preferred_lft 3600
  wait $!
  [ "$(cat answer)" = $S ] || fail 'the lease' "$(cat answer said)"
  has_address ens1 $VIP || fail 'the VIP to stay' "$(cat said)"
  kill -KILL "$(cat vrrp-pid)" $keepalived
}

case_kube_ipvs0() {
  mgmt && nic ens1 && dummy kube-ipvs0 10.96.0.1/32 10.91.0.200/32
  refuses plumbing --cidr $NET
  up ens1 $S/24 && up kube-ipvs0 $S/32
  for selector in "--cidr $NET" "--cidr $S" '--nic ens1' "--route-to $FAR"; do gives $S $selector; done
  refuses local --route-to 10.91.0.200
}

# Routed nodes

case_bgp() {
  L=10.255.0.11 HOPS='nexthop via inet6 fe80::1 dev ens1 nexthop via inet6 fe80::1 dev ens2'
  nic eno1 10.90.0.11/24 && nic ens1 && nic ens2 && dummy dummy0 $L/32
  for network in default $NET; do ip route add $network src $L $HOPS; done
  for selector in '--nic dummy0' '--cidr 10.255.0.0/24' --default-route "--route-to $FAR"; do gives $L $selector; done
  # As FRR installs routes.
  ip nexthop add id 1 via fe80::1 dev ens1 && ip nexthop add id 2 via fe80::1 dev ens2 && ip nexthop add id 3 group 1/2
  for network in default $NET; do ip route replace $network nhid 3 src $L; done
  sysctl -qw net.ipv4.nexthop_compat_mode=0
  for selector in --default-route "--route-to $FAR"; do gives $L $selector; done
}

case_ecmp() {
  nic ens1 10.1.0.1/31 && nic ens2 10.2.0.1/31
  for network in default $NET; do ip route add $network nexthop via 10.1.0.0 nexthop via 10.2.0.0; done
  for selector in --default-route "--route-to $FAR"; do refuses 'equally well' $selector; done
  ip link set ens1 down
  for selector in --default-route "--route-to $FAR"; do gives 10.2.0.1 $selector; done
}

# Tunnels

case_wireguard() {
  mgmt && ip link add wg0 type wireguard && ip addr add 10.90.0.200/32 dev wg0
  refuses down --nic wg0
  up wg0 && ip route add 10.8.0.0/24 dev wg0
  gives 10.90.0.200 --nic wg0
  gives 10.90.0.200 --route-to 10.8.0.1
  gives 10.90.0.11 --cidr 10.90.0.0/24
  # As wg-quick sends all traffic through it.
  ip route add default dev wg0 table 51820 && ip rule add not fwmark 51820 table 51820
  ip rule add table main suppress_prefixlength 0
  gives 10.90.0.11 --default-route
  refuses catch-all --route-to $FAR
}

case_tunnel_in_a_subnet() {
  nic ens1 $S/24 && ip link add flannel.1 type vxlan id 1 local $S dev ens1 dstport 8472 nolearning && up flannel.1 10.244.1.0/32
  ip link add cni0 type bridge && up cni0 10.244.1.1/24
  ip route add 10.244.2.0/24 via 10.244.2.0 dev flannel.1 onlink
  gives $S --cidr 10.0.0.0/8
  gives 10.244.1.0 --nic flannel.1
  gives 10.244.1.0 --route-to 10.244.2.5
  up tunl0 10.244.1.2/32
  gives 10.244.1.2 --nic tunl0
}

case_vip_on_a_vxlan() {
  ip link add vxlan0 type vxlan id 2 dstport 4789 && up vxlan0 $VIP/32 $S/24
  gives $S --nic vxlan0
  gives $S --route-to $FAR
}

case_ipvlan() {
  nic ens1 $S/24 && ip link add ipvl0 link ens1 type ipvlan mode l2 && up ipvl0 10.91.0.12/24
  gives $S --nic ens1
  gives 10.91.0.12 --nic ipvl0
  refuses 'equally well' --cidr $NET
}
