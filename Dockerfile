FROM python:3.15-slim

WORKDIR /source
COPY requirements.txt .
RUN pip install --no-cache-dir -r requirements.txt
COPY . .
RUN pip install --no-cache-dir --no-deps . \
    && useradd --create-home --home-dir /data deskhand

USER deskhand
WORKDIR /data
# The database, deskhand.toml, the index and the downloaded models.
VOLUME /data
ENV DESKHAND_HOME=/data DESKHAND_HOST=0.0.0.0
EXPOSE 8040
HEALTHCHECK --start-period=5m \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8040/healthz')"]
ENTRYPOINT ["deskhand"]
CMD ["serve"]
