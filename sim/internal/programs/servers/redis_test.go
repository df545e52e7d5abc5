package servers_test

import (
	"strings"
	"testing"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/simtest"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

const redisReady = "Ready to accept connections"

// redisScripts has scripts that run one after the other, and their results with Redis 7.0.
var redisScripts = [][2]string{
	{"redis-cli ping; redis-cli echo 'a b'; redis-cli get a; redis-cli --no-raw get a", "PONG\na b\n\n(nil)\n"},
	{"redis-cli foo a b", "ERR unknown command 'foo', with args beginning with: 'a' 'b' \n\n"},
	{"redis-cli -e get", "ERR wrong number of arguments for 'get' command\n[1]"},
	{"redis-cli -p 1 ping", "Could not connect to Redis at 127.0.0.1:1: Connection refused\n[1]"},
	{"r 'set a 1' 'set a 2 nx' 'incr a' 'decrby a 5' 'append a x' 'incr a' 'strlen a'",
		"OK\n(nil)\n(integer) 2\n(integer) -3\n(integer) 3\n(error) ERR value is not an integer or out of range\n(integer) 3\n"},
	{`r 'mset b "x\ny\x80" c 3' 'mget b no c' 'exists b c no' 'del c no' 'keys b*' 'set "a'`,
		"OK\n1) \"x\\ny\\x80\"\n2) (nil)\n3) \"3\"\n(integer) 2\n(integer) 1\n1) \"b\"\nInvalid argument(s)\n"},
	{"r 'set t 1 ex 0' 'set t 1 zz' 'set t 1 ex 100' 'persist t' 'ttl t' 'expire t -1' 'ttl t' 'type t'",
		"(error) ERR invalid expire time in 'set' command\n(error) ERR syntax error\nOK\n(integer) 1\n(integer) -1\n(integer) 1\n" +
			"(integer) -2\nnone\n"},
	{"r 'lpush l b a' 'rpush l c' 'lrange l 0 -1' 'lpop l' 'rpop l' 'lindex l -1' 'get l' 'lpop l' 'exists l'",
		"(integer) 2\n(integer) 3\n1) \"a\"\n2) \"b\"\n3) \"c\"\n\"a\"\n\"c\"\n\"b\"\n" +
			"(error) WRONGTYPE Operation against a key holding the wrong kind of value\n\"b\"\n(integer) 0\n"},
	{"r 'hset h y 1 x 2' 'hset h y 3' 'hgetall h' 'hdel h y' 'hget h x' 'hlen h' 'hset h a b c'",
		"(integer) 2\n(integer) 0\n1) \"y\"\n2) \"3\"\n3) \"x\"\n4) \"2\"\n(integer) 1\n\"2\"\n(integer) 1\n" +
			"(error) ERR wrong number of arguments for 'hset' command\n"},
	{"r 'sadd s a a b' 'srem s a' 'smembers s' 'sismember s a' 'type s'", "(integer) 2\n(integer) 1\n1) \"b\"\n(integer) 0\nset\n"},
	{"redis-cli -n 1 set a 1; redis-cli -n 1 dbsize; r 'select 16' flushall dbsize 'keys *'",
		"OK\n1\n(error) ERR DB index is out of range\nOK\n(integer) 0\n(empty array)\n"},
	{"r role; redis-cli info replication | grep role", "1) \"master\"\n2) (integer) 0\n3) (empty array)\nrole:master\r\n"},
	{"r 'config set maxmemory 2mb' 'config get maxmemory' 'config set maxmemory 2Mi' 'config get nope'",
		"OK\n1) \"maxmemory\"\n2) \"2097152\"\n" +
			"(error) ERR CONFIG SET failed (possibly related to argument 'maxmemory') - argument must be a memory value\n(empty array)\n"},
	{"r 'config set maxmemory 1' 'set a 1' 'config set maxmemory 0'",
		"OK\n(error) OOM command not allowed when used memory > 'maxmemory'.\nOK\n"},
	{"r 'config set requirepass p' ping; r ping 'auth x' 'auth p' ping; REDISCLI_AUTH=p redis-cli ping",
		"OK\nPONG\n(error) NOAUTH Authentication required.\n(error) WRONGPASS invalid username-password pair or user is disabled.\n" +
			"OK\nPONG\nPONG\n"},
}

// redisFunction sends each of its arguments as a command.
const redisFunction = `r() { printf '%s\n' "$@" | redis-cli --no-raw; }; `

func TestRedisCommands(t *testing.T) {
	c := start(t, spec{image: "redis"}).waitForLog(redisReady)
	for _, script := range redisScripts {
		c.wantScript(redisFunction+script[0], script[1])
	}
	c.wantScript("redis-cli replicaof a 1 || echo failed", "failed\nredis: the command REPLICAOF: not simulated; it needs real containers\n")
}

func TestRedisPrompts(t *testing.T) {
	conf := map[string]string{"/conf/redis.conf": "maxmemory 2mb\nmaxmemory-policy allkeys-lru\n"}
	c := start(t, spec{image: "redis:8.0.2", command: []string{"redis-server", "/conf/redis.conf"}, files: conf}).waitForLog(redisReady)
	var screen simtest.Output
	terminal := kernel.NewTerminal(strings.NewReader("CONFIG GET maxmemory\rexit\r"), &screen)
	_, err := c.Exec(t.Context(), []string{"redis-cli"}, kernel.Stdio{Terminal: terminal})
	check(t, err)
	if got := screen.String(); !strings.Contains(got, "1) \"maxmemory\"\r\n2) \"2097152\"\r\n127.0.0.1:6379> ") {
		t.Errorf("got %q", got)
	}
	c.wantScript(`v=$(printf %100000s); for i in $(seq 20); do redis-cli set k$i "$v"; done | uniq; redis-cli exists k1 k20`, "OK\n1\n")
}

func TestRedisRejectsMistakes(t *testing.T) {
	for args, want := range map[string]string{
		"--foo 1":         ">>> 'foo \"1\"'\nBad directive or wrong number of arguments",
		"--maxmemory 2Mi": "argument must be a memory value",
		"--requirepass":   "wrong number of arguments",
		"--dir /nope":     "No such file or directory",
		"/nope.conf":      "Fatal error, can't open config file '/nope.conf'",
		"--bind 10.9.9.9": "bind: Cannot assign requested address",
	} {
		start(t, spec{image: "redis", args: strings.Fields(args)}).wantExit(1, want)
	}
	start(t, spec{image: "redis", args: []string{"--replicaof", "a", "1"}}).wantExit(kernel.ExitNotSimulated, "not simulated")
	start(t, spec{image: "redis", args: []string{"--daemonize", "yes"}}).wantExit(0, "")
}

func TestRedisFromAnotherPod(t *testing.T) {
	for args, want := range map[string]string{
		"--port 6379":          "PONG\n",
		"--bind 127.0.0.1":     "Could not connec",
		"--protected-mode yes": "DENIED Redis is ",
	} {
		c := start(t, spec{image: "redis:alpine", args: strings.Fields(args)}).waitForLog(redisReady)
		c.startClient("redis").wantScript("redis-cli -h server ping 2>&1 | head -c 16", want)
	}
}

func TestRedisKeepsItsDataOnAVolume(t *testing.T) {
	for _, test := range []struct {
		args   string
		signal kernel.Signal
		want   string
	}{
		{"--appendonly no", kernel.SIGTERM, "2\nx\ny\n1\n"},
		{"--appendonly no", kernel.SIGKILL, "\n\n0\n"},
		{"--appendonly yes", kernel.SIGKILL, "2\nx\ny\n1\n"},
	} {
		s := spec{image: "redis", args: strings.Fields(test.args), volumes: map[string]*memfs.File{"/data": memfs.NewDir()}}
		c := start(t, s).waitForLog(redisReady)
		c.wantScript(redisFunction+"r 'set n 1 ex 999' 'incr n' 'select 2' 'rpush l x y' >/dev/null", "")
		if test.signal == kernel.SIGKILL {
			c.Kill()
		} else {
			c.SendSignal(test.signal)
			c.wantExit(0, "DB saved on disk")
		}
		c = start(t, s).waitForLog(redisReady)
		c.wantScript("redis-cli get n; redis-cli -n 2 lrange l 0 -1; redis-cli persist n", test.want)
	}
}

func TestRedisSavesAtASavePoint(t *testing.T) {
	c := start(t, spec{image: "redis", args: []string{"--save", "0", "2"}}).waitForLog(redisReady)
	c.wantScript("redis-cli set a 1; ls; redis-cli set b 1", "OK\nOK\n")
	c.waitForLog("2 changes in 0 seconds. Saving...").waitForLog("DB saved on disk")
}

func TestRedisDataCountsAsMemory(t *testing.T) {
	c := start(t, spec{image: "redis", memoryLimit: 9 << 20}).waitForLog(redisReady)
	simtest.Exec(t, c.Container, "sh", "-c", `v=$(printf %100000s); while redis-cli rpush l "$v"; do :; done`)
	c.wantExit(137, "")
	if !c.OutOfMemory() {
		t.Error("the container was not killed for its memory")
	}
}
