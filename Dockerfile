FROM python:3.11-slim AS build
# The extras of pyproject.toml to install, with commas between: --build-arg EXTRAS=embeddings,grpc
ARG EXTRAS=""
COPY . /source
RUN python -m venv /opt/wishub \
    && /opt/wishub/bin/pip install --no-cache-dir --constraint /source/requirements.lock \
        "/source${EXTRAS:+[$EXTRAS]}"

FROM python:3.11-slim
# It works only where the container may create namespaces: see docs/sandbox.md.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --system --create-home wishub && install -d -o wishub -m 700 /data
COPY --from=build /opt/wishub /opt/wishub
ENV PATH=/opt/wishub/bin:$PATH WISHUB_DATA_DIR=/data PYTHONUNBUFFERED=1
USER wishub
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["wishub"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
