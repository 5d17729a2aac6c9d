# From the repository's root: docker build -f deploy/Dockerfile -t flink-admission:0.1.0 .
# deploy/image builds the same image without Docker.
FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
# With --target, the flag leaves build scripts and macros alone, which cannot be linked statically.
RUN host=$(rustc --print host-tuple) && \
    RUSTFLAGS='-C target-feature=+crt-static' cargo build --release --locked --target "$host" && \
    cp "target/$host/release/flink-admission" /

# The binary holds its own CA roots.
FROM scratch
COPY --from=build /flink-admission /
USER 65532:65532
ENTRYPOINT ["/flink-admission"]
