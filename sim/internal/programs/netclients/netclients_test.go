package netclients_test

import (
	"regexp"
	"strings"
	"testing"
)

// A script has the output that it must give, first stdout and then stderr. In that, "…" stands for any text.
type script struct {
	text, output string
	code         int
}

func runScripts(t *testing.T, scripts []script) {
	t.Parallel()
	run := newCluster(t)
	for _, s := range scripts {
		got := run(t, s.text)
		pattern := regexp.MustCompile(`(?s)\A` + strings.ReplaceAll(regexp.QuoteMeta(s.output), "…", ".*") + `\z`)
		if output := got.Stdout + got.Stderr; !pattern.MatchString(output) || got.Code != s.code {
			t.Errorf("%s\ngot  %d, %q\nwant %d, %q", s.text, got.Code, output, s.code, s.output)
		}
	}
}

const outside = ", which is outside the cluster: not simulated…"

func TestResolver(t *testing.T) {
	const found = "10.244.2.5      web.default.svc.cluster.local\n"
	runScripts(t, []script{
		{"getent hosts web web.default web.default.svc.cluster.local. 10.244.2.5", strings.Repeat(found, 4), 0},
		{"getent hosts alias", "10.244.2.5      web.default.svc.cluster.local alias.default.svc.cluster.local\n", 0},
		{"getent hosts web. web.other a..b ''", "", 2},
		{"getent hosts many | wc -l", "60\n", 0},
		{"echo 10.1.1.1 first WEB >>/etc/hosts; getent hosts web", "10.1.1.1        first WEB\n", 0},
		{"echo nameserver 10.244.2.5 >/etc/resolv.conf; getent hosts web", "", 2},
		{"sed -i '1i nameserver 127.0.0.1' /etc/resolv.conf; getent hosts web", found, 0},
		{
			"printf 'nameserver 10.9.9.9\\noptions timeout:1 attempts:1' >/etc/resolv.conf; wget google.com",
			"wget: bad address 'google.com'\n",
			1,
		},
		{"wget web.wrongnamespace", "wget: bad address 'web.wrongnamespace'\n", 1},
		{"wget google.com", "a connection to google.com" + outside, 127},
		{"wget external", "a connection to external" + outside, 127},
		{"nc 192.0.2.1 80", "a connection to 192.0.2.1" + outside, 127},
		{"wget -qO- example.com", "hello\nwget: example.com is simulated; this is not the real site\n", 0},
		{"getent passwd 0 nobody x | cut -d: -f1; getent group x", "root\nnobody\n", 2},
	})
}

func TestWget(t *testing.T) {
	runScripts(t, []script{
		{"wget --spider --timeout=1 dropped", "Connecting to dropped (10.9.9.9:80)\nwget: download timed out\n", 1},
		{"wget -qT1 -O- web/watch", "…wget: download timed out\n", 1},
		{"wget -q 10.1.1.1", "wget: can't connect to remote host (10.1.1.1): No route to host\n", 1},
		{"wget -qO- https://web", "hello\nwget: note: TLS certificate validation not implemented\n", 0},
		{"wget -qO- --no-check-certificate 'web/status/302?to=https://web/'", "hello\n", 0},
		{"wget -q web/loop", "wget: too many redirections\n", 1},
	})
}

