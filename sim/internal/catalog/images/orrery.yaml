# Orrery's built-in images, as package images builds them for real nodes.
names: orrery/busybox
id: orrery-busybox
tags: latest
base: busybox-applets
env: [PATH=/bin]
cmd: [sh]
files:
  - {path: /root/, mode: 700}
  - {path: /tmp/, mode: 1777}
  - {path: /www/, mode: 1777}
  - {path: /etc/passwd, content: "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n"}
  - {path: /etc/group, content: "root:x:0:\nnogroup:x:65534:\n"}
---
names: orrery/pause orrery.invalid/pause
tags: latest
base: orrery-busybox
cmd: [sleep, inf]
---
names: orrery/hello
tags: v1
base: orrery-busybox
cmd:
  - sh
  - -c
  - >-
    trap 'exit 0' TERM; echo "Hello from $HOSTNAME, version v1" >/www/index.html;
    echo "serving v1 on port 80"; httpd -f -v -h /www & wait
---
names: orrery/hello
tags: v2
base: orrery-busybox
cmd:
  - sh
  - -c
  - >-
    trap 'exit 0' TERM; echo "Hello from $HOSTNAME, version v2" >/www/index.html;
    echo "serving v2 on port 80"; httpd -f -v -h /www & wait
---
# This takes the place of an image that is in no catalog. Nothing is known about that image, so any user may write to the
# directories where programs usually keep their data.
id: stand-in
base: distribution busybox
cmd: []
programs:
  /bin: bash
  /usr/bin: curl
remove: /bin/httpd /bin/init /bin/crond /bin/ntpd /bin/syslogd /bin/sendmail /bin/telnetd
files:
  - {path: /app/, mode: 777}
  - {path: /data/, mode: 777}
  - {path: /home/, mode: 777}
  - {path: /home/nonroot/, mode: 777}
  - {path: /opt/, mode: 777}
  - {path: /run/, mode: 777}
  - {path: /srv/, mode: 777}
  - {path: /var/cache/, mode: 777}
  - {path: /var/lib/, mode: 777}
  - {path: /var/log/, mode: 777}
  - {path: /usr/bin/bash, link: ../../bin/bash}
  - {path: /usr/bin/sh, link: ../../bin/sh}
  - {path: /etc/passwd, append: true, content: "nonroot:x:65532:65532:nonroot:/home/nonroot:/bin/false\n"}
  - {path: /etc/group, append: true, content: "nonroot:x:65532:\n"}
