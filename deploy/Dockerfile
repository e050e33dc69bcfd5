# One image for `troth` and `troth-registry`. From the top of the checkout:
#   docker build -f deploy/Dockerfile -t troth .

FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir uv
WORKDIR /src
COPY pyproject.toml uv.lock README.md LICENSE ./
COPY peer peer
COPY registry registry
RUN UV_PROJECT_ENVIRONMENT=/opt/troth uv sync --locked --no-dev --no-editable --extra all

FROM python:3.11-slim-bookworm
# /run/troth is for a volume shared with other containers, which takes its owner from the image.
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /var/lib/troth troth \
    && install -d -o troth -g troth -m 700 /var/lib/troth /run/troth
COPY --from=build /opt/troth /opt/troth
ENV PATH=/opt/troth/bin:$PATH TROTH_HOME=/var/lib/troth
USER 10001:10001
VOLUME /var/lib/troth
EXPOSE 7400 7410
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s CMD ["troth", "status"]
CMD ["troth", "serve"]