func TestCurl(t *testing.T) {
	const form = `"application/x-www-form-urlencoded"`
	runScripts(t, []script{
		{"curl web", "hello\n  % Total…\r100     6  100     6    0     0…\n", 0},
		{"curl -si web", "HTTP/1.1 200 OK\r\nContent-Length: 6\r\nContent-Type: text/plain; charset=utf-8\r\n\r\nhello\n", 0},
		{"curl -sI web", "HTTP/1.1 200 OK\r\n…\r\n\r\n", 0},
		{
			"curl -sv web",
			"hello\n*   Trying 10.244.2.5:80...\n…> Host: web\r\n> User-Agent: curl/…> \r\n< HTTP/1.1 200 OK\r\n…intact\n",
			0,
		},
		{"curl -s -w '%{num_connects}\\n' web/watch?once web", "event\n1\nhello\n0\n", 0},
		{"curl -so /dev/null -w '%{http_code} %{remote_ip} 100%%' web/x", "404 10.244.2.5 100%", 0},
		{"curl -sw '%{http_code}' web:81", "000", 7},
		{"curl -so a -O web web/status/200 -D h; cat a 200; grep -c HTTP h", "hello\nOK\n2\n", 0},
		{"curl -sfo a web/x; ls", "", 0},

		{"curl -s -u a:b -H 'Host: h' -d x -d y web/echo/", `POST h/echo/ "Basic YTpi" ` + form + ` "x&y"` + "\n", 0},
		{"seq 2 >f; curl -s -d @f --data-binary @f -X PATCH web/echo/", `PATCH web/echo/ "" ` + form + ` "12&1\n2\n"` + "\n", 0},
		{"echo {} | curl -s --json @- web/echo/", `POST web/echo/ "" "application/json" "{}\n"` + "\n", 0},
		{"echo x >f; curl -sT f web/echo/", `PUT web/echo/f "" "" "x\n"` + "\n", 0},
		{"curl -sG --data-urlencode 'q=a b' web/echo/", `GET web/echo/?q=a+b "" "" ""` + "\n", 0},
		{"curl -s --resolve shop.com:80:10.244.2.5 shop.com/echo/", "GET shop.com/echo/ …", 0},
		{"curl -sL -u a:b -d x web/status/302?to=http://alias/echo/", `GET alias/echo/ "" "" ""` + "\n", 0},
		{"curl -sL -u a:b -d x web/status/307?to=/echo/", `POST web/echo/ "Basic YTpi" ` + form + ` "x"` + "\n", 0},

		{"curl -s --cacert /cert https://web", "hello\n", 0},
		{"curl -sk --cert /cert --key /key https://web/user", "CN=web\n", 0},
		{"curl -sS https://web", "curl: (60) SSL certificate problem: self-signed certificate\nMore details…", 60},
		{"curl -sS --cacert /cert https://alias", "curl: (60) SSL: no alternative certificate subject name…", 60},
		{"curl -sS --cacert /no https://web", "curl: (77) error setting certificate file: /no\n", 77},
		{"curl -sSk --cert /cert https://web", "curl: (58) unable to set private key file: '/cert' type PEM\n", 58},
		{"curl -sS https://web:80", "curl: (35) …wrong version number\n", 35},
		{"curl -sk https://web/watch >f & until grep -s event f; do sleep 0.01; done", "event\n", 0},

		{"curl -sS nowhere", "curl: (6) Could not resolve host: nowhere\n", 6},
		{"curl -sS web:81", "curl: (7) Failed to connect to web port 81 after … ms: Couldn't connect to server\n", 7},
		{"curl -sS web/short", "curl: (18) transfer closed with 10 bytes remaining to read\n", 18},
		{"curl -sSf web/x", "curl: (22) The requested URL returned error: 404\n", 22},
		{"curl -s --fail-with-body web/status/500", "Internal Server Error\n", 22},
		{"curl -sSo /no/f web", "curl: (23) Failure writing output to destination\n", 23},
		{"curl -sSm 0.1 10.9.9.9", "curl: (28) Connection timed out after … milliseconds\n", 28},
		{
			"curl -sS --connect-timeout 0.1 10.9.9.9",
			"curl: (28) Failed to connect to 10.9.9.9 port 80 after … ms: Timeout was reached\n",
			28,
		},
		{"curl -sm 0.1 web/hang", "", 28},
		{"curl -sm 0.1 telnet://web:80", "", 28},
		{"curl -sSL web/loop", "curl: (47) Maximum (50) redirects followed\n", 47},
		{"curl -sS web/close", "curl: (52) Empty reply from server\n", 52},
		{"curl -s --retry 2 --retry-delay 0.01 web/status/503", strings.Repeat("Service Unavailable\n", 3), 0},
		{"curl -sS web:x", "curl: (3) URL using bad/illegal format or missing URL\n", 3},
		{"curl -m x web", "curl: option -m: expected a proper numerical parameter\ncurl: try…", 2},
		{"curl -s https://kubernetes.io", "a connection to kubernetes.io" + outside, 127},
		{"curl --http2 web", "curl --http2: not simulated…", 127},
	})
}

func TestNetcatAndPing(t *testing.T) {
	const wait = " & until netstat -ln | grep -q :99; do sleep 0.01; done; "
	runScripts(t, []script{
		{"nc -zv web 80", "web (10.244.2.5:80) open\n", 0},
		{"nc -z web 81", "", 1},
		{"nc -zvv web 81", "nc: web (10.244.2.5:81): Connection refused\n", 1},
		{"nc -zvw1 dropped 80", "nc: dropped (10.9.9.9:80): Connection timed out\n", 1},
		{"nc -zu web 54", "", 1},
		{"nc -lkp 99 -e echo hi" + wait + "nc localhost 99; nc localhost 99", "hi\nhi\n", 0},
		{
			"nc -lup 99 >f" + wait + "echo hi | nc -u localhost 99 & until grep hi f; do sleep 0.01; done",
			"hi\n",
			0,
		},
		{
			"(printf 'GET / HTTP/1.0\\n\\n'; until grep -qs foreign f; do sleep 0.01; done) | telnet web 80 >f; cat f",
			"Connected to web\nHTTP/1.0 200 OK…hello\nConnection closed by foreign host\r\n",
			0,
		},
		{
			"ping -c1 web",
			"PING web (10.244.2.5): 56 data bytes\n64 bytes from 10.244.2.5: seq=0 ttl=62 time=… 0% packet loss\nround-trip…",
			0,
		},
		{"ping -c1 -W1 dropped", "PING …1 packets transmitted, 0 packets received, 100% packet loss\n", 1},
	})
}

