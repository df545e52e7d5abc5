# The Apache HTTP Server. It takes SIGWINCH as the signal for a graceful stop.
id: httpd-files
version: 2.4.65
env:
  - PATH=/usr/local/apache2/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
  - HTTPD_PREFIX=/usr/local/apache2
  - HTTPD_VERSION=$(VERSION)
workingDir: /usr/local/apache2
cmd: [httpd-foreground]
ports: [80]
stopSignal: SIGWINCH
programs:
  /usr/local/apache2/bin: ab apachectl=apache-httpd htpasswd httpd=apache-httpd
files:
  - {path: /usr/local/apache2/logs/}
  - {path: /usr/local/apache2/htdocs/index.html, content: "<html><body><h1>It works!</h1></body></html>\n"}
  - path: /usr/local/bin/httpd-foreground
    content: |
      #!/bin/sh
      # The server replaces the shell, so that it is PID 1 and gets the container's signals.
      exec httpd -DFOREGROUND "$@"
  - path: /usr/local/apache2/conf/httpd.conf
    content: |
      ServerRoot "/usr/local/apache2"
      Listen 80
      #ServerName www.example.com:80

      LoadModule mpm_event_module modules/mod_mpm_event.so
      LoadModule authz_core_module modules/mod_authz_core.so
      LoadModule autoindex_module modules/mod_autoindex.so
      LoadModule dir_module modules/mod_dir.so
      LoadModule log_config_module modules/mod_log_config.so
      LoadModule mime_module modules/mod_mime.so
      LoadModule unixd_module modules/mod_unixd.so

      User www-data
      Group www-data

      # Only the files under the DocumentRoot are served.
      DocumentRoot "/usr/local/apache2/htdocs"
      DirectoryIndex index.html
      <Directory />
          Require all denied
      </Directory>
      <Directory "/usr/local/apache2/htdocs">
          Options Indexes FollowSymLinks
          Require all granted
      </Directory>

      ErrorLog /proc/self/fd/2
      LogFormat "%h %l %u %t \"%r\" %>s %b" common
      CustomLog /proc/self/fd/1 common
---
names: httpd
tags: "latest bullseye bookworm trixie {2,2.4,2.4.{12..68}}{,-buster,-bullseye,-bookworm,-trixie}"
base: debian httpd-files
---
names: httpd
tags: "{,2-,2.4-,2.4.{23..68}-}alpine{,3.*}"
base: alpine httpd-files
files:
  - {path: /etc/passwd, append: true, content: "www-data:x:82:82::/home/www-data:/sbin/nologin\n"}
