# What all images of nginx have. The log files are symbolic links, which is how their lines get to "kubectl logs".
id: nginx-files
version: 1.29.1
env: ["NGINX_VERSION=$(VERSION)"]
cmd: [nginx, -g, daemon off;]
programs:
  /usr/sbin: nginx
  /usr/bin: envsubst
files:
  - {path: /etc/passwd, append: true, content: "nginx:x:101:101:nginx user:/nonexistent:/bin/false\n"}
  - {path: /etc/group, append: true, content: "nginx:x:101:\n"}
  - {path: /var/cache/nginx/}
  - {path: /var/log/nginx/access.log, link: /dev/stdout}
  - {path: /var/log/nginx/error.log, link: /dev/stderr}
  - path: /etc/nginx/nginx.conf
    content: |
      # The workers run as this user.
      user  nginx;
      worker_processes  auto;

      error_log  /var/log/nginx/error.log notice;
      pid        /run/nginx.pid;

      events {
          worker_connections  1024;
      }

      http {
          include       /etc/nginx/mime.types;
          default_type  application/octet-stream;

          log_format  main  '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
                            '"$http_referer" "$http_user_agent" "$http_x_forwarded_for"';
          access_log  /var/log/nginx/access.log  main;

          include /etc/nginx/conf.d/*.conf;
      }
  - path: /etc/nginx/conf.d/default.conf
    content: |
      # The image's default server.
      server {
          listen       80;
          server_name  localhost;

          location / {
              root   /usr/share/nginx/html;
              index  index.html index.htm;
          }

          error_page   500 502 503 504  /50x.html;
          location = /50x.html {
              root   /usr/share/nginx/html;
          }
      }
  - path: /etc/nginx/mime.types
    content: |
      types {
          text/html               html htm;
          text/css                css;
          text/xml                xml;
          text/plain              txt;
          image/gif               gif;
          image/jpeg              jpeg jpg;
          image/png               png;
          image/svg+xml           svg;
          image/x-icon            ico;
          application/javascript  js;
          application/json        json;
          application/pdf         pdf;
          application/zip         zip;
      }
  - path: /usr/share/nginx/html/index.html
    content: |
      <!DOCTYPE html>
      <html>
      <head>
      <title>Welcome to nginx!</title>
      </head>
      <body>
      <h1>Welcome to nginx!</h1>
      <p>This page is /usr/share/nginx/html/index.html in a simulated container.</p>
      </body>
      </html>
  - path: /usr/share/nginx/html/50x.html
    content: |
      <!DOCTYPE html>
      <html>
      <head>
      <title>Error</title>
      </head>
      <body>
      <h1>An error occurred.</h1>
      <p>The error log has the details.</p>
      </body>
      </html>
---
# Since version 1.18 the images have an entrypoint, curl, and a log at their start.
id: nginx-entrypoint
base: nginx-files
entrypoint: [/docker-entrypoint.sh]
cmd: [nginx, -g, daemon off;]
stopSignal: SIGQUIT
programs:
  /: docker-entrypoint.sh=nginx-entrypoint
  /docker-entrypoint.d: >-
    10-listen-on-ipv6-by-default.sh=nginx-listen-on-ipv6 20-envsubst-on-templates.sh=nginx-templates
    30-tune-worker-processes.sh=true
  /usr/bin: curl
---
id: nginx-before-entrypoint
base: nginx-files
files:
  - path: /etc/nginx/nginx.conf
    content: |
      # The workers run as this user.
      user  nginx;
      worker_processes  1;

      error_log  /var/log/nginx/error.log warn;
      pid        /var/run/nginx.pid;

      events {
          worker_connections  1024;
      }

      http {
          include       /etc/nginx/mime.types;
          default_type  application/octet-stream;

          log_format  main  '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
                            '"$http_referer" "$http_user_agent" "$http_x_forwarded_for"';
          access_log  /var/log/nginx/access.log  main;

          include /etc/nginx/conf.d/*.conf;
      }
---
names: nginx public.ecr.aws/nginx/nginx
tags: >-
  {latest,perl,bookworm,trixie} {1,stable,mainline}{,-perl,-bookworm,-trixie}
  1.{18..31}{,.{0..4}}{,-perl,-bullseye,-bookworm,-trixie} 1.{19,21,25,27,29}.{5,6}{,-bookworm,-trixie} 1.{19,29}.{7..10}
base: debian nginx-entrypoint
ports: [80]
---
names: nginx public.ecr.aws/nginx/nginx
tags: "{,1-,stable-,mainline-}alpine{,-slim,-perl,3.*} 1.{18..31}{,.{0..10}}-alpine{,-slim,-perl,3.*}"
base: alpine nginx-entrypoint
ports: [80]
---
names: nginx
tags: "1.{7,9,11,13,15,17}{,.{0..12}} 1.{8,10,12,14,16}{,.0,.1} 1.{10,12,14}.2 1.10.3"
base: debian nginx-before-entrypoint
ports: [80]
---
names: nginx
tags: "1.{9..17}{,.{0..12}}-alpine"
base: alpine nginx-before-entrypoint
ports: [80]
---
# An nginx that any user can run. It listens on 8080, and writes only to /tmp.
id: nginx-unprivileged
base: nginx-entrypoint
user: "101"
ports: [8080]
files:
  - {path: /var/cache/nginx/, mode: 775, owner: "101:0"}
  - {path: /etc/nginx/conf.d/, mode: 775, owner: "101:0"}
  - path: /etc/nginx/nginx.conf
    content: |
      worker_processes  auto;

      error_log  /var/log/nginx/error.log notice;
      pid        /tmp/nginx.pid;

      events {
          worker_connections  1024;
      }

      http {
          client_body_temp_path /tmp/client_temp;
          proxy_temp_path       /tmp/proxy_temp;
          fastcgi_temp_path     /tmp/fastcgi_temp;
          uwsgi_temp_path       /tmp/uwsgi_temp;
          scgi_temp_path        /tmp/scgi_temp;

          include       /etc/nginx/mime.types;
          default_type  application/octet-stream;

          log_format  main  '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
                            '"$http_referer" "$http_user_agent" "$http_x_forwarded_for"';
          access_log  /var/log/nginx/access.log  main;

          include /etc/nginx/conf.d/*.conf;
      }
  - path: /etc/nginx/conf.d/default.conf
    mode: 664
    owner: "101:0"
    content: |
      # The image's default server.
      server {
          listen       8080;
          server_name  localhost;

          location / {
              root   /usr/share/nginx/html;
              index  index.html index.htm;
          }
      }
---
names: nginxinc/nginx-unprivileged ghcr.io/nginx/nginx-unprivileged ghcr.io/nginxinc/nginx-unprivileged
tags: "latest {1,stable,mainline}{,-bookworm,-trixie} 1.{16..31}{,.{0..10}}{,-bookworm,-trixie}"
base: debian nginx-unprivileged
---
names: nginxinc/nginx-unprivileged ghcr.io/nginx/nginx-unprivileged ghcr.io/nginxinc/nginx-unprivileged
tags: "{,1-,stable-,mainline-}alpine{,-slim,3.*} 1.{16..31}{,.{0..10}}-alpine{,-slim,3.*}"
base: alpine nginx-unprivileged
---
# The tutorial "StatefulSet Basics" runs curl in this one.
names: registry.k8s.io/nginx-slim k8s.gcr.io/nginx-slim gcr.io/google-containers/nginx-slim gcr.io/google_containers/nginx-slim
tags: "0.{1..27}"
base: nginx:1.13.3
programs:
  /usr/bin: curl
---
# The tutorial "Connecting Applications with Services" mounts a certificate and a configuration into this one.
names: bprashanth/nginxhttps
tags: "1.0"
base: nginx:1.9.1
ports: [443]
files:
  - path: /etc/nginx/conf.d/default.conf
    content: |
      server {
          listen 80;
          listen 443 ssl;
          ssl_certificate     /etc/nginx/ssl/nginx.crt;
          ssl_certificate_key /etc/nginx/ssl/nginx.key;
          root /usr/share/nginx/html;
      }
