# SPDX-License-Identifier: MIT
# An image whose etapd watches its host, with no module. docs/containers.md says how to run it.
ARG BASE=debian:12-slim

FROM $BASE AS build
RUN apt-get update && apt-get install -qy --no-install-recommends make
COPY . /src
RUN make -C /src deb

# To use packages that are built already, give `--build-context packages=build/deb`.
FROM scratch AS packages
COPY --from=build /src/build/deb/*.deb /

FROM $BASE
RUN --mount=type=bind,from=packages,target=/packages \
	apt-get update && \
	apt-get install -qy --no-install-recommends ca-certificates /packages/etap_*.deb /packages/libetap1_*.deb && \
	rm -rf /var/lib/apt/lists/*
CMD ["etapd", "--foreground", "--config", "/etc/etap/etapd.conf"]
