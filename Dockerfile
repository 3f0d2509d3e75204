# tools/build-image IMAGE          the slim image as a release has it, through the `prebuilt` target
# docker build --target slim .     the same commands with stable Rust alone, in a larger binary
# docker build .                   every command, likewise
ARG BUILDER=docker.io/library/rust:1-alpine

FROM ${BUILDER} AS source
# Older rust:alpine images lack the C runtime's start files.
RUN if command -v apk >/dev/null; then apk add --no-cache musl-dev; fi
WORKDIR /src
COPY Cargo.toml Cargo.lock ./
COPY src src
COPY templates templates
COPY tools/build-native tools/

FROM source AS build-full
RUN tools/build-native /podinit release

FROM source AS build-slim
RUN tools/build-native /podinit slim --no-default-features

FROM scratch AS settings
ENV PATH=/usr/local/bin
USER 65532:65532
ENTRYPOINT ["podinit"]

FROM settings AS prebuilt
ARG BINARY=dist/bin/amd64/podinit
COPY ${BINARY} /usr/local/bin/podinit

FROM settings AS slim
COPY --from=build-slim /podinit /usr/local/bin/podinit

FROM settings AS full
COPY --from=build-full /podinit /usr/local/bin/podinit
