# Any Debian or Ubuntu with Python 3.11 to 3.13 serves as the base. PyTorch's wheel brings the CUDA
# libraries, so one image runs on a CPU and, with the host's driver, on a GPU.
ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}

RUN command -v python3 >/dev/null || (apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3 python3-venv \
    && rm -rf /var/lib/apt/lists/*)
ENV PATH=/opt/venv/bin:$PATH

# The dependencies have a layer of their own, which a change to the code leaves cached.
COPY pyproject.toml constraints.txt /opt/ggae/
RUN cd /opt/ggae && python3 -m venv /opt/venv \
    && python -c "import tomllib; p = tomllib.load(open('pyproject.toml', 'rb'))['project']; print(*p['dependencies'], *p['optional-dependencies']['molecules'], sep='\n')" >/tmp/requirements.txt \
    && pip install --no-cache-dir --constraint constraints.txt --requirement /tmp/requirements.txt

COPY . /opt/ggae
RUN pip install --no-cache-dir --no-deps /opt/ggae

# Most hosts' first user has this id, and so does a user that Ubuntu 24.04 comes with.
RUN useradd --create-home --non-unique --uid 1000 ggae

USER ggae
WORKDIR /home/ggae
ENTRYPOINT ["ggae-train"]