func TestDNSTools(t *testing.T) {
	const (
		web     = "web.default.svc.cluster.local"
		server  = "Server:\t\t10.244.2.5\nAddress:\t10.244.2.5:53\n\n"
		bind    = "Server:\t\t10.244.2.5\nAddress:\t10.244.2.5#53\n\n"
		old     = "Server:    10.244.2.5\nAddress 1: 10.244.2.5 " + web + "\n\n"
		address = "Name:\t" + web + "\nAddress: 10.244.2.5\n\n"
	)
	runScripts(t, []script{
		{"nslookup " + web, server + address + "\n", 0},
		{"nslookup -type=a web", server + address + "** server can't find web.svc.cluster.local: NXDOMAIN\n\n…", 1},
		{"nslookup web.default", server + strings.Repeat("** server can't find web.default: NXDOMAIN\n\n", 2), 1},
		{"nslookup -type=srv _http._tcp." + web, server + "_http._tcp." + web + "\tservice = 0 100 80 " + web + "\n\n", 0},
		{"nslookup 10.244.2.5", server + "5.2.244.10.in-addr.arpa\tname = " + web + "\n\n", 0},
		{"nslookup -timeout=1 web 10.9.9.9", ";; connection timed out; no servers could be reached\n\n", 1},
		{"nslookup google.com", "a lookup of google.com" + outside, 127},
		{"nslookup-1.28 web.default", old + "Name:      web.default\nAddress 1: 10.244.2.5 " + web + "\n", 0},
		{"nslookup-1.28 x", old + "nslookup-1.28: can't resolve 'x'\n", 1},
		{"bind-nslookup web.default", bind + address, 0},
		{"bind-nslookup x", bind + "** server can't find x: NXDOMAIN\n\n", 1},

		{"dig +short web", "", 0},
		{"dig +short +search alias", web + ".\n10.244.2.5\n", 0},
		{"dig +short +search many | wc -l", "60\n", 0},
		{"dig +short -t srv _http._tcp." + web, "0 100 80 " + web + ".\n", 0},
		{"dig +noall +answer @web " + web, web + ". 30 IN\tA\t10.244.2.5\n", 0},
		{
			"dig +noall +question +answer -x 10.244.2.5",
			";5.2.244.10.in-addr.arpa.\tIN\tPTR\n5.2.244.10.in-addr.arpa. 30\tIN\tPTR\t" + web + ".\n",
			0,
		},
		{"dig web", "\n; <<>> DiG …status: NXDOMAIN…;; flags: qr aa rd; QUERY: 1, ANSWER: 0,…;web.\t\t\t\tIN\tA\n\n;; Query time…", 0},
		{
			"dig @127.0.0.1 +tries=1 web",
			";; communications error to 127.0.0.1#53: connection refused\n…;; no servers could be reached\n",
			9,
		},
		{"host alias", "alias.default.svc.cluster.local is an alias for " + web + ".\n" + web + " has address 10.244.2.5\n", 0},
		{"host -t mx web", web + " has no MX record\n", 0},
		{"host x", "Host x not found: 3(NXDOMAIN)\n", 1},
	})
}

func TestShowingTheNetwork(t *testing.T) {
	runScripts(t, []script{
		{"ip -o a s eth0", "2: eth0    inet 10.244.1.2/24 brd 10.244.1.255 scope global eth0\\ …", 0},
		{"ip r", "default via 10.244.1.1 dev eth0 \n10.244.1.0/24 dev eth0 scope link  src 10.244.1.2 \n", 0},
		{"ifconfig eth0", "eth0 …inet addr:10.244.1.2  Bcast:10.244.1.255  Mask:255.255.255.0\n…", 0},
		{"route -n | tail -1", "10.244.1.0      0.0.0.0         255.255.255.0   U     0      0        0 eth0\n", 0},
		{"nc -lp 97 & until netstat -tlnp | grep :97; do sleep 0.01; done", "tcp …0.0.0.0:97 … LISTEN      2/nc\n", 0},
		{
			"nc -lp 99 & until ss -tlnp | grep :99; do sleep 0.01; done",
			`LISTEN …0.0.0.0:99 …0.0.0.0:*    users:(("nc",pid=2))` + "\n",
			0,
		},
	})
}
