# The image of Kubernetes' own tests. It has many network tools, so it also serves as a client.
names: registry.k8s.io/e2e-test-images/agnhost k8s.gcr.io/e2e-test-images/agnhost
tags: "2.{20..61} 2.{62..66}.{0,1}"
base: alpine
entrypoint: [/agnhost]
cmd: [pause]
ports: [80, 8080, 8081, 9376, 5000]
programs:
  /: agnhost
  /bin: bash
  /usr/bin: curl dig host iperf
  /sbin: ss
files:
  - {path: /usr/bin/agnhost, link: /agnhost}
  # The task about security contexts shows with these that an image can add a group to a process.
  - {path: /etc/passwd, append: true, content: "user-defined-in-image:x:1000:1000::/home/user-defined-in-image:/bin/ash\n"}
  - path: /etc/group
    append: true
    content: |
      user-defined-in-image:x:1000:
      group-defined-in-image:x:50000:user-defined-in-image
---
names: registry.k8s.io/etcd k8s.gcr.io/etcd
tags: "3.{4..6}.{0..27}-{0..3}"
base: distroless
ports: [2379, 2380]
programs:
  /bin: sh=bash
  /usr/local/bin: etcd etcdctl
