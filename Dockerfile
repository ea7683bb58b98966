FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package gemmcrowd --package gemmcrowd-server

FROM debian:bookworm-slim AS volunteer
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates ocl-icd-libopencl1 pocl-opencl-icd \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home gemmcrowd
COPY --from=build /source/target/release/gemmcrowd /usr/local/bin/
USER gemmcrowd
ENTRYPOINT ["gemmcrowd"]

# Trixie has the pg_dump of Postgres 17, which `backup` needs for the database in docker-compose.yml.
FROM debian:trixie-slim AS server
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl postgresql-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home gemmcrowd
COPY --from=build /source/target/release/gemmcrowd-server /usr/local/bin/
USER gemmcrowd
WORKDIR /home/gemmcrowd
ENV GEMMCROWD_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["gemmcrowd-server"]
CMD ["serve"]
