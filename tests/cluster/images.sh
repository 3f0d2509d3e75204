# shellcheck shell=bash
# The cluster's images. None can be pulled there, so each name that the examples use gets a stand-in.

images() { builder "$CLUSTER" "$@"; }

archive() { # CONTAINER NAME
  images commit --quiet "$1" "docker-archive:$CLUSTER/images/${2//[^a-z0-9]/-}.tar:$2" >/dev/null
}

script() { # PATH BODY
  printf '#!/bin/sh\n%s\n' "$2" | install -D /dev/stdin "$1"
}

build_stand_ins() {
  local container root idle='trap exit TERM; sleep 86400 & wait'
  mkdir "$CLUSTER/images"

  container=$(images from scratch)
  images copy --quiet "$container" /bin/busybox /httpd
  images config --entrypoint '["/httpd"]' "$container"
  archive "$container" registry.example/distroless-httpd:1.0

  container=$(images from scratch)
  images copy --quiet "$container" "$(command -v etcd)" /usr/local/bin/etcd
  archive "$container" registry.example/etcd:3

  container=$(images from scratch)
  root=$(images mount "$container")
  install -D /bin/busybox "$root/bin/busybox"
  chroot "$root" /bin/busybox --install -s /bin
  images config --env PATH=/bin --cmd '["sleep", "86400"]' "$container"
  archive "$container" registry.example/pause:1.0
  images config --cmd '["sh"]' "$container"
  archive "$container" docker.io/library/busybox:1.37
  images config --user 1234 "$container"
  archive "$container" registry.example/non-root:1
  images config --user '' "$container"

  script "$root/csi-isilon" "$idle"
  script "$root/usr/src/multus-cni/bin/multus-daemon" "$idle"
  script "$root/usr/src/multus-cni/bin/multus-shim" 'exit 0'
  script "$root/bin/vault" "cat >/vault/secrets/db.json <<'END'
{\"username\": \"app\", \"password\": \"it's \$(not) \`run\`\"}
END"
  for name in registry.example/csi-isilon:1.0 registry.example/multus:thick docker.io/hashicorp/vault:1.20; do
    archive "$container" "$name"
  done

  # Debian's redis-server is this program under another name.
  install /usr/bin/redis-check-rdb "$root/bin/redis-server"
  install /usr/bin/redis-cli "$root/bin"
  ldd "$root"/bin/redis-{server,cli} | grep -oP '/\S+(?= \(0x)' | sort -u | xargs cp --dereference --parents --target-directory "$root"
  install -d -m 1777 "$root/tmp"
  # shellcheck disable=SC2016 # the script expands them
  script "$root/bin/redis-exporter" 'until redis-cli -u "$REDIS_ADDR" ping >/tmp/health; do sleep 1; done
trap exit TERM; httpd -f -h /tmp -p "${1#*=}" & wait'
  archive "$container" registry.example/redis:7
  archive "$container" registry.example/redis-exporter:1
}

# Pods run the slim build, which shows that it has all that they need.
build_podinit() {
  rm -f "$CLUSTER/podinit.tar"
  images build --quiet --target prebuilt --build-arg BINARY=dist/bin/amd64-slim/podinit --tag podinit . >/dev/null
  images push --quiet podinit "docker-archive:$CLUSTER/podinit.tar:registry.example/podinit:0.5.0"
}
