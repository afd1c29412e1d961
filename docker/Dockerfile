# Build the binary first: scripts/build docker/paddock
# BASE is any image that has apt, or bubblewrap.
ARG BASE=debian:13-slim
FROM $BASE

RUN command -v bwrap || { \
      apt-get update && apt-get install -y --no-install-recommends bubblewrap && rm -rf /var/lib/apt/lists/*; \
    }
# Any user may own what is under /state, since the container runs as the owner of the served files.
RUN mkdir -m 1777 /state
COPY paddock /usr/local/bin/paddock

# The page must listen beyond the container's loopback to be published. Publish it on the host's loopback only.
ENV HOME=/state PADDOCK_APPROVE_HOST=0.0.0.0 PADDOCK_APPROVE_URL=http://127.0.0.1:8787
USER 1000:1000
ENTRYPOINT ["paddock"]
CMD ["mcp", "serve", "--root", "/files"]
