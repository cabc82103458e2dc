# From the checkout: docker build -f deploy/Dockerfile -t scheduler-ui .
FROM python:3.11-slim AS build
# The Kerberos extra has no wheel for Linux, so it is compiled here.
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev libkrb5-dev
RUN python -m venv /opt/scheduler-ui
WORKDIR /source
COPY requirements.txt .
RUN /opt/scheduler-ui/bin/pip install --no-cache-dir -r requirements.txt
COPY . .
RUN /opt/scheduler-ui/bin/pip install --no-cache-dir -c requirements.txt '.[kerberos]'

FROM python:3.11-slim
RUN apt-get update && apt-get install --yes --no-install-recommends libgssapi-krb5-2 && rm -r /var/lib/apt/lists/*
RUN useradd --uid 10001 scheduler-ui && install -d -m 700 -o scheduler-ui /data
COPY --from=build /opt/scheduler-ui /opt/scheduler-ui
ENV PATH=/opt/scheduler-ui/bin:$PATH SCHEDULER_UI_DATA=/data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
CMD ["scheduler-ui", "serve", "--host", "0.0.0.0"]
