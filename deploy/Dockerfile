# docker build -f deploy/Dockerfile --target cpu -t misinfo:cpu .      (or cuda)

FROM python:3.14-slim-bookworm AS base
ENV PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore
RUN useradd --uid 10001 --user-group --home-dir /cache --no-create-home misinfo \
 && install -d -o misinfo -g misinfo /cache /models
# Everything that is written at run time goes under /cache.
ENV HOME=/cache \
    TMPDIR=/cache \
    HF_HOME=/cache/huggingface \
    MISINFO_CACHE=/cache/misinfo \
    NUMBA_CACHE_DIR=/cache/numba \
    TORCHINDUCTOR_CACHE_DIR=/cache/inductor \
    TRITON_CACHE_DIR=/cache/triton \
    MISINFO_METRICS_HOST=0.0.0.0
EXPOSE 9464
ENTRYPOINT ["misinfo-stream"]
CMD ["run"]

# Not slim: eldc has no wheel for this Python, so it is compiled here.
FROM python:3.14-bookworm AS build
WORKDIR /source
COPY constraints.txt .
RUN pip wheel -c constraints.txt --no-deps --wheel-dir /compiled eldc
COPY . .
RUN pip wheel --no-deps --wheel-dir /wheel . \
 && python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" > requirements.txt

# The dependencies' layer is built again only when one of these files changes.
FROM base AS pinned
COPY --from=build /source/requirements.txt /source/constraints.txt /compiled/*.whl /opt/
RUN pip install --no-deps /opt/*.whl

FROM pinned AS cuda
# Triton builds its kernels' launchers when the worker starts. CUDA comes with torch.
RUN apt-get update \
 && apt-get install -y --no-install-recommends gcc g++ libc6-dev \
 && rm -rf /var/lib/apt/lists/*
RUN pip install -c /opt/constraints.txt -r /opt/requirements.txt
COPY --from=build /wheel /opt/wheel
RUN pip install --no-deps /opt/wheel/*.whl
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001:10001

FROM pinned AS cpu
# The pinned version of torch, but without its gigabytes of CUDA libraries.
RUN pip install -c /opt/constraints.txt --no-deps --index-url https://download.pytorch.org/whl/cpu torch \
 && pip install -c /opt/constraints.txt -r /opt/requirements.txt
COPY --from=build /wheel /opt/wheel
RUN pip install --no-deps /opt/wheel/*.whl
USER 10001:10001
