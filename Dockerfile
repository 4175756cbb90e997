FROM python:3.11-slim-bookworm AS build
COPY . /source
RUN python -m venv /opt/cms && /opt/cms/bin/pip install --no-cache-dir /source

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --no-create-home cms && install -d -o cms -g cms -m 700 /data
COPY --from=build /opt/cms /opt/cms
ENV PATH=/opt/cms/bin:$PATH CMS_DATA_DIR=/data
USER cms
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/api/mcp/health', timeout=8)"]
ENTRYPOINT ["cms"]
CMD ["serve", "--host", "0.0.0.0"]
