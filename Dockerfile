FROM rust:1.100-trixie AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked && strip target/release/scanlab

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home --home-dir /data scanlab \
    && install -d -m 700 -o scanlab /data
COPY --from=build /source/target/release/scanlab /usr/local/bin/scanlab
USER 10001
# The secret key is made here, and so is the database if it is SQLite.
WORKDIR /data
VOLUME /data
ENV SCANLAB_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["scanlab"]
CMD ["serve"]
