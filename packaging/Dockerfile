# From the top of the source tree: docker build -f packaging/Dockerfile -t pitviper .
FROM debian:bookworm-slim AS build
WORKDIR /source
COPY tools/install-packages tools/
RUN tools/install-packages build
COPY . .
RUN make install PREFIX=/opt/pitviper CMAKE_FLAGS=-DCMAKE_BUILD_TYPE=Release

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libbpf1 libcurl4 libdw1 libelf1 \
        libjansson4 liblzma5 libminizip1 libncursesw6 libxxhash0 libzstd1 zlib1g \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/pitviper /usr/local
RUN pitviper --version && pitviper-push --help >/dev/null

# It stays root: Docker and Kubernetes give no ambient capabilities, so another user would have
# none. The uploader runs as user 65534.
ENTRYPOINT ["/usr/local/bin/pitviper"]
CMD ["agent", "--help"]
