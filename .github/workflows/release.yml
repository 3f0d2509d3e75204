name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write
  packages: write
  id-token: write
  attestations: write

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
          sudo env "PATH=$PATH" "HOME=$HOME" "DEBIAN_MIRROR=${{ vars.DEBIAN_MIRROR }}" tests/shipping/run

      # An image's digest is the hash of its index, so attesting that file attests the image.
      - name: Write out each image's index
        run: |
          for image in dist/release/*-image.tar; do
            skopeo inspect --raw "oci-archive:$image" >"$RUNNER_TEMP/$(basename "$image" .tar).index"
          done

      # In a private repository this step can fail, and it must not stop the release there.
      - name: Attest where all of it was built
        continue-on-error: ${{ github.event.repository.private }}
        uses: actions/attest-build-provenance@v3
        with:
          subject-path: |
            dist/release/podinit-*
            dist/bin/*/podinit
            ${{ runner.temp }}/*.index

      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          version=${GITHUB_REF_NAME#v}
          skopeo login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          for tag in "$version" "$version-slim"; do
            skopeo copy --all --preserve-digests "oci-archive:dist/release/podinit-$tag-image.tar" "docker://ghcr.io/${GITHUB_REPOSITORY,,}:$tag"
          done
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/release/*
