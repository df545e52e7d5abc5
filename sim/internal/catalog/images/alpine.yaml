# Alpine Linux is busybox with a package manager. It has no bash, curl, httpd or telnet.
id: alpine
names: alpine
tags: "latest edge 3 3.{1..23}{,.{0..12}}"
version: 3.22.1
base: distribution
cmd: [/bin/sh]
programs:
  /bin: >-
    arch ash base64 busybox cat chattr chgrp chmod chown cp date dd df dmesg dnsdomainname echo egrep false fgrep fsync getopt
    grep gunzip gzip hostname ionice iostat ipcalc kill link ln login ls lsattr lzop mkdir mknod mktemp more mount mountpoint
    mpstat mv netstat nice pidof ping ping6 printenv ps pwd rev rm rmdir run-parts sed setpriv sh sleep stat stty su sync tar
    touch true umount uname usleep watch zcat
  /sbin: >-
    apk arp blkid fdisk halt hwclock ifconfig ifdown ifup init insmod ip ipaddr iplink ipneigh iproute iprule ldconfig lsmod
    modprobe nologin poweroff reboot route swapoff swapon sysctl syslogd
  /usr/bin: >-
    [ [[ awk basename bc bunzip2 bzcat bzip2 cal cksum clear cmp comm cpio crontab cut dc diff dirname dos2unix du env expand
    expr factor fallocate find flock fold free fuser getconf getent groups hd head hexdump hostid iconv id install killall
    last ldd less logger lsof md5sum mkfifo mkpasswd nc nl nohup nproc nsenter nslookup od passwd paste pgrep pkill pmap
    printf pscan pstree pwdx readlink realpath renice reset seq setsid sha1sum sha256sum sha3sum sha512sum shred shuf sort
    split ssl_client strings sum tac tail tee test time timeout top tr traceroute tree truncate tty unexpand uniq unix2dos
    unlink unshare unxz unzip uptime uudecode uuencode vi wc wget which who whoami whois xargs xxd xzcat yes
  /usr/sbin: addgroup adduser arping brctl chpasswd chroot crond delgroup deluser ntpd sendmail
files:
  - {path: /lib/}
  - {path: /etc/alpine-release, content: "$(VERSION)\n"}
  - path: /etc/os-release
    content: |
      NAME="Alpine Linux"
      ID=alpine
      VERSION_ID=$(VERSION)
      HOME_URL="https://alpinelinux.org/"
  - path: /etc/passwd
    content: |
      root:x:0:0:root:/root:/bin/sh
      bin:x:1:1:bin:/bin:/sbin/nologin
      daemon:x:2:2:daemon:/sbin:/sbin/nologin
      mail:x:8:12:mail:/var/mail:/sbin/nologin
      guest:x:405:100:guest:/dev/null:/sbin/nologin
      nobody:x:65534:65534:nobody:/:/sbin/nologin
  - path: /etc/group
    content: |
      root:x:0:root
      bin:x:1:root,bin,daemon
      daemon:x:2:root,bin,daemon
      sys:x:3:root,bin
      adm:x:4:root,daemon
      tty:x:5:
      disk:x:6:root
      wheel:x:10:root
      floppy:x:11:root
      mail:x:12:mail
      dialout:x:20:root
      tape:x:26:root
      video:x:27:root
      shadow:x:42:
      www-data:x:82:
      users:x:100:
      nogroup:x:65533:
      nobody:x:65534:
  - {path: /etc/shadow, mode: 640, owner: "0:42", content: "root:*::0:::::\nnobody:!::0:::::\n"}
