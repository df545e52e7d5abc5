# Images for testing and debugging a cluster.
names: curlimages/curl quay.io/curl/curl
tags: "latest 7.{65..88}.{0,1} 8.{0..18}.{0,1,2} 8.00.{0,1}"
base: alpine
user: curl_user
workingDir: /home/curl_user
entrypoint: [/entrypoint.sh]
cmd: [curl]
programs:
  /usr/bin: curl
files:
  - {path: /home/curl_user/, mode: 2755, owner: "100:101"}
  - {path: /etc/passwd, append: true, content: "curl_user:x:100:101::/home/curl_user:/sbin/nologin\n"}
  - {path: /etc/group, append: true, content: "curl_group:x:101:curl_user\n"}
  - path: /entrypoint.sh
    content: |
      #!/bin/sh
      # The arguments are a command if the first one names a program, and otherwise they are for curl.
      case $1 in
      -*) exec curl "$@" ;;
      esac
      if command -v "$1" >/dev/null; then
        exec "$@"
      fi
      exec curl "$@"
---
names: alpine/curl appropriate/curl
tags: "latest 8.{1..18}.{0,1}"
base: curlimages/curl
user: root
workingDir: /
---
names: nicolaka/netshoot ghcr.io/nicolaka/netshoot
tags: "latest v0.{1..15}"
base: alpine
workingDir: /root
cmd: [bash] # the real one starts zsh
programs:
  /bin: bash zsh
  /sbin: ss tc
  /usr/bin: >-
    ab curl dig drill git grpcurl host http httpie iperf iperf3 jq ncat nmap nping nslookup=bind-nslookup openssl python3
    socat ssh strace tcpdump tcptraceroute telnet tshark vim websocat
  /usr/sbin: conntrack ethtool iftop ipset iptables ipvsadm mtr nft
---
names: >-
  registry.k8s.io/e2e-test-images/jessie-dnsutils k8s.gcr.io/e2e-test-images/jessie-dnsutils
  gcr.io/kubernetes-e2e-test-images/jessie-dnsutils tutum/dnsutils
tags: "latest 1.{0..7}"
base: debian
programs:
  /usr/bin: dig host ip kill nslookup=bind-nslookup nsupdate pgrep ping pkill ps ss top
---
names: >-
  gcr.io/kubernetes-e2e-test-images/dnsutils registry.k8s.io/e2e-test-images/dnsutils k8s.gcr.io/e2e-test-images/dnsutils
tags: "1.{0..3}"
base: alpine
programs:
  /usr/bin: dig host nslookup=bind-nslookup nsupdate
---
id: pause
names: registry.k8s.io/pause k8s.gcr.io/pause gcr.io/google-containers/pause gcr.io/google_containers/pause
tags: "latest 0.8.0 1.0 2.0 3.{0..3} 3.4.1"
base: scratch
entrypoint: [/pause]
programs:
  /: pause
---
names: registry.k8s.io/pause k8s.gcr.io/pause
tags: "3.{5..10} 3.10.{1,2}"
base: pause
user: "65535:65535"
---
names: polinux/stress
tags: latest 1.0.4
base: alpine
cmd: [/bin/sh]
programs:
  /bin: bash
  /usr/local/bin: stress
---
names: progrium/stress
tags: latest
base: ubuntu
entrypoint: [/usr/bin/stress, --verbose]
programs:
  /usr/bin: stress
---
names: vish/stress registry.k8s.io/stress k8s.gcr.io/stress gcr.io/google-containers/stress gcr.io/google_containers/stress
tags: latest v1
base: scratch
entrypoint: [/stress, -logtostderr]
programs:
  /: stress=vish-stress
---
names: hello-world
tags: latest linux
base: scratch
cmd: [/hello]
servers:
  - path: /hello
    startLog: |

      Hello from Docker!
      This is the simulated hello-world image. It prints this text, and exits.
