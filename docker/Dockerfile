# Build from the repository's root: docker build -f docker/Dockerfile --target api .

FROM python:3.11-slim-bookworm AS dependencies
ENV PIP_NO_CACHE_DIR=1 \
    PIP_DISABLE_PIP_VERSION_CHECK=1 \
    PIP_ROOT_USER_ACTION=ignore \
    PYTHONUNBUFFERED=1 \
    LABELSIEVE_DATA_DIR=/data
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --create-home labelsieve \
    && install --directory --owner labelsieve --group labelsieve /data /files
WORKDIR /build
COPY pyproject.toml constraints.txt docker/requirements.py ./
RUN python requirements.py pyproject.toml > requirements.txt \
    && pip install --constraint constraints.txt --requirement requirements.txt


# Apart from the dependencies, so that a change to the code does not install them again.
FROM dependencies AS package
COPY README.md LICENSE ./
COPY examples examples
COPY labelsieve labelsieve
RUN pip install --no-deps --prefix /package .


FROM dependencies AS worker-cpu
# The address of PyTorch's index of CPU builds. Without it pip takes the default build, which also
# runs on a CPU but brings several GB of CUDA libraries.
ARG TORCH_CPU_INDEX=""
# The version is in constraints.txt.
# hadolint ignore=DL3013
RUN if [ -n "$TORCH_CPU_INDEX" ]; then \
        pip install --constraint constraints.txt --no-deps --index-url "$TORCH_CPU_INDEX" torch; \
    fi \
    && pip install --constraint constraints.txt torch
COPY --from=package /package /usr/local
ENV LABELSIEVE_DEVICE=cpu
USER 10001
WORKDIR /data
CMD ["labelsieve", "worker"]


FROM dependencies AS worker-gpu
# torch brings its own CUDA libraries. It runs some operations through Triton, which needs a C
# compiler. Debian's mirrors drop old versions, so pinning them would break the build.
# hadolint ignore=DL3008,DL3013
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --constraint constraints.txt torch
COPY --from=package /package /usr/local
ENV LABELSIEVE_DEVICE=cuda
USER 10001
WORKDIR /data
CMD ["labelsieve", "worker"]


FROM dependencies AS api
COPY --from=package /package /usr/local
USER 10001
WORKDIR /data
EXPOSE 8000
CMD ["labelsieve", "serve", "--host", "0.0.0.0", "--port", "8000"]
