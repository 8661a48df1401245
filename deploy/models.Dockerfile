# Adds a folder of bundled models, so that one tag names both the code and the models.
# docker build -f deploy/models.Dockerfile --build-arg BASE=misinfo:cpu -t TAG bundles

ARG BASE=misinfo:cpu
FROM ${BASE}
COPY --chown=10001:10001 . /models
ENV HF_HUB_OFFLINE=1
