package netclients

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
)

// curlVersion is the version whose messages are used.
const curlVersion = "7.88.1"

const curlFlags = `s,silent S,show-error no-progress-meter v,verbose V,version w,write-out= f,fail fail-with-body
	o,output= O,remote-name D,dump-header= i,include I,head N,no-buffer url= g,globoff L,location max-redirs=
	X,request= H,header= u,user= oauth2-bearer= A,user-agent= b,cookie= e,referer= G,get T,upload-file=
	d,data,data-ascii= data-binary= data-raw= data-urlencode= json= k,insecure cacert= E,cert= key=
	m,max-time= connect-timeout= retry= retry-delay= retry-max-time= retry-connrefused retry-all-errors
	resolve= noproxy= 4,ipv4 http1.1`

// The exit codes of curl.
const (
	curlUnsupportedProtocol = 1
	curlBadUsage            = 2
	curlBadURL              = 3
	curlCannotResolve       = 6
	curlCannotConnect       = 7
	curlPartialFile         = 18
	curlHTTPError           = 22
	curlWriteError          = 23
	curlReadError           = 26
	curlTimedOut            = 28
	curlHandshakeFailed     = 35
	curlTooManyRedirects    = 47
	curlEmptyReply          = 52
	curlReceiveError        = 56
	curlBadClientCert       = 58
	curlUntrustedServer     = 60
	curlBadCAFile           = 77
)

// A curlError is why a transfer has failed.
type curlError struct {
	code      int
	message   string
	isRefusal bool
}

func (e *curlError) Error() string { return e.message }

func curlErrorf(code int, format string, args ...any) error {
	return &curlError{code: code, message: fmt.Sprintf(format, args...)}
}

// asCurlError returns the zero value, whose code is 0, for nil.
func asCurlError(err error) curlError {
	var failure *curlError
	if errors.As(err, &failure) {
		return *failure
	}
	return curlError{}
}

// A curlClient is one run of curl.
type curlClient struct {
	p       *kernel.Process
	flags   getopt.CommandLine
	headers []string // from -H
	body    []byte
	hasData bool // whether the body comes from -d or a similar flag

	maxTime, connectTimeout time.Duration
	maxRedirects, retries   int

	headerFile  *kernel.File    // from -D
	idle        *curlConnection // left open by the last request
	connections int
}

func curl(p *kernel.Process) int {
	c := &curlClient{p: p, flags: getopt.Parse(p, curlFlags)}
	if c.flags.Has("V") {
		p.Printf("curl %s (simulated)\nProtocols: http https telnet\n", curlVersion)
		return 0
	}
	urls := slices.Concat(c.flags.Values("url"), c.flags.Operands)
	if len(urls) == 0 {
		c.exitWithHint(curlBadUsage, "")
	}
	c.maxTime = timeoutOf(c.number("m", "0"))
	c.connectTimeout = timeoutOf(c.number("connect-timeout", "300"))
	c.retries = int(c.number("retry", "0"))
	c.maxRedirects = math.MaxInt
	if c.flags.Value("max-redirs", "") != "-1" {
		c.maxRedirects = int(c.number("max-redirs", "50"))
	}
	c.readRequestFlags()

	// Each -o or -O belongs to one URL, in their order.
	outputs := slices.DeleteFunc(slices.Clone(c.flags.Options), func(o getopt.Option) bool { return o.Name != "o" && o.Name != "O" })
	code := 0
	for i, url := range urls {
		var output getopt.Option
		if i < len(outputs) {
			output = outputs[i]
		}
		code = c.fetchWithRetries(url, output)
	}
	return code
}

// exitWithHint ends the process for a wrong command line.
func (c *curlClient) exitWithHint(code int, message string) {
	if message != "" {
		c.p.Fail(code, "%s", message)
	}
	c.p.Exit(c.p.Fail(code, "try 'curl --help' or 'curl --manual' for more information"))
}

func (c *curlClient) number(flag, fallback string) float64 {
	number, err := strconv.ParseFloat(c.flags.Value(flag, fallback), 64)
	if err != nil || number < 0 {
		dashes := "--"[:min(len(flag), 2)]
		c.exitWithHint(curlBadUsage, "option "+dashes+flag+": expected a proper numerical parameter")
	}
	return number
}

func (c *curlClient) warn(format string, args ...any) {
	if !c.flags.Has("s") {
		c.p.Eprintf("Warning: "+format+"\n", args...)
	}
}

// trace prints a line of -v.
func (c *curlClient) trace(format string, args ...any) {
	if c.flags.Has("v") {
		c.p.Eprintf(format+"\n", args...)
	}
}

// fetchWithRetries transfers one URL, and returns the exit code.
func (c *curlClient) fetchWithRetries(url string, output getopt.Option) int {
	backoff := time.Second
	lastRetry := time.Now().Add(timeoutOf(c.number("retry-max-time", "0")))
	for left := c.retries; ; left-- {
		t := &transfer{curlClient: c, started: time.Now()}
		failure := asCurlError(t.run(url, output))
		c.report(failure)
		problem := t.reasonToRetry(failure)
		if problem == "" || left <= 0 || time.Now().After(lastRetry) {
			t.writeOut(failure)
			return failure.code
		}
		delay := backoff
		if seconds := c.number("retry-delay", "0"); seconds > 0 {
			delay = timeoutOf(seconds)
		}
		c.warn("Problem %s. Will retry in %d seconds. %d retries left.", problem, int(delay.Seconds()), left)
		c.p.Sleep(delay)
		backoff = min(2*backoff, 10*time.Minute)
	}
}

func (c *curlClient) report(failure curlError) {
	if failure.code == 0 {
		return
	}
	c.trace("* %s", failure.message)
	if c.flags.Has("s") && !c.flags.Has("S") {
		return
	}
	c.p.Eprintf("curl: (%d) %s\n", failure.code, failure.message)
	if failure.code == curlUntrustedServer {
		c.p.Eprintf("%s\n", strings.Join([]string{
			"More details here: https://curl.se/docs/sslcerts.html",
			"",
			"curl failed to verify the legitimacy of the server and therefore could not",
			"establish a secure connection to it. To learn more about this situation and",
			"how to fix it, please visit the web page mentioned above.",
		}, "\n"))
	}
}

// reasonToRetry names a failure that may be temporary, or returns "".
func (t *transfer) reasonToRetry(failure curlError) string {
	temporary := []int{
		http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
	}
	switch {
	case failure.code == curlTimedOut || failure.code == curlCannotResolve:
		return ": timeout"
	case failure.isRefusal && t.flags.Has("retry-connrefused"):
		return ": connection refused"
	case slices.Contains(temporary, t.response.code):
		return ": HTTP error"
	case failure.code != 0 && t.flags.Has("retry-all-errors"):
		return "(retrying all errors)"
	}
	return ""
}
