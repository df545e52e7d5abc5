package netclients

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/netio"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// busybox's wget accepts -t, -nv and --no-cache, but does nothing with them.
const wgetFlags = `q,quiet S,server-response O,output-document= P,directory-prefix= U,user-agent= T,timeout= Y,proxy= spider
	header= post-data= post-file= no-check-certificate t,tries= n= no-verbose no-cache`

var errDownloadTimedOut = errors.New("download timed out")

// A downloader is one run of wget.
type downloader struct {
	p       *kernel.Process
	flags   getopt.CommandLine
	timeout time.Duration // for connecting, and then for each read
	output  *kernel.File  // the file of -O, once it is open
}

func wget(p *kernel.Process) int {
	flags := getopt.Parse(p, wgetFlags)
	if len(flags.Operands) == 0 {
		return p.FailUsage("[-qS] [--spider] [-O FILE] [--header STR] [--post-data STR] [-T SEC] URL...")
	}
	d := downloader{p: p, flags: flags, timeout: timeoutOf(float64(mustParseNumber(p, flags.Value("T", "900"))))}
	for _, url := range flags.Operands {
		err := d.download(url)
		if netio.IsTimeout(err) {
			err = errDownloadTimedOut
		}
		if err != nil {
			return p.Fail(1, "%v", err)
		}
	}
	return 0
}

// log prints a line about the progress.
func (d *downloader) log(format string, args ...any) {
	if !d.flags.Has("q") {
		d.p.Eprintf(format+"\n", args...)
	}
}

// download fetches one URL, and follows its redirects.
func (d *downloader) download(url string) error {
	const maxRedirects = 16
	l := parseLocation(url)
	name := d.fileName(l)
	address := d.resolve(l)
	for range maxRedirects {
		reference, err := d.fetch(l, address, name)
		if err != nil || reference == "" {
			return err
		}
		next := l.follow(reference)
		if !strings.HasPrefix(reference, "/") {
			address = d.resolve(next)
		}
		l = next
	}
	return errors.New("too many redirections")
}

func (d *downloader) fileName(l location) string {
	name := cmp.Or(l.target[strings.LastIndex(l.target, "/")+1:], "index.html")
	if d.flags.Has("P") {
		name = strings.TrimSuffix(d.flags.Value("P", ""), "/") + "/" + name
	}
	return d.flags.Value("O", name)
}

// resolve returns the address of a URL's server, or ends the process.
func (d *downloader) resolve(l location) netip.AddrPort {
	p := d.p
	switch {
	case l.scheme == "ftp" || l.scheme == "ftps":
		p.Exit(p.NotSimulated("FTP"))
	case l.scheme != "http" && l.scheme != "https":
		p.Exit(p.Fail(1, "not an http or ftp url: %s", strings.TrimSuffix(l.String(), "/")))
	case strings.HasPrefix(l.authority, "["):
		p.Exit(p.NotSimulated("IPv6"))
	case usesProxy(p, l) && d.flags.Value("Y", "on") != "off":
		p.Exit(p.NotSimulated("an HTTP proxy"))
	}
	port, err := strconv.ParseUint(l.port(), 10, 16)
	if err != nil {
		p.Exit(p.Fail(1, "bad port '%s'", l.port()))
	}
	address := netip.AddrPortFrom(mustResolve(p, l.host(), l.authority), uint16(port))
	d.log("Connecting to %s (%s)", l.authority, address)
	return address
}

// fetch sends one request, and saves the response. For a redirect, it returns where that leads.
func (d *downloader) fetch(l location, address netip.AddrPort, name string) (string, error) {
	conn, err := d.connect(l, address)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	request, err := d.newRequest(l)
	if err != nil {
		return "", err
	}
	request.send(conn)
	reader := bufio.NewReaderSize(netio.IdleReader{Conn: conn, Timeout: d.timeout}, bufferSize)
	response, err := readResponse(d.p, reader, http.MethodGet)
	if err != nil {
		return "", describeReadError(err)
	}
	d.showResponse(response)
	switch {
	case response.redirect() != "":
		return response.redirect(), nil
	case response.code/100 != 2:
		return "", fmt.Errorf("server returned error: %s", response.statusLine())
	case d.flags.Has("spider"):
		d.log("remote file exists")
		return "", nil
	}
	return "", d.save(response, name)
}

func describeReadError(err error) error {
	switch {
	case netio.IsTimeout(err):
		return err
	case errors.Is(err, errEmptyReply) || errors.Is(err, errNotHTTP) || errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("error getting response")
	}
	return errors.New("error getting response: Connection reset by peer")
}

