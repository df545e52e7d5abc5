# The programs that every build of busybox has.
id: busybox-applets
programs:
  /bin: >-
    [ [[ acpid adjtimex ar arch arp arping ascii ash awk base64 basename bc blkdiscard blockdev brctl bunzip2 busybox bzcat
    bzip2 cal cat chgrp chmod chown chroot chvt clear cmp cp cpio crc32 crond crontab cttyhack cut date dc dd deallocvt depmod
    devmem df diff dirname dmesg dnsdomainname dos2unix dpkg dpkg-deb du dumpkmap dumpleases echo ed egrep env expand expr
    factor fallocate false fatattr fdisk fgrep find findfs fold free freeramdisk fsfreeze fstrim ftpget ftpput getopt getty
    grep groups gunzip gzip halt head hexdump hostid hostname httpd hwclock i2cdetect i2cdump i2cget i2cset i2ctransfer id
    ifconfig ifdown ifup init insmod ionice ip ipcalc ipneigh kill killall klogd last less link linux32 linux64 linuxrc ln
    loadfont loadkmap logger login logname logread losetup ls lsmod lsscsi lzcat lzma lzop md5sum mdev microcom mim mkdir
    mkdosfs mke2fs mkfifo mknod mkpasswd mkswap mktemp modinfo modprobe more mount mt mv nameif nc netstat nl nologin nproc
    nsenter nslookup nuke od openvt partprobe passwd paste patch pidof ping ping6 pivot_root poweroff printf ps pwd rdate
    readlink realpath reboot renice reset resume rev rm rmdir rmmod route rpm rpm2cpio run-init run-parts sed seq setkeycodes
    setpriv setsid sh sha1sum sha256sum sha3sum sha512sum shred shuf sleep sort ssl_client start-stop-daemon stat strings
    stty su sulogin svc svok swapoff swapon switch_root sync sysctl syslogd tac tail tar taskset tc tee telnet telnetd test
    tftp time timeout top touch tr traceroute traceroute6 true truncate ts tty tunctl ubirename udhcpc udhcpd uevent umount
    uname uncompress unexpand uniq unix2dos unlink unlzma unshare unxz unzip uptime usleep uudecode uuencode vconfig vi w
    watch watchdog wc wget which who whoami xargs xxd xz xzcat yes zcat
---
id: busybox
names: busybox
tags: >-
  {latest,stable,unstable,1,1.{29..37}{,.0,.1},1.29.{2,3}}{,-glibc,-musl,-uclibc} glibc musl uclibc
base: linux busybox-applets
cmd: [sh]
programs:
  /bin: >-
    add-shell addgroup adduser base32 blkid chattr chpasswd chrt cksum comm cryptpw delgroup deluser dhcprelay dnsd envdir envuidgid
    flock fsck fsync ftpd fuser hd inetd install iostat ipaddr ipcrm ipcs iplink iproute iprule killall5 lsattr lsof lspci man
    mountpoint mpstat nice nmeter nohup ntpd pgrep pkill pmap printenv pscan pstree pwdx resize runsv script sendmail
    setuidgid split sum sv tcpsvd tree tsort udpsvd users whois
files:
  - {path: /home/, owner: "65534:65534"}
  - {path: /lib/}
  - {path: /usr/bin/env, link: ../../bin/env}
  - {path: /var/spool/mail/, owner: "8:8"}
  - {path: /var/www/}
  - path: /etc/passwd
    content: |
      root:x:0:0:root:/root:/bin/sh
      daemon:x:1:1:daemon:/usr/sbin:/bin/false
      bin:x:2:2:bin:/bin:/bin/false
      sys:x:3:3:sys:/dev:/bin/false
      sync:x:4:100:sync:/bin:/bin/sync
      mail:x:8:8:mail:/var/spool/mail:/bin/false
      www-data:x:33:33:www-data:/var/www:/bin/false
      operator:x:37:37:Operator:/var:/bin/false
      nobody:x:65534:65534:nobody:/home:/bin/false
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
      wheel:x:10:root
      www-data:x:33:
      operator:x:37:
      users:x:100:
      nobody:x:65534:
  - {path: /etc/shadow, mode: 600, content: "root:*:::::::\nnobody:*:::::::\n"}
---
# Tutorials about DNS ask for version 1.28, because its nslookup uses the search list of /etc/resolv.conf for every name.
id: busybox-1.28
names: busybox
tags: "1.{24..28}{,.{0..2}}{,-glibc,-musl,-uclibc} 1.28.{3,4}{,-glibc,-musl,-uclibc} 1.23{,.2}"
base: busybox
programs:
  /bin: nslookup=nslookup-1.28
---
names: registry.k8s.io/busybox k8s.gcr.io/busybox gcr.io/google-containers/busybox gcr.io/google_containers/busybox
tags: latest 1.24 1.27 1.27.2
base: busybox-1.28
---
names: registry.k8s.io/e2e-test-images/busybox
tags: "1.29{,-{1..4}} 1.36.1-1 1.37.0-1"
base: busybox
---
names: radial/busyboxplus
tags: latest curl git
base: busybox-1.28
cmd: [/bin/sh]
programs:
  /usr/bin: curl
