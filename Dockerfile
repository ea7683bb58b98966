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

FROM debian:bookworm-slim AS server
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd gemmcrowd
COPY --from=build /source/target/release/gemmcrowd-server /usr/local/bin/
USER gemmcrowd
ENV GEMMCROWD_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["gemmcrowd-server"]
CMD ["serve"]
