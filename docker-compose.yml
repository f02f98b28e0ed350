# The production deployment on one host. docs/deployment.md gives the first steps.

x-labelsieve: &labelsieve
  env_file: .env
  environment:
    LABELSIEVE_DATABASE_URL: postgresql://labelsieve:${POSTGRES_PASSWORD:?Set it in .env}@postgres:5432/labelsieve
    LABELSIEVE_BROKER_URL: redis://:${REDIS_PASSWORD:?Set it in .env}@redis:6379/0
    LABELSIEVE_STORAGE_URL: ${LABELSIEVE_STORAGE_URL:-file:///files}
    LABELSIEVE_DATA_DIR: /data
  volumes:
    - files:/files
    - data:/data
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-worker: &worker
  <<: *labelsieve
  command: [labelsieve, worker]
  healthcheck:
    test: [CMD, labelsieve, worker, --check]
    interval: 30s
    timeout: 20s
    start_period: 60s
  # Time to save a checkpoint and release the job.
  stop_grace_period: 45s

services:
  api:
    <<: *labelsieve
    build: &api-build
      context: .
      dockerfile: docker/Dockerfile
      target: api
    command: [labelsieve, serve, --host, 0.0.0.0, --port, "8000"]
    ports:
      - ${API_ADDRESS:-127.0.0.1:8000}:8000
    healthcheck:
      # No proxy: one that is set for model downloads cannot reach this container's loopback.
      test:
        - CMD
        - python
        - -c
        - import httpx; httpx.get('http://127.0.0.1:8000/readyz', trust_env=False).raise_for_status()
      interval: 10s
      timeout: 10s
      start_period: 30s

  worker:
    <<: *worker
    build:
      <<: *api-build
      target: worker-cpu
      args:
        TORCH_CPU_INDEX: ${TORCH_CPU_INDEX:-}

  worker-gpu:
    <<: *worker
    profiles: [gpu]
    build:
      <<: *api-build
      target: worker-gpu
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

  migrate:
    <<: *labelsieve
    build: *api-build
    command: [labelsieve, migrate]
    depends_on:
      postgres:
        condition: service_healthy
    restart: "no"

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: labelsieve
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
      POSTGRES_DB: labelsieve
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the image's first start answers on the Unix socket before it is ready.
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, labelsieve]
      interval: 5s
      start_period: 60s
    shm_size: 256m
    restart: unless-stopped

  redis:
    image: redis:7
    # No volume: the queue only wakes workers, and lost messages are sent again from the database.
    command: [redis-server, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?Set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set it in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli -h 127.0.0.1 -p 6379 ping | grep -q PONG]
      interval: 5s
    restart: unless-stopped

volumes:
  postgres:
  files:
  data:
