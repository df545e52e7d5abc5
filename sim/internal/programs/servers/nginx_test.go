package servers_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

const (
	defaultConf = "/etc/nginx/conf.d/default.conf"
	nginxReady  = "start worker process "
)

func nginxWith(conf string) spec {
	return spec{image: "nginx", files: map[string]string{defaultConf: conf}}
}

func TestNginxImagesServeTheirPage(t *testing.T) {
	for _, image := range []string{"nginx", "nginx:alpine", "nginx:1.14.2", "nginx:1.16.1-alpine", "registry.k8s.io/nginx-slim:0.24"} {
		c := start(t, spec{image: image}).waitForPort(80)
		c.wantAnswer(80, "GET /", "200 Welcome to nginx!")
		c.wantAnswer(8080, "GET /", "Connection refused")
		c.wantAnswer(80, "GET /nope\nUser-Agent: test", "404 404 Not Found")
		c.waitForLog(`open() "/usr/share/nginx/html/nope" failed (2: No such file or directory), client: 10.244.1.3, server: localhost`)
		c.waitForLog(` +0000] "GET /nope HTTP/1.1" 404 153 "-" "test" "-"`)
		c.SendSignal(kernel.SIGTERM)
		c.wantExit(0, "")
	}
	unprivileged := spec{image: "nginxinc/nginx-unprivileged", user: &memfs.User{UID: 1234}, isReadOnly: true,
		volumes: map[string]*memfs.File{"/tmp": worldWritableDir(t)}}
	start(t, unprivileged).waitForLog(nginxReady).wantAnswer(8080, "GET /", "200 Welcome to nginx!")
	start(t, spec{image: "nginx:1.16.1"}).wantScript("nginx -v", "nginx version: nginx/1.16.1\n")
}

func worldWritableDir(t *testing.T) *memfs.File {
	dir := memfs.NewDir()
	check(t, memfs.NewTree(dir).Admin().Chmod("/", 0o777))
	return dir
}

func TestNginxFailsAsItsImageDoes(t *testing.T) {
	const mkdir = `nginx: [emerg] mkdir() "/var/cache/nginx/client_temp" failed `
	start(t, spec{image: "nginx", user: &memfs.User{UID: 1000}}).wantExit(1, mkdir+"(13: Permission denied)")
	start(t, spec{image: "nginx", isReadOnly: true}).wantExit(1, mkdir+"(30: Read-only file system)")
	start(t, spec{image: "nginx", user: &memfs.User{}}).wantExit(1, `chown("/var/cache/nginx/client_temp", 101) failed (1: Operation not`)
	start(t, spec{image: "nginx", memoryLimit: 4 << 20}).wantExit(137, "")
	start(t, spec{image: "nginx", command: []string{"nginx"}}).wantExit(0, nginxReady)
	start(t, spec{image: "nginx", args: []string{"ngnix"}}).wantExit(127, "exec: ngnix: not found")
	emptyEtc := spec{image: "nginx", volumes: map[string]*memfs.File{"/etc/nginx": memfs.NewDir()}}
	start(t, emptyEtc).wantExit(1, `open() "/etc/nginx/nginx.conf" failed (2: No such file or directory)`)
}

func TestNginxFailsIfItsPortIsTaken(t *testing.T) {
	t.Parallel()
	first := start(t, spec{image: "nginx"}).waitForPort(80)
	second := start(t, spec{image: "nginx", pod: first.Network})
	second.waitForLog("nginx: [emerg] bind() to 0.0.0.0:80 failed (98: Address already in use)").wantExit(1, "still could not bind()")
}

// nginxMistakes has the content of a server block, and the message of nginx 1.22 for it.
var nginxMistakes = [][2]string{
	{"listen 80\nserver_name x;", `invalid parameter "server_name"`},
	{"root /a\nindex b;", `invalid number of arguments in "root" directive`},
	{"root /a", `unexpected "}"`},
	{"location / {", `unexpected end of file, expecting "}"`},
	{"lisen 80;", `unknown directive "lisen"`},
	{"proxy_pas http://a;", `unknown directive "proxy_pas"`},
	{"proxy_pass http://a;", `"proxy_pass" directive is not allowed here`},
	{"events {}", `"events" directive is not allowed here`},
	{"location /;", `directive "location" has no opening "{"`},
	{"root a; root b;", `"root" directive is duplicate`},
	{"listen 80; listen 80;", `a duplicate listen 0.0.0.0:80`},
	{"listen 99999;", `invalid port in "99999" of the "listen" directive`},
	{"listen ${PORT};", `host not found in "${PORT}" of the "listen" directive`},
	{"listen 80 default_server; } server { listen 80 default_server;", `a duplicate default server for 0.0.0.0:80`},
	{"location / {} location / {}", `duplicate location "/"`},
	{"location ! / {}", `invalid location modifier "!"`},
	{"return abc;", `invalid return code "abc"`},
	{"return 200 $foo;", `unknown "foo" variable`},
	{`return 200 "a"b;`, `unexpected "b"`},
	{"include /nope;", `open() "/nope" failed (2: No such file or directory)`},
	{"access_log /nope/log;", `open() "/nope/log" failed (2: No such file or directory)`},
	{"access_log /dev/null foo;", `unknown log format "foo"`},
	{"listen 443 ssl;", `no "ssl_certificate" is defined for the "listen ... ssl" directive`},
	{"listen 443 ssl; ssl_certificate /a; ssl_certificate_key /b;", `cannot load certificate "/a": BIO_new_file() failed`},
	{"location / { proxy_pass http://nope:80; }", `host not found in upstream "nope"`},
	{"location / { proxy_pass nope; }", `invalid URL prefix`},
	{"} upstream a { server nope:1;", `host not found in upstream "nope:1"`},
	{"error_page 200 /a;", `value "200" must be between 300 and 599`},
	{"sendfile yes;", `invalid value "yes" in "sendfile" directive, it must be "on" or "off"`},
}

func TestNginxRejectsMistakes(t *testing.T) {
	for _, mistake := range nginxMistakes {
		start(t, nginxWith("server {\n"+mistake[0]+"\n}\n")).wantExit(1, "nginx: [emerg] "+mistake[1])
	}
	start(t, nginxWith("server {\n\n  lisen 80;\n}")).wantExit(1, `"lisen" in /etc/nginx/conf.d/default.conf:3`)
}

func TestNginxDeclines(t *testing.T) {
	for _, conf := range []string{
		"map $uri $x { default 1; }",
		"server { if ($uri) { return 404; } }",
		"server { location / { fastcgi_pass a:9000; } }",
		"server { location ~ /(?!a) {} }",
		"server { return 200 $ssl_protocol; }",
		"include /etc/nginx/conf.d/default.conf;",
	} {
		start(t, nginxWith(conf)).wantExit(kernel.ExitNotSimulated, "not simulated")
	}
}

const nginxRoutes = `
upstream pair { server 127.0.0.1:81; server 127.0.0.1:1; server 127.0.0.1:82; }
server { listen 81; return 200 "$request $http_host $http_x_a"; }
server { listen 82; location / { return 200 second; } location /moved { return 302 /there; } }
server { listen 80; server_name a.test *.b.test; return 200 "$server_name $host"; }
server {
	listen 80 default_server;
	root /srv;
	add_header X-Test server;
	location = /exact { return 200 exact; }
	location /exact { return 200 prefix; }
	location ^~ /static/ { alias /srv/dir/; }
	location ~* \.TXT$ { return 200 regex; }
	location ~ ^/user/(?<name>\w+)/(\d+)$ { return 200 "$name $2 $arg_q"; }
	location /nested { location /nested/in { return 200 inner; } return 200 outer; }
	location /app { try_files $uri $uri/ /index.html; }
	location /strict { try_files $uri =410; }
	location /named { try_files $uri @fallback; }
	location @fallback { return 200 "fallback $uri"; }
	location /loop { try_files $uri /loop2; }
	location /list/ { alias /srv/dir/; autoindex on; }
	location /header { add_header X-Test own always; return 404; }
	location /custom { error_page 404 /index.html; }
	location /replaced { error_page 404 =200 /index.html; }
	location /old { rewrite ^/old/(.*)$ /exact?from=$1 permanent; }
	location /inner { rewrite ^ /exact last; }
	location /away { return 301 https://$host$request_uri; }
	location /secret { internal; }
	location /denied { allow 192.168.0.0/16; deny all; }
	location /drop { return 444; }
	location /small { client_max_body_size 1; }
	location /api/ { proxy_pass http://127.0.0.1:81/v1/; }
	location /whole { proxy_pass http://127.0.0.1:81; proxy_set_header Host $host; proxy_set_header X-A $scheme; }
	location /strip { rewrite ^/strip(/.*) $1 break; proxy_pass http://127.0.0.1:81; }
	location /second/ { proxy_pass http://127.0.0.1:82/; }
	location /pair { proxy_pass http://pair; }
	location /down { proxy_pass http://127.0.0.1:1; }
	location /late { set $backend nope; proxy_pass http://$backend; }
}`

var nginxFiles = map[string]string{"/srv/index.html": "home", "/srv/dir/a.txt": "file", "/srv/dir/b": "other"}

// nginxAnswers has requests to nginxRoutes, and the answers of nginx 1.22.
var nginxAnswers = [][2]string{
	{"GET /", "200 server home"},
	{"GET /\nHost: a.test:80", "200 a.test a.test"},
	{"GET /\nHost: x.b.test", "200 a.test x.b.test"},
	{"GET /dir?a=1", "301 http://web/dir/?a=1 server 301 Moved Permanently"},
	{"GET /dir/", "403 403 Forbidden"},
	{"GET /dir/b\nRange: bytes=1-2", "206 server th"},
	{"GET /dir/../dir//b", "200 server other"},
	{"GET /../etc/passwd", "400 400 Bad Request"},
	{"GET /nope/", "404 404 Not Found"},
	{"POST /", "405 405 Not Allowed"},
	{"GET /exact", "200 server exact"},
	{"GET /exactly", "200 server prefix"},
	{"GET /exact/a.txt", "200 server regex"},
	{"GET /static/a.txt", "200 server file"},
	{"GET /user/ann/7?q=x", "200 server ann 7 x"},
	{"GET /nested/in/a", "200 server inner"},
	{"GET /nested/a", "200 server outer"},
	{"GET /app/route", "200 server home"},
	{"GET /strict", "410 410 Gone"},
	{"GET /named/a", "200 server fallback /named/a"},
	{"GET /loop", "500 500 Internal Server Error"},
	{"GET /list/", "200 server Index of /list/"},
	{"GET /header", "404 own 404 Not Found"},
	{"GET /custom", "404 home"},
	{"GET /replaced", "200 server home"},
	{"GET /old/a?b=1", "301 http://web/exact?from=a&b=1 server 301 Moved Permanently"},
	{"GET /inner", "200 server exact"},
	{"GET /away?a", "301 https://web/away?a server 301 Moved Permanently"},
	{"GET /secret", "404 404 Not Found"},
	{"GET /denied", "403 403 Forbidden"},
	{"GET /drop", "no response"},
	{"POST /small\nContent-Length: 999999", "413 413 Request Entity Too Large"},
	{"GET /api", "301 http://web/api/ server 301 Moved Permanently"},
	{"GET /api/a?b", "200 server GET /v1/a?b HTTP/1.0 127.0.0.1:81"},
	{"GET /whole/a%20b", "200 server GET /whole/a%20b HTTP/1.0 web http"},
	{"GET /strip/a", "200 server GET /a HTTP/1.0 127.0.0.1:81"},
	{"GET /second/moved", "302 http://web/second/there server 302 Found"},
	{"GET /pair", "200 server GET /pair HTTP/1.0 pair"},
	{"GET /pair", "200 server second"},
	{"GET /down", "502 502 Bad Gateway"},
	{"GET /late", "502 502 Bad Gateway"},
}

func TestNginxRoutes(t *testing.T) {
	s := nginxWith(nginxRoutes)
	for name, content := range nginxFiles {
		s.files[name] = content
	}
	c := start(t, s).waitForLog(nginxReady)
	for _, answer := range nginxAnswers {
		c.wantAnswer(80, answer[0], answer[1])
	}
	c.waitForLog("connect() failed (111: Connection refused) while connecting to upstream")
	c.wantScript("chmod 600 /srv/dir/b", "")
	c.wantAnswer(80, "GET /dir/b", "403 403 Forbidden")
}

func TestNginxTimesOut(t *testing.T) {
	c := start(t, nginxWith("server { location / { proxy_pass http://10.9.9.9; proxy_connect_timeout 10ms; } }")).waitForPort(80)
	c.wantAnswer(80, "GET /", "504 504 Gateway Time-out")
}

func TestNginxChangesOnlyAtAReload(t *testing.T) {
	c := start(t, nginxWith("server { return 200 old; }")).waitForLog(nginxReady)
	c.wantScript("echo 'server { oops; }' >"+defaultConf+"; nginx -t 2>&1 | tail -n 1",
		"nginx: configuration file /etc/nginx/nginx.conf test failed\n")
	c.SendSignal(kernel.SIGHUP)
	c.waitForLog(`unknown directive "oops"`)
	c.wantScript("echo 'server { listen 81; return 200 new; }' >"+defaultConf+"; nginx -Tq | grep -c '^# configuration file'", "3\n")
	c.wantAnswer(80, "GET /", "200 old")
	c.wantScript("nginx -s reload 2>/dev/null", "")
	c.waitForPort(81).wantAnswer(81, "GET /", "200 new")
	c.waitUntil("port 80 to close", func() bool { return c.ask(80, "GET /") == "Connection refused" })
}

func TestNginxFinishesItsRequestsOnSIGQUIT(t *testing.T) {
	c := start(t, nginxWith("server { location / { proxy_pass http://"+clientAddress+"; } }")).waitForLog(nginxReady)
	backend, err := c.client.Listen("tcp", netip.MustParseAddrPort("0.0.0.0:80"))
	check(t, err)
	answer := make(chan string)
	go func() { answer <- c.ask(80, "GET /") }()
	conn, err := backend.Accept()
	check(t, err)
	c.SendSignal(kernel.SIGQUIT)
	c.waitUntil("the port to close", func() bool {
		return !slices.ContainsFunc(c.Network.Sockets(), func(s kernel.Socket) bool { return !s.Remote.IsValid() })
	})
	_, err = conn.Write([]byte("HTTP/1.0 200 OK\r\nContent-Length: 4\r\n\r\nlate"))
	check(t, err)
	if got := <-answer; got != "200 late" {
		t.Errorf("got %q", got)
	}
	c.wantExit(0, "signal 3 (SIGQUIT) received, shutting down")
}

func TestNginxFillsInTemplates(t *testing.T) {
	files := map[string]string{"/etc/nginx/templates/default.conf.template": "server { listen ${PORT}; return 200 $uri; }"}
	start(t, spec{image: "nginx", env: []string{"PORT=81"}, files: files}).waitForPort(81).wantAnswer(81, "GET /a", "200 /a")
}

func TestNginxLogsToAVolume(t *testing.T) {
	c := start(t, spec{image: "nginx", volumes: map[string]*memfs.File{"/var/log/nginx": memfs.NewDir()}}).waitForPort(80)
	c.wantAnswer(80, "GET /nope", "404 404 Not Found")
	c.wantScript("until grep -q nope /var/log/nginx/access.log; do sleep 0.01; done; grep -c nope /var/log/nginx/error.log", "1\n")
	if strings.Contains(c.log.String(), "nope") {
		t.Errorf("the container's log has the request:\n%s", &c.log)
	}
}

func TestNginxServesHTTPS(t *testing.T) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	check(t, err)
	template := &x509.Certificate{DNSNames: []string{"web"}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	files := map[string]string{
		"/etc/nginx/ssl/nginx.crt": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		"/etc/nginx/ssl/nginx.key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	}
	c := start(t, spec{image: "bprashanth/nginxhttps:1.0", files: files}).waitForPort(443)
	conn, err := c.dial(t.Context(), "tcp", serverAddress+":443")
	check(t, err)
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(files["/etc/nginx/ssl/nginx.crt"]))
	if got := askOn(tls.Client(conn, &tls.Config{RootCAs: trusted, ServerName: "web"}), "GET /"); got != "200 Welcome to nginx!" {
		t.Errorf("got %q", got)
	}
	c.wantAnswer(80, "GET /", "200 Welcome to nginx!")
}

func TestNginxWithTheImagesClients(t *testing.T) {
	c := start(t, spec{image: "nginx:alpine"}).waitForLog(nginxReady)
	c.wantScript("wget -qO- localhost | grep h1; curl -sI localhost/nope | grep -e HTTP -e Server",
		"<h1>Welcome to nginx!</h1>\nHTTP/1.1 404 Not Found\r\nServer: nginx/1.29.1\r\n")
	c.wantScript("ps -o user,args | grep [n]ginx:", "root     nginx: master process nginx -g daemon off;\nnginx    nginx: worker process\n")
}
