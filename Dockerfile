FROM python:3.15-slim

COPY pyproject.toml README.md LICENSE /opt/murphy/source/
COPY service /opt/murphy/source/service
COPY migrations /opt/murphy/source/migrations
RUN python3 -m venv /opt/murphy/venv \
    && /opt/murphy/venv/bin/pip install --no-cache-dir /opt/murphy/source \
    && install -d -o 10001 -g 10001 -m 700 /var/lib/murphy

ENV PATH=/opt/murphy/venv/bin:$PATH MURPHY_HOST=0.0.0.0 MURPHY_PORT=8000
USER 10001:10001
# The SQLite file and the admin key are kept in the working directory.
WORKDIR /var/lib/murphy
VOLUME /var/lib/murphy
EXPOSE 8000

HEALTHCHECK --start-period=30s CMD ["python", "-c", "import httpx, os; httpx.get(f'http://127.0.0.1:{os.environ[\"MURPHY_PORT\"]}/health', trust_env=False).raise_for_status()"]
CMD ["murphy", "serve"]