func (d *downloader) connect(l location, address netip.AddrPort) (net.Conn, error) {
	conn, err := dial(d.p, "tcp", l.host(), address, d.timeout)
	if err != nil {
		return nil, fmt.Errorf("can't connect to remote host (%s): %w", address.Addr(), err)
	}
	_ = conn.SetDeadline(time.Now().Add(d.timeout))
	if l.scheme == "http" {
		return conn, nil
	}
	if !d.flags.Has("no-check-certificate") {
		d.p.Eprintf("%s: note: TLS certificate validation not implemented\n", d.p.Name())
	}
	d.p.Work(handshakeCost)
	return tls.Client(conn, &tls.Config{ServerName: l.host(), InsecureSkipVerify: true}), nil
}

func (d *downloader) newRequest(l location) (*request, error) {
	isPost := d.flags.Has("post-data") || d.flags.Has("post-file")
	method := http.MethodGet
	if isPost {
		method = http.MethodPost
	}
	r := newRequest(method, l.target, d.flags.Values("header"))
	r.setDefault("Host", l.authority)
	r.setDefault("User-Agent", d.flags.Value("U", "Wget"))
	r.lines = append(r.lines, "Connection: close")
	if l.credentials != "" {
		r.setDefault("Authorization", basicAuthorization(l.credentials))
	}
	r.lines = append(r.lines, r.custom...)
	if !isPost {
		return r, nil
	}
	r.body = []byte(d.flags.Value("post-data", ""))
	if d.flags.Has("post-file") {
		name := d.flags.Value("post-file", "")
		var err error
		if r.body, err = d.p.ReadFile(name); err != nil {
			return nil, fmt.Errorf("can't open '%s': %w", name, err)
		}
	}
	r.setDefault("Content-Type", formType)
	r.lines = append(r.lines, "Content-Length: "+strconv.Itoa(len(r.body)))
	return r, nil
}

// showResponse prints as much of the head as wget reads: it stops at the status of an error, and at a redirect's Location.
func (d *downloader) showResponse(r *response) {
	if !d.flags.Has("S") {
		return
	}
	for _, line := range r.lines {
		d.p.Eprintf("  %s\n", strings.TrimRight(line, "\r\n"))
		if r.code >= http.StatusBadRequest || (r.redirect() != "" && strings.HasPrefix(strings.ToLower(line), "location:")) {
			return
		}
	}
}

func (d *downloader) save(r *response, name string) error {
	file, err := d.open(name)
	if err != nil {
		return fmt.Errorf("can't open '%s': %w", name, err)
	}
	if !d.flags.Has("O") {
		defer file.Close()
	}
	before, after := "saving to '"+name+"'", "'"+name+"' saved"
	if name == "-" {
		before, after = "writing to stdout", "written to stdout"
	}
	d.log("%s", before)
	size, err := copyData(d.p, file, r.body)
	switch {
	case errors.As(err, new(writeError)):
		return fmt.Errorf("write error: %w", err)
	case errors.Is(err, io.ErrUnexpectedEOF) && r.length >= 0:
		return errors.New("connection closed prematurely")
	case err != nil:
		return describeReadError(err)
	}
	if size > 0 {
		d.showProgress(name, size)
	}
	d.log("%s", after)
	return nil
}

// open overwrites a file only if -O names it.
func (d *downloader) open(name string) (*kernel.File, error) {
	if !d.flags.Has("O") {
		return d.p.OpenFile(name, memfs.WriteOnly|memfs.Create|memfs.Exclusive, 0o666)
	}
	if name == "-" {
		return d.p.Stdout, nil
	}
	var err error
	if d.output == nil {
		d.output, err = d.p.Create(name)
	}
	return d.output, err
}

// showProgress prints the last state of the progress bar.
func (d *downloader) showProgress(name string, size int64) {
	start, columns := "", 80
	if terminal := d.p.Stderr.Terminal(); terminal != nil {
		start = "\r"
		columns, _ = terminal.Size()
	}
	name = name[strings.LastIndex(name, "/")+1:]
	bar := strings.Repeat("*", min(max(columns-48, 3), 999))
	d.log("%s%-20.20s 100%% |%s| %s  0:00:00 ETA", start, name, bar, shortSize(size))
}

// shortSize formats a number of bytes in five characters.
func shortSize(size int64) string {
	switch {
	case size < 100_000:
		return fmt.Sprintf("%5d", size)
	case size < 10_000<<10:
		return fmt.Sprintf("%4dk", size>>10)
	case size < 100<<20:
		return fmt.Sprintf("%2d.%dM", size>>20, size*10>>20%10)
	case size < 10_000<<20:
		return fmt.Sprintf("%4dM", size>>20)
	}
	return fmt.Sprintf("%4dG", size>>30)
}
