# From the root of the checkout: docker build -f deploy/Dockerfile -t mesos-policy-proxy .
FROM debian:12-slim AS build
WORKDIR /src
COPY deploy/packages.txt deploy/
RUN apt-get update && xargs -a deploy/packages.txt apt-get install -y --no-install-recommends
COPY . .
RUN cmake -B build && cmake --build build -j "$(nproc)" && cpack --config build/CPackConfig.cmake -B /package

FROM debian:12-slim
COPY --from=build /package/*.deb /tmp/
# A fixed number, so that volumes keep their owner from image to image.
RUN useradd --system --uid 955 --user-group --home-dir /var/lib/mesos-policy-proxy mesos-policy-proxy \
 && apt-get update && apt-get install -y --no-install-recommends ca-certificates /tmp/*.deb \
 && rm -rf /var/lib/apt/lists/* /tmp/*.deb \
 && install -d -o 955 -g mesos-policy-proxy -m 0700 /var/lib/mesos-policy-proxy
USER 955
ENV STATE_DIRECTORY=/var/lib/mesos-policy-proxy
VOLUME /var/lib/mesos-policy-proxy
EXPOSE 5055 9055
ENTRYPOINT ["/usr/bin/mesos-policy-proxy"]
CMD ["serve", "--policy", "/etc/mesos-policy-proxy/policy.yaml", "--config", "/etc/mesos-policy-proxy/config.yaml"]
