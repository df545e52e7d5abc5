# Servers that answer with a fixed text, or with the request. Tutorials about Services and Ingresses use them.
id: echoserver
names: registry.k8s.io/echoserver k8s.gcr.io/echoserver gcr.io/google-containers/echoserver gcr.io/google_containers/echoserver
tags: "1.{0..4}"
base: ubuntu
cmd: [nginx, -g, daemon off;]
programs:
  /usr/bin: curl
servers:
  - path: /usr/sbin/nginx
    args: [-g, daemon off;]
    memoryMiB: 2
    listen: 8080
    requestLog: '$(clientIP) - - [$(accessTime)] "$(method) $(uri) $(protocol)" $(status) $(length) "-" "$(header.User-Agent|-)"'
    exitOnSIGTERM: 0
    routes:
      - path: /*
        body: |-
          CLIENT VALUES:
          client_address=$(clientIP)
          command=$(method)
          real path=$(uri)
          query=$(query|nil)
          request_version=1.1
          request_uri=http://$(hostWithoutPort):8080$(uri)

          SERVER VALUES:
          server_version=nginx: 1.10.0 - lua: 10001

          HEADERS RECEIVED:
          $(lowercaseHeaders)
          BODY:
          $(body|-no body in request-)
---
id: echoserver-with-hostname
names: registry.k8s.io/echoserver k8s.gcr.io/echoserver gcr.io/google-containers/echoserver gcr.io/google_containers/echoserver
tags: "1.{5..10}"
base: echoserver
servers:
  - path: /usr/sbin/nginx
    args: [-g, daemon off;]
    memoryMiB: 2
    listen: 8080
    requestLog: '$(clientIP) - - [$(accessTime)] "$(method) $(uri) $(protocol)" $(status) $(length) "-" "$(header.User-Agent|-)"'
    exitOnSIGTERM: 0
    routes:
      - path: /*
        body: "\n\nHostname: $(hostname)\n\n\
          Pod Information:\n\t$(env.POD_NAME|-no pod information available-)\n\n\
          Server values:\n\tserver_version=nginx: 1.13.3 - lua: 10008\n\n\
          Request Information:\n\tclient_address=$(clientIP)\n\tmethod=$(method)\n\treal path=$(uri)\n\tquery=$(query)\n\
          \trequest_version=1.1\n\trequest_scheme=http\n\trequest_uri=http://$(hostWithoutPort):8080$(uri)\n\n\
          Request Headers:\n\t$(lowercaseHeaders)\n\n\
          Request Body:\n\t$(body|-no body in request-)\n\n"
---
names: >-
  registry.k8s.io/e2e-test-images/echoserver k8s.gcr.io/e2e-test-images/echoserver gcr.io/kubernetes-e2e-test-images/echoserver
tags: "2.{1..5}"
base: echoserver-with-hostname
---
names: kicbase/echo-server
tags: latest 1.0
base: scratch
env: [PORT=8080]
ports: [8080]
entrypoint: [/bin/echo-server]
servers:
  - path: /bin/echo-server
    memoryMiB: 2
    listen: $(env.PORT|8080)
    startLog: Echo server listening on port $(env.PORT|8080).
    requestLog: $(clientAddress) | $(method) $(uri)
    exitOnSIGTERM: 2
    routes:
      - {path: /*, body: "Request served by $(hostname)\n\n$(protocol) $(method) $(uri)\n\n$(headers)\n\n$(body)"}
---
names: hashicorp/http-echo
tags: "0.2.{0..3} alpine"
id: http-echo
base: scratch
ports: [5678]
entrypoint: [/http-echo]
servers:
  - path: /http-echo
    flags: {listen: ":5678", text: $(env.ECHO_TEXT)}
    require:
      - {value: $(flag.text), message: Missing -text option!, exitCode: 127}
    memoryMiB: 2
    listen: $(flag.listen)
    startLog: $(logTime) [INFO] server is listening on $(flag.listen)
    requestLog: $(logTime) $(host) $(clientAddress) "$(method) $(path) $(protocol)" $(status) $(length) "$(header.User-Agent)"
    exitOnSIGTERM: 2
    routes:
      - {path: /health, body: "{\"status\":\"ok\"}\n", headers: {X-App-Name: http-echo}}
      - {path: /*, body: "$(flag.text)\n", headers: {X-App-Name: http-echo}}
---
names: hashicorp/http-echo
tags: latest 1.0 1.0.0
base: distroless http-echo
user: "65532:65532"
env: [ECHO_TEXT=hello-world]
---
names: traefik/whoami containous/whoami ghcr.io/traefik/whoami
tags: "latest v1.{1..11}{,.{0..4}}"
base: scratch
ports: [80]
entrypoint: [/whoami]
servers:
  - path: /whoami
    flags: {port: "$(env.WHOAMI_PORT_NUMBER|80)"}
    memoryMiB: 2
    listen: $(flag.port)
    startLog: $(logTime) Starting up on port $(flag.port)
    exitOnSIGTERM: 2
    routes:
      - {path: /health, method: POST, notSimulated: true}
      - {path: /health}
      - {path: /bench, body: "1"}
      - {path: /api, notSimulated: true}
      - {path: /data, notSimulated: true}
      - {path: /echo, notSimulated: true}
      - path: /*
        body: |
          Hostname: $(hostname)
          IP: 127.0.0.1
          IP: $(podIP)
          RemoteAddr: $(clientAddress)
          $(method) $(uri) $(protocol)
          $(headers)

          $(body)
---
names: nginxdemos/hello
tags: "plain-text 0.{1..4}-plain-text"
base: alpine
ports: [80]
cmd: [nginx, -g, daemon off;]
programs:
  /usr/bin: curl
servers:
  - path: /usr/sbin/nginx
    args: [-g, daemon off;]
    memoryMiB: 3
    listen: 80
    requestLog: '$(clientIP) - - [$(accessTime)] "$(method) $(uri) $(protocol)" $(status) $(length) "-" "$(header.User-Agent|-)"'
    exitOnSIGTERM: 0
    routes:
      - {path: /*, body: "Server address: $(podIP):80\nServer name: $(hostname)\nDate: $(accessTime)\nURI: $(uri)\n"}
---
names: nginxdemos/hello
tags: "latest 0.{1..4}"
base: nginxdemos/hello:plain-text
servers:
  - path: /usr/sbin/nginx
    args: [-g, daemon off;]
    memoryMiB: 3
    listen: 80
    requestLog: '$(clientIP) - - [$(accessTime)] "$(method) $(uri) $(protocol)" $(status) $(length) "-" "$(header.User-Agent|-)"'
    exitOnSIGTERM: 0
    routes:
      - path: /*
        body: |
          <!DOCTYPE html>
          <title>Hello World</title>
          <p><span>Server&nbsp;address:</span> <span>$(podIP):80</span></p>
          <p><span>Server&nbsp;name:</span> <span>$(hostname)</span></p>
          <p><span>Date:</span> <span>$(accessTime)</span></p>
