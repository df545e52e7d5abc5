# What Debian and Ubuntu share. They have bash, but no wget, curl, ps, ping, nslookup, nc or editor.
id: debian-family
base: distribution
files:
  - {path: /bin, link: usr/bin}
  - {path: /lib, link: usr/lib}
  - {path: /sbin, link: usr/sbin}
  - {path: /boot/}
  - {path: /etc/os-release, link: ../usr/lib/os-release}
  - path: /etc/passwd
    content: |
      root:x:0:0:root:/root:/bin/bash
      daemon:x:1:1:daemon:/usr/sbin:/usr/sbin/nologin
      bin:x:2:2:bin:/bin:/usr/sbin/nologin
      sys:x:3:3:sys:/dev:/usr/sbin/nologin
      mail:x:8:8:mail:/var/mail:/usr/sbin/nologin
      www-data:x:33:33:www-data:/var/www:/usr/sbin/nologin
      nobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin
  - path: /etc/group
    content: |
      root:x:0:
      daemon:x:1:
      bin:x:2:
      sys:x:3:
      adm:x:4:
      tty:x:5:
      disk:x:6:
      mail:x:8:
      sudo:x:27:
      www-data:x:33:
      shadow:x:42:
      staff:x:50:
      users:x:100:
      nogroup:x:65534:
  - {path: /etc/shadow, mode: 640, owner: "0:42", content: "root:*:20000:0:99999:7:::\nnobody:*:20000:0:99999:7:::\n"}
programs:
  /usr/bin: >-
    [ apt apt-cache apt-get arch awk base32 base64 basename bash cat chgrp chmod chown cksum clear cmp comm cp csplit cut dash
    date dd df diff dir dirname dmesg dnsdomainname dpkg dpkg-query du echo egrep env expand expr factor false fallocate fgrep
    find findmnt flock fmt fold getconf getent getopt grep groups gunzip gzip head hostid hostname iconv id install ionice join
    ldd link ln locale logger login logname ls lsblk lscpu mawk=awk md5sum mkdir mkfifo mknod mktemp more mount mountpoint mv
    nice nl nohup nproc nsenter numfmt od passwd paste perl printenv printf pwd readlink realpath renice reset rev rm rmdir
    run-parts script sed seq setpriv setsid sh=dash sha1sum sha224sum sha256sum sha384sum sha512sum shred shuf sleep sort split
    stat stdbuf stty su sum sync tac tail tar taskset tee test timeout=gnu-timeout touch tput tr true truncate tsort tty umount
    uname unexpand uniq unlink unshare users wc whereis which who whoami xargs yes zcat zgrep
  /usr/sbin: adduser chpasswd chroot groupadd ldconfig nologin runuser service useradd userdel usermod
---
id: debian
names: debian
tags: >-
  latest {stable,oldstable,testing,unstable,sid,jessie,stretch,buster,bullseye,bookworm,trixie,forky}{,-slim,-backports,-20*}
  {8..13}{,.{0..13}}{,-slim}
base: debian-family
cmd: [bash]
files:
  - path: /usr/lib/os-release
    content: |
      PRETTY_NAME="Debian GNU/Linux"
      NAME="Debian GNU/Linux"
      ID=debian
      HOME_URL="https://www.debian.org/"
---
id: ubuntu
names: ubuntu
tags: >-
  latest rolling devel {12..26}.04 {12..25}.10 {trusty,xenial,bionic,focal,jammy,noble,oracular,plucky,questing}{,-20*}
version: "24.04"
base: debian-family
cmd: [/bin/bash]
programs:
  /usr/bin: free kill pgrep pidof pkill pmap ps top uptime vmstat w watch
  /usr/sbin: sysctl
files:
  - path: /usr/lib/os-release
    content: |
      PRETTY_NAME="Ubuntu $(VERSION)"
      NAME="Ubuntu"
      VERSION_ID="$(VERSION)"
      ID=ubuntu
      ID_LIKE=debian
      HOME_URL="https://www.ubuntu.com/"
