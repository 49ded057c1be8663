# From the project's root: docker build --file deploy/Dockerfile --tag tagweave:0.1.0 .

FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY README.md constraints.txt pyproject.toml ./
COPY clients/python clients/python
COPY services services
RUN python -m venv /opt/tagweave \
    && /opt/tagweave/bin/pip install --no-cache-dir --constraint constraints.txt .
# The models are built into the image, so that no container downloads anything.
# To change the encoder, name the old one and the new one: --build-arg ENCODERS="siglip siglip2".
ARG ENCODERS=siglip
RUN for name in $ENCODERS; do \
        TAGWEAVE_ENCODER=$name TAGWEAVE_MODELS=/opt/encoders /opt/tagweave/bin/tagweave models fetch || exit; \
    done \
    && chmod -R a+rX /opt/encoders

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --home-dir /data --no-create-home tagweave \
    && install -d -o 10001 -g 10001 -m 700 /data
COPY --from=build /opt/tagweave /opt/tagweave
COPY --from=build /opt/encoders /opt/encoders
# Nothing is written outside /data.
ENV PATH=/opt/tagweave/bin:$PATH \
    HOME=/data \
    TMPDIR=/data \
    NUMBA_CACHE_DIR=/data/kernels \
    TAGWEAVE_DATA=/data \
    TAGWEAVE_MODELS=/opt/encoders \
    HF_HUB_OFFLINE=1
USER 10001:10001
WORKDIR /data
ENTRYPOINT ["tagweave"]
CMD ["--help"]
