FROM python:3.12-slim-bookworm AS build
# A compiler, for the requirements that have no wheel on some processors.
RUN apt-get update && apt-get install --yes --no-install-recommends build-essential
RUN python -m venv /opt/venv
WORKDIR /source
COPY requirements.txt .
RUN /opt/venv/bin/pip install --no-cache-dir --no-deps --requirement requirements.txt
COPY . .
RUN /opt/venv/bin/pip install --no-cache-dir --no-deps --no-build-isolation .

FROM python:3.12-slim-bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates chromium-headless-shell git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 50000 probekeeper \
    && install -d -o probekeeper -g probekeeper /home/probekeeper/airflow /home/probekeeper/state \
        /home/probekeeper/.cache /home/probekeeper/.cache/huggingface
COPY --from=build /opt/venv /opt/venv
COPY dags /opt/probekeeper/dags
COPY plugins /opt/probekeeper/plugins
COPY deploy/*.py /opt/probekeeper/deploy/
ENV PATH=/opt/venv/bin:$PATH \
    AIRFLOW_HOME=/home/probekeeper/airflow \
    PROBEKEEPER_HOME=/home/probekeeper/state
USER 50000
WORKDIR /home/probekeeper
CMD ["probekeeper", "--help"]
