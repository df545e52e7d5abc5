# This is not a Kubernetes manifest. It describes an image for simulated nodes, so that a teacher needs no Go and no Docker.
# The image is a web shop that needs a password, and is ready only after five seconds. Its version 2 has a bug.
#
#   orrery image load examples/images/shop.yaml
#   kubectl create deployment shop --image=example.com/shop:v1
#   kubectl logs deployment/shop
#   kubectl set env deployment/shop DB_PASSWORD=secret
#   kubectl exec deployment/shop -- wget -qO- localhost:8080
names: example.com/shop
tags: v1
base: alpine
user: "1000"
workingDir: /app
cmd: [/app/start.sh]
files:
  - {path: /app/offer.txt, content: Two apples for the price of one}
  - path: /app/start.sh
    content: |
      #!/bin/sh
      if [ -z "$DB_PASSWORD" ]; then
        echo "shop: DB_PASSWORD is not set" >&2
        exit 1
      fi
      exec shop "$@"
servers:
  - path: /usr/local/bin/shop
    flags: {port: $(env.PORT|8080)}
    listen: $(flag.port)
    memoryMiB: 40
    startLog: shop listens on port $(flag.port)
    requestLog: $(method) $(path) $(status)
    exitOnSIGTERM: 0
    routes:
      - {path: /ready, after: 5s, body: ready}
      - {path: /ready, status: 503, body: still starting}
      - {path: /checkout, cpu: 50ms, body: "Order $(requests) is on its way.\n"}
      - {path: /, body: "Welcome to $(hostname). $(file./app/offer.txt)\n"}
---
names: example.com/shop
tags: v2
base: example.com/shop:v1
files:
  - path: /app/start.sh
    content: |
      #!/bin/sh
      echo "shop: cannot read /etc/shop/settings.conf" >&2
      exit 2
