# TORCH=cpu builds the image for every role. TORCH=cuda builds the one for a trainer on a GPU:
# PyTorch's default build brings the CUDA libraries, so the base image is the same.
ARG PYTHON=3.11
ARG TORCH=cpu

# The full image, as Faust has no wheel for Arm and needs a compiler there.
FROM python:${PYTHON} AS builder
RUN pip install --no-cache-dir uv==0.14.0 && python -m venv --without-pip /opt/seqrec
ENV VIRTUAL_ENV=/opt/seqrec UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /source
COPY pyproject.toml constraints.txt ./

FROM builder AS cpu
ENV UV_TORCH_BACKEND=cpu

FROM builder AS cuda

FROM ${TORCH} AS installed
RUN uv pip install --requirements pyproject.toml --constraints constraints.txt
COPY . .
RUN uv pip install --no-deps .

FROM python:${PYTHON}-slim
RUN useradd --uid 10001 --create-home seqrec && install -d -o seqrec /var/cache/seqrec
COPY --from=installed /opt/seqrec /opt/seqrec
# Numba compiles for the CPU that it runs on, so the kernels go to a cache at the first start.
ENV PATH=/opt/seqrec/bin:$PATH XDG_CACHE_HOME=/var/cache/seqrec
VOLUME /var/cache/seqrec
USER 10001
WORKDIR /home/seqrec
ENTRYPOINT ["seqrec"]
CMD ["--help"]
