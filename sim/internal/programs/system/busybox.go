package system

import (
	"path"
	"slices"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// busyboxApplets has the names of the programs in the busybox image, separated by white space. Many are not simulated.
const busyboxApplets = `[ [[ addgroup adduser ar arch arp arping ash awk base32 base64 basename bc blkid blockdev brctl bunzip2
	bzcat bzip2 cal cat chattr chgrp chmod chown chpasswd chroot chrt cksum clear cmp comm cp cpio crc32 crond crontab cut
	date dc dd delgroup deluser df diff dirname dmesg dnsdomainname dos2unix du echo ed egrep env expand expr factor
	fallocate false fdisk fgrep find flock fold free fsync ftpd ftpget ftpput fuser getopt grep groups gunzip gzip halt hd
	head hexdump hostid hostname httpd hwclock id ifconfig ifdown ifup init insmod install ionice iostat ip ipaddr ipcalc
	ipcrm ipcs iplink ipneigh iproute iprule kill killall killall5 last less link ln logger login logname logread losetup
	ls lsattr lsmod lsof lzcat lzma md5sum mkdir mkfifo mknod mkpasswd mkswap mktemp modprobe more mount mountpoint mpstat
	mv nc netstat nice nl nohup nologin nproc nsenter nslookup ntpd od passwd paste patch pgrep pidof ping ping6 pivot_root
	pkill pmap poweroff printenv printf ps pscan pstree pwd pwdx rdate readlink realpath reboot renice reset resize rev rm
	rmdir rmmod route run-parts script sed sendmail seq setpriv setsid sh sha1sum sha256sum sha3sum sha512sum shred shuf
	sleep sort split ssl_client start-stop-daemon stat strings stty su sum swapoff swapon sync sysctl syslogd tac tail tar
	taskset tc tcpsvd tee telnet telnetd test tftp time timeout top touch tr traceroute traceroute6 tree true truncate ts
	tsort tty udpsvd umount uname unexpand uniq unix2dos unlink unlzma unshare unxz unzip uptime users usleep uudecode
	uuencode vi w watch wc wget which who whoami whois xargs xxd xz xzcat yes zcat`

// busybox runs the applet that its first argument names.
func busybox(p *kernel.Process) int {
	applets := strings.Fields(busyboxApplets)
	args := p.Args[1:]
	for len(args) > 0 && path.Base(args[0]) == "busybox" {
		args = args[1:]
	}
	switch {
	case len(args) == 0 || args[0] == "--help":
		p.Printf("BusyBox (simulated) multi-call binary.\n\nCurrently defined functions:\n\t%s\n", busyboxApplets)
		return 0
	case args[0] == "--list":
		p.Print(strings.Join(applets, "\n") + "\n")
		return 0
	case strings.HasPrefix(args[0], "--"):
		return p.NotSimulated("busybox %s", args[0])
	}

	name := path.Base(args[0])
	program := p.Container.Programs(name)
	_, err := p.Stat("/bin/" + name)
	isListed := slices.Contains(applets, name)
	if program == nil && (isListed || err == nil) { // each build of busybox has some more applets
		return p.NotSimulated("%s", name)
	}
	if !isListed {
		p.Eprintf("%s: applet not found\n", name)
		return 127
	}
	p.Args = args
	return program(p)
}
