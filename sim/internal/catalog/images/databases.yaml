id: redis-files
version: 8.2.1
env: ["REDIS_VERSION=$(VERSION)"]
workingDir: /data
entrypoint: [docker-entrypoint.sh]
cmd: [redis-server]
ports: [6379]
programs:
  /usr/local/bin: docker-entrypoint.sh=redis-entrypoint redis-benchmark redis-cli redis-sentinel redis-server
files:
  - {path: /etc/passwd, append: true, content: "redis:x:999:999::/home/redis:/bin/sh\n"}
  - {path: /etc/group, append: true, content: "redis:x:999:\n"}
  - {path: /data/, owner: "999:999"}
---
names: redis
tags: "latest bookworm trixie {3..8}{,.{0,2,4,6}{,.{0..22}}}{,-buster,-bullseye,-bookworm,-trixie}"
base: debian redis-files
---
names: redis
tags: "alpine{,3.*} {3..8}{,.{0,2,4,6}{,.{0..22}}}-alpine{,3.*}"
base: alpine redis-files
---
id: postgres-files
version: "17.6"
env: ["PG_VERSION=$(VERSION)", PGDATA=/var/lib/postgresql/data]
entrypoint: [docker-entrypoint.sh]
cmd: [postgres]
ports: [5432]
stopSignal: SIGINT
programs:
  /usr/local/bin: bash createdb docker-entrypoint.sh=postgres-entrypoint initdb pg_ctl pg_dump pg_isready pg_restore postgres psql
files:
  - {path: /docker-entrypoint-initdb.d/}
  - {path: /run/postgresql/, mode: 3777}
  - {path: /var/lib/postgresql/, mode: 1777}
---
# Version 18 keeps its data in another directory.
id: postgres-18
version: "18.0"
env: ["PG_VERSION=$(VERSION)", PGDATA=/var/lib/postgresql/18/docker]
---
id: postgres-debian
base: debian postgres-files
files:
  - {path: /etc/passwd, append: true, content: "postgres:x:999:999::/var/lib/postgresql:/bin/bash\n"}
  - {path: /etc/group, append: true, content: "postgres:x:999:\n"}
  - {path: /var/lib/postgresql/data/, mode: 1777, owner: "999:999"}
---
id: postgres-alpine
base: alpine postgres-files
files:
  - {path: /etc/passwd, append: true, content: "postgres:x:70:70::/var/lib/postgresql:/bin/sh\n"}
  - {path: /etc/group, append: true, content: "postgres:x:70:\n"}
  - {path: /var/lib/postgresql/data/, mode: 1777, owner: "70:70"}
---
names: postgres
tags: "latest bookworm trixie 18{,.{0..8}}{,-bookworm,-trixie}"
base: postgres-debian postgres-18
---
names: postgres
tags: "{,18{,.{0..8}}-}alpine{,3.*}"
base: postgres-alpine postgres-18
---
names: postgres
tags: "{9..17}{,.{0..23}}{,-buster,-bullseye,-bookworm,-trixie}"
base: postgres-debian
---
names: postgres
tags: "{9..17}{,.{0..23}}-alpine{,3.*}"
base: postgres-alpine
---
id: mysql-files
entrypoint: [docker-entrypoint.sh]
ports: [3306]
programs:
  /usr/local/bin: docker-entrypoint.sh=mysql-entrypoint
files:
  - {path: /etc/passwd, append: true, content: "mysql:x:999:999::/var/lib/mysql:/bin/bash\n"}
  - {path: /etc/group, append: true, content: "mysql:x:999:\n"}
  - {path: /docker-entrypoint-initdb.d/}
  - {path: /etc/mysql/conf.d/}
  - {path: /run/mysqld/, mode: 1777, owner: "999:999"}
  - {path: /var/lib/mysql/, mode: 1777, owner: "999:999"}
---
names: mysql
tags: "latest lts innovation oracle {5,5.{5..7}{,.{0..51}},8,8.{0..4}{,.{0..46}},9,9.{0..7}{,.0,.1}}{,-debian,-oracle,-oraclelinux*}"
version: 9.4.0
base: debian mysql-files
env: ["MYSQL_VERSION=$(VERSION)"]
cmd: [mysqld]
programs:
  /usr/bin: mysql mysqladmin mysqldump
  /usr/sbin: mysqld
---
# Since version 11, MariaDB's programs have only their own names.
id: mariadb
names: mariadb
tags: "latest lts noble jammy {11,12}{,.{0..8}{,.{0..10}}}{,-jammy,-noble,-ubi*}"
version: 12.0.2
base: ubuntu mysql-files
env: ["MARIADB_VERSION=$(VERSION)"]
cmd: [mariadbd]
programs:
  /usr/bin: mariadb=mysql mariadb-admin=mysqladmin mariadb-dump
  /usr/sbin: mariadbd=mysqld
  /usr/local/bin: healthcheck.sh
---
names: mariadb
tags: "10{,.{1..11}{,.{0..48}}}{,-focal,-jammy}"
base: mariadb
programs:
  /usr/bin: mysql mysqladmin mysqldump
  /usr/sbin: mysqld
---
# These two only listen.
id: memcached-files
user: memcache
entrypoint: [docker-entrypoint.sh]
cmd: [memcached]
ports: [11211]
files:
  - {path: /etc/passwd, append: true, content: "memcache:x:11211:11211::/home/memcache:/bin/sh\n"}
  - {path: /etc/group, append: true, content: "memcache:x:11211:\n"}
  - path: /usr/local/bin/docker-entrypoint.sh
    content: |
      #!/bin/sh
      case $1 in -*) exec memcached "$@" ;; esac
      exec "$@"
programs:
  /usr/local/bin: memcached
---
names: memcached
tags: "latest bookworm trixie 1{,.{4..6}{,.{0..40}}}{,-bookworm,-trixie}"
base: debian memcached-files
---
names: memcached
tags: "{,1{,.{4..6}{,.{0..40}}}-}alpine{,3.*}"
base: alpine memcached-files
---
names: mongo
tags: "latest {3..8}{,.{0,2,4,6}{,.{0..30}}}{,-focal,-jammy,-noble}"
base: ubuntu
entrypoint: [docker-entrypoint.sh]
cmd: [mongod]
ports: [27017]
programs:
  /usr/bin: mongo mongod mongodump mongosh
files:
  - {path: /data/db/, owner: "999:999"}
  - path: /usr/local/bin/docker-entrypoint.sh
    content: |
      #!/bin/sh
      case $1 in -*) exec mongod "$@" ;; esac
      exec "$@"
