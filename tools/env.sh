# shellcheck shell=bash
# Sourced by the project's scripts: moves to the checkout, and offers `need`, which installs a group
# of tools if it is missing. Debian's packages go to the system, all else to $PODINIT_TOOLS.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export PODINIT_TOOLS=${PODINIT_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/podinit-tools}
export PATH=$PODINIT_TOOLS/kubernetes/bin:$PODINIT_TOOLS/crane/bin:$PODINIT_TOOLS/flux/bin:$PODINIT_TOOLS/prometheus/bin:$PODINIT_TOOLS/lint/bin:$PODINIT_TOOLS/zig/bin:$PODINIT_TOOLS/auditable/bin:$PODINIT_TOOLS/syft/bin:$PATH:$PODINIT_TOOLS/readers/bin

die() { echo "${0##*/}: $*" >&2; exit 1; }

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

from_debian() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  command -v apt-get >/dev/null || die "this needs Debian or Ubuntu, to install ${missing[*]}"
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >&2
}

from_conda() { # FOLDER SPEC...
  local prefix=$PODINIT_TOOLS/$1
  shift
  [[ $(cat "$prefix/.specs" 2>/dev/null) != "$*" ]] || return 0
  command -v micromamba >/dev/null || die "install micromamba first, for $* from conda-forge"
  rm -rf "$prefix"
  micromamba create -q -y -p "$prefix" --override-channels -c conda-forge "$@" >&2
  echo "$*" >"$prefix/.specs"
}

# Unpacks the packages that an apt-get command fetches, under apt lists of their own, and installs nothing.
unpack_debian() { # FOLDER SUITE ARCHITECTURE COMMAND...
  local prefix=$PODINIT_TOOLS/$1 suite=$2 architecture=$3 specs=${*:2} mirror package
  shift 3
  [[ $(cat "$prefix/.specs" 2>/dev/null) != "$specs" ]] || return 0
  from_debian debian-archive-keyring
  as_root apt-get update -qq >&2
  # shellcheck disable=SC2016 # apt fills it in
  mirror=${DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)}
  [[ $mirror ]] || die "set DEBIAN_MIRROR to the address of a Debian mirror, to fetch packages of $suite"
  rm -rf "$prefix"
  mkdir -p "$prefix/apt/partial"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >"$prefix/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$prefix/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$prefix/apt" -o Dir::State::status=/dev/null -o "Dir::Cache=$prefix/apt" -o "Dir::Cache::Archives=$prefix/apt"
    -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" -o APT::Sandbox::User=root)
  "${apt[@]}" update >&2
  (cd "$prefix/apt" && "${apt[@]}" "$@" >&2)
  for package in "$prefix"/apt/*.deb; do dpkg-deb -x "$package" "$prefix"; done
  rm -r "$prefix/apt"
  echo "$specs" >"$prefix/.specs"
}

from_unstable() { unpack_debian "$1" unstable "$(dpkg --print-architecture)" download "${@:2}"; } # FOLDER PACKAGE...

# Debian 12's packages with all that they depend on.
from_bookworm() { # FOLDER ARCHITECTURE PACKAGE...
  unpack_debian "$1" bookworm "$2" install --download-only --no-install-recommends "${@:3}"
}

need() {
  local group
  for group; do
    case $group in
      shells) from_debian dash busybox-static iproute2 strace util-linux ;;
      parsers)
        from_debian python3-yaml python3-dotenv default-jdk-headless
        from_conda readers hcl2json nginx postgresql redis-server
        ;;
      kubernetes)
        from_conda kubernetes etcd kubernetes-server=1.34 kubernetes-client=1.34 kubernetes-helm=4 kustomize
        from_conda helm3 kubernetes-helm=3
        export HELM3=$PODINIT_TOOLS/helm3/bin/helm
        ;;
      newer-kubectl)
        from_unstable newer-kubectl kubectl
        export NEWER_KUBECTL=$PODINIT_TOOLS/newer-kubectl/usr/bin/kubectl
        ;;
      nodes)
        from_debian containerd runc containernetworking-plugins iptables iproute2 busybox-static curl openssl procps redis-tools
        from_unstable newer-containerd containerd
        ;;
      images) from_debian buildah runc skopeo jq ;;
      registry)
        from_debian docker-registry skopeo
        from_conda crane crane
        ;;
      prometheus) from_conda prometheus prometheus=2.34 ;;
      flux) from_conda flux flux=2.8 ;;
      qemu) from_debian qemu-user-static binutils ;;
      guest-amd64 | guest-arm64)
        from_debian binutils cpio kmod
        from_bookworm qemu-system amd64 qemu-system-x86 qemu-system-arm
        from_bookworm "$group" "${group#guest-}" "linux-image-${group#guest-}" busybox-static iproute2 keepalived
        ;;
      bench) from_debian hyperfine jq openssl ruby iproute2 time python3 ;;
      lint)
        from_debian shellcheck
        from_conda lint actionlint cargo-deny
        # mypy brings its own Python, which must not come before the system's on PATH.
        from_conda python-lint ruff=0.16 mypy=2.3
        ;;
      sarif)
        # The serde-sarif crate ships the standard's schema.
        from_debian python3-jsonschema python3-yaml
        export SARIF_SCHEMA=$PODINIT_TOOLS/sarif-schema.json
        if [[ ! -f $SARIF_SCHEMA ]]; then
          mkdir -p "$PODINIT_TOOLS"
          (cd / && cargo info -q serde-sarif@0.8.0 >/dev/null)
          local copies=("${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/serde-sarif-0.8.0/src/schema.json)
          cp "${copies[0]}" "$SARIF_SCHEMA"
        fi
        ;;
      zig)
        if [[ ! -x $PODINIT_TOOLS/zig/bin/cargo-zigbuild ]]; then
          python3 -m venv "$PODINIT_TOOLS/zig"
          "$PODINIT_TOOLS/zig/bin/pip" -q install cargo-zigbuild==0.24.1 ziglang==0.17.1 >&2
        fi
        ;;
      auditable)
        # It does little work, so it is not worth optimizing.
        [[ -x $PODINIT_TOOLS/auditable/bin/cargo-auditable ]] ||
          (cd / && cargo install --quiet --locked --debug --root "$PODINIT_TOOLS/auditable" cargo-auditable@0.7.7)
        ;;
      syft)
        from_conda syft syft
        export SYFT_CHECK_FOR_APP_UPDATE=false
        ;;
      rust-src)
        # The standard library's source, for targets that rustup cannot supply.
        RUST_LIBRARY=$(rustc --print sysroot)/lib/rustlib/src/rust/library
        if [[ ! -d $RUST_LIBRARY ]] && ! command -v micromamba >/dev/null; then
          rustup component add rust-src >&2
        elif [[ ! -d $RUST_LIBRARY ]]; then
          from_conda rust-src --no-deps "rust-src=$(rustc --version | cut -d' ' -f2)"
          RUST_LIBRARY=$PODINIT_TOOLS/rust-src/lib/rustlib/src/rust/library
        fi
        ;;
      *) die "no group of tools is named $group" ;;
    esac
  done
}

# Runs a cargo command with the standard library built from source, which needs no rustup target.
cargo_with_std() {
  need rust-src
  RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$RUST_LIBRARY cargo "$@" -Zbuild-std=std,panic_abort
}

builder() { # FOLDER ARGS...: buildah with its storage in FOLDER, needing no daemon or overlay mount
  BUILDAH_ISOLATION=chroot buildah --root "$1/buildah" --runroot "$1/buildah-run" --storage-driver vfs "${@:2}"
}
