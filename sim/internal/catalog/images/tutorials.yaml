# The sample applications of Kubernetes' tutorials and tasks. A program in Go exits with 2 on SIGTERM. One that Node.js runs
# has no handler, so its pod takes the whole grace period to terminate.
names: gcr.io/google-samples/kubernetes-bootcamp gcr.io/k8s-minikube/kubernetes-bootcamp jocatalin/kubernetes-bootcamp
tags: v1
id: kubernetes-bootcamp
version: "1"
base: node-on-debian
cmd: [/bin/sh, -c, node server.js]
files:
  - path: /server.js
    content: |
      // This file shows what the simulated server does. Changing it has no effect.
      const http = require('http');
      let count = 0;

      http.createServer((request, response) => {
        count += 1;
        console.log(`Running On: ${process.env.HOSTNAME} | Total Requests: ${count}`);
        response.end(`Hello Kubernetes bootcamp! | Running on: ${process.env.HOSTNAME} | v=$(VERSION)\n`);
      }).listen(8080);
servers:
  - path: /usr/local/bin/node
    args: [server.js]
    memoryMiB: 10
    listen: 8080
    startLog: "Kubernetes Bootcamp App Started At: $(time) | Running On:  $(hostname) \n\n"
    requestLog: "Running On: $(hostname) | Total Requests: $(requests) | App Uptime: $(uptime) seconds | Log Time: $(time)"
    routes:
      - path: /*
        headers: {Content-Type: text/plain}
        body: "Hello Kubernetes bootcamp! | Running on: $(hostname) | v=$(VERSION)\n"
---
names: jocatalin/kubernetes-bootcamp gcr.io/k8s-minikube/kubernetes-bootcamp
tags: v2
base: kubernetes-bootcamp
---
id: node-on-debian
base: debian
env: [NPM_CONFIG_LOGLEVEL=info, NODE_VERSION=6.3.1]
ports: [8080]
programs:
  /usr/bin: curl free git ip kill pgrep ping pkill ps python ss top uptime wget
  /usr/local/bin: npm
---
names: gcr.io/google-samples/node-hello
tags: "1.0"
base: node-on-debian
cmd: [/bin/sh, -c, node server.js]
files:
  - path: /server.js
    content: |
      // This file shows what the simulated server does. Changing it has no effect.
      require('http').createServer((request, response) => response.end('Hello Kubernetes!')).listen(8080);
servers:
  - path: /usr/local/bin/node
    args: [server.js]
    memoryMiB: 10
    listen: 8080
    routes:
      - {path: /*, body: Hello Kubernetes!}
---
names: gcr.io/google-samples/hello-app us-docker.pkg.dev/google-samples/containers/gke/hello-app
tags: 1.0 2.0
version: 1.0.0
base: alpine # tutorials start a shell in it
env: [PORT=8080]
cmd: [/hello-app]
servers:
  - path: /hello-app
    memoryMiB: 2
    listen: $(env.PORT|8080)
    startLog: $(logTime) Server listening on port $(env.PORT|8080)
    requestLog: "$(logTime) Serving request: $(path)"
    exitOnSIGTERM: 2
    routes:
      - {path: /*, body: "Hello, world!\nVersion: $(VERSION)\nHostname: $(hostname)\n"}
---
# With the walkthrough's limit of 500m, one client that sends request after request uses nearly all of that.
names: registry.k8s.io/hpa-example k8s.gcr.io/hpa-example gcr.io/google-containers/hpa-example gcr.io/google_containers/hpa-example
tags: latest
base: debian
workingDir: /var/www/html
ports: [80]
cmd: [apache2-foreground]
programs:
  /usr/bin: curl kill ps top
  /usr/local/bin: php
files:
  - path: /var/www/html/index.php
    content: |
      <?php
      // This file shows what the simulated server does. Changing it has no effect.
      for ($sum = 0, $n = 1; $n <= 1000000; $n++) $sum += sqrt($n);
      echo "OK!";
servers:
  - path: /usr/local/bin/apache2-foreground
    memoryMiB: 10
    listen: 80
    requestLog: '$(clientIP) - - [$(accessTime)] "$(method) $(uri) $(protocol)" $(status) $(length) "-" "$(header.User-Agent|-)"'
    exitOnSIGTERM: 0
    routes:
      - {path: /, cpu: 100ms, body: OK!, headers: {Content-Type: text/html; charset=UTF-8}}
      - {path: /index.php, cpu: 100ms, body: OK!, headers: {Content-Type: text/html; charset=UTF-8}}
---
names: >-
  registry.k8s.io/serve_hostname k8s.gcr.io/serve_hostname gcr.io/google-containers/serve_hostname
  gcr.io/google_containers/serve_hostname gcr.io/kubernetes-e2e-test-images/serve-hostname
tags: "latest {,v}1.{0..5}"
base: linux busybox-applets
ports: [9376]
entrypoint: [/serve_hostname]
servers:
  - path: /serve_hostname
    flags: {port: 9376}
    memoryMiB: 1
    listen: $(flag.port)
    startLog: $(logTime) Serving on port $(flag.port).
    requestLog: $(logTime) HTTP request from $(clientAddress)
    routes:
      - {path: /*, body: "$(hostname)\n"}
---
# It answers 200 for ten seconds, and 500 after that.
names: registry.k8s.io/liveness k8s.gcr.io/liveness gcr.io/google-containers/liveness gcr.io/google_containers/liveness
tags: latest
base: scratch
servers:
  - path: /server
    memoryMiB: 1
    listen: 8080
    exitOnSIGTERM: 2
    routes:
      - {path: /healthz, after: 10s, status: 500, body: "error: $(uptime)"}
      - {path: /healthz, body: ok}
      - {path: /started, body: $(uptime)s}
---
names: registry.k8s.io/goproxy k8s.gcr.io/goproxy gcr.io/google-containers/goproxy gcr.io/google_containers/goproxy
tags: "0.1"
base: scratch
ports: [8080]
entrypoint: [/goproxy]
servers:
  - path: /goproxy
    memoryMiB: 1
    listen: 8080
    exitOnSIGTERM: 2
    routes:
      - {path: /*, status: 500, body: "This is a proxy server. Does not respond to non-proxy requests.\n"}
---
names: registry.k8s.io/test-webserver k8s.gcr.io/test-webserver gcr.io/google_containers/test-webserver
tags: latest
base: scratch
ports: [80]
entrypoint: [/test-webserver]
servers:
  - path: /test-webserver
    memoryMiB: 1
    listen: 80
    exitOnSIGTERM: 2
    routes:
      - {path: /, body: "<pre>\n<a href=\"dev/\">dev/</a>\n<a href=\"etc/\">etc/</a>\n</pre>\n"}
      - {path: /*, notSimulated: true}
