name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write
  packages: write

jobs:
  checks:
    uses: ./.github/workflows/ci.yml

  release:
    needs: checks
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4

      - name: Install Rust
        run: |
          rustup toolchain install 1.95.0 --profile minimal --component rust-src
          rustup default 1.95.0

      - name: Check that the tag is the crate's version
        run: test "$GITHUB_REF_NAME" = "v$(cargo pkgid | sed 's/.*[#@]//')"

      - name: Install micromamba
        uses: mamba-org/setup-micromamba@v2

      - name: Build the archives and the images, and try each
        run: |
          # Ubuntu restricts the user namespaces that buildah uses.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          git config --global --add safe.directory '*'
          sudo env "PATH=$PATH" "HOME=$HOME" tests/shipping/run

      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          version=${GITHUB_REF_NAME#v}
          skopeo login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          for tag in "$version" "$version-slim"; do
            skopeo copy --all "oci-archive:dist/release/podinit-$tag-image.tar" "docker://ghcr.io/${GITHUB_REPOSITORY,,}:$tag"
          done
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/release/*
