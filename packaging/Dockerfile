# Untried with a Docker engine; tests/install runs these steps in a clean environment.
# From the repository's root: docker build -f packaging/Dockerfile -t perplexity-tray .
FROM python:3.12-slim
WORKDIR /opt/perplexity-tray
COPY requirements-server.lock ./
RUN pip install --no-cache-dir --no-deps --require-hashes -r requirements-server.lock
COPY mcp_host mcp_host
RUN useradd --system --uid 10001 app && install -d -o app -m 700 /data
USER 10001
ENV PERPLEXITY_TRAY_HOME=/data PORT=8080 BIND_ADDRESS=0.0.0.0
VOLUME /data
EXPOSE 8080
HEALTHCHECK CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['PORT'])); c.request('GET', '/health'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["python", "-m", "mcp_host"]
CMD ["serve"]
