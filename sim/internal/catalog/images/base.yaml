# An image that is built on this has no files but its own, and so no shell.
id: scratch
---
# The directories that most images have.
id: linux
base: scratch
files:
  - {path: /home/}
  - {path: /root/, mode: 700}
  - {path: /tmp/, mode: 1777}
  - {path: /usr/bin/}
  - {path: /usr/sbin/}
  - {path: /var/}
---
# The directories that a full distribution adds.
id: distribution
base: linux
files:
  - {path: /media/}
  - {path: /mnt/}
  - {path: /opt/}
  - {path: /run/}
  - {path: /srv/}
  - {path: /usr/lib/}
  - {path: /usr/local/bin/}
  - {path: /usr/share/}
  - {path: /var/cache/}
  - {path: /var/lib/}
  - {path: /var/log/}
  - {path: /var/run, link: /run}
  - {path: /var/tmp/, mode: 1777}
---
id: distroless
base: linux
files:
  - {path: /home/nonroot/, mode: 700, owner: "65532:65532"}
  - path: /etc/passwd
    content: |
      root:x:0:0:root:/root:/sbin/nologin
      nobody:x:65534:65534:nobody:/nonexistent:/sbin/nologin
      nonroot:x:65532:65532:nonroot:/home/nonroot:/sbin/nologin
  - path: /etc/group
    content: |
      root:x:0:
      nobody:x:65534:
      nonroot:x:65532:
