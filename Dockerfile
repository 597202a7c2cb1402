FROM python:3.14-slim

COPY pyproject.toml constraints.txt README.md LICENSE /src/
COPY core /src/core
COPY server /src/server
COPY clients /src/clients
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src[all]" \
    && useradd --create-home --uid 1000 dishloop \
    && install --directory --owner dishloop --mode 700 /data /secrets

USER dishloop
WORKDIR /home/dishloop
# Compiling the engine now saves each new container the wait.
RUN python -c "from dishloop.inference import warm_up; warm_up()"

ENV DISHLOOP_DATA=/data PYTHONUNBUFFERED=1
EXPOSE 8000
CMD ["dishloop", "serve", "--host", "0.0.0.0"]
