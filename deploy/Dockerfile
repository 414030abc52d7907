# After ./dev package:  docker build --file deploy/Dockerfile --tag rowferry .
FROM debian:12-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/*
ADD build/rowferry-*.tar.gz /opt/
RUN ln -s /opt/rowferry-*/bin/rowferry /usr/local/bin/ \
    && install --directory --owner 10001 /var/lib/rowferry
ENV ROWFERRY_STATE_DIR=/var/lib/rowferry
USER 10001
ENTRYPOINT ["rowferry"]
