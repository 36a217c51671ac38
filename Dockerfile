FROM python:3.13-slim AS base

COPY . /source
RUN pip install --no-cache-dir '/source[cluster]' && mkdir /app && cp -r /source/deploy /app/ && rm -r /source

# A named volume takes its owner from the directory that it is first mounted on.
RUN useradd --create-home bidhall && install -d -o bidhall /cache /data /secrets /tokens
WORKDIR /home/bidhall
ENV NUMBA_CACHE_DIR=/cache PYTHONUNBUFFERED=1

# Runs submissions. Every runtime and Python package in this image is available to them.
FROM base AS worker
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap default-jdk-headless nodejs \
    && rm -r /var/lib/apt/lists/*
USER bidhall

FROM base AS server
USER bidhall
EXPOSE 8000
CMD ["bidhall", "serve", "--host", "0.0.0.0"]
