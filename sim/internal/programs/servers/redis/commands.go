package redis

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A command is the function for one of Redis's commands, with what it needs.
type command struct {
	run              func(c *client, args []string) any
	minArgs, maxArgs int
	kind             string // what its first argument must be the key of, or ""
	effect           effect
}

type effect int

const (
	reads   effect = iota
	changes        // it changes the data, and is allowed at maxmemory
	adds
)

const many = 1 << 30

var commands = sync.OnceValue(func() map[string]command {
	return map[string]command{
		"auth":     {auth, 1, 2, "", reads},
		"bgsave":   {backgroundSave, 0, 0, "", reads},
		"config":   {configCommand, 1, many, "", reads},
		"echo":     {ping, 1, 1, "", reads},
		"info":     {info, 0, many, "", reads},
		"lastsave": {lastSave, 0, 0, "", reads},
		"ping":     {ping, 0, 1, "", reads},
		"role":     {role, 0, 0, "", reads},
		"save":     {save, 0, 0, "", reads},
		"select":   {selectDatabase, 1, 1, "", reads},
		"shutdown": {shutdown, 0, 1, "", reads},

		"dbsize":    {databaseSize, 0, 0, "", reads},
		"del":       {del, 1, many, "", changes},
		"exists":    {exists, 1, many, "", reads},
		"expire":    {expireIn(time.Second), 2, many, "", changes},
		"flushall":  {flushAll, 0, 1, "", changes},
		"flushdb":   {flushDatabase, 0, 1, "", changes},
		"keys":      {keys, 1, 1, "", reads},
		"persist":   {persist, 1, 1, "", changes},
		"pexpire":   {expireIn(time.Millisecond), 2, many, "", changes},
		"pexpireat": {expireAt, 2, 2, "", changes},
		"pttl":      {timeToLive(time.Millisecond), 1, 1, "", reads},
		"ttl":       {timeToLive(time.Second), 1, 1, "", reads},
		"type":      {typeOf, 1, 1, "", reads},
		"unlink":    {del, 1, many, "", changes},

		"append": {appendText, 2, 2, "string", adds},
		"decr":   {increment(-1), 1, 1, "string", adds},
		"decrby": {increment(-1), 2, 2, "string", adds},
		"get":    {get, 1, 1, "string", reads},
		"incr":   {increment(1), 1, 1, "string", adds},
		"incrby": {increment(1), 2, 2, "string", adds},
		"mget":   {getMany, 1, many, "", reads},
		"mset":   {setMany, 2, many, "", adds},
		"set":    {set, 2, many, "", adds},
		"setex":  {setWithExpiry, 3, 3, "", adds},
		"setnx":  {setIfMissing, 2, 2, "", adds},
		"strlen": {textLength, 1, 1, "string", reads},

		"lindex": {listIndex, 2, 2, "list", reads},
		"llen":   {itemCount, 1, 1, "list", reads},
		"lpop":   {popLeft, 1, 2, "list", changes},
		"lpush":  {pushLeft, 2, many, "list", adds},
		"lrange": {listRange, 3, 3, "list", reads},
		"rpop":   {popRight, 1, 2, "list", changes},
		"rpush":  {pushRight, 2, many, "list", adds},

		"hdel":    {removeItems, 2, many, "hash", changes},
		"hexists": {hasItem, 2, 2, "hash", reads},
		"hget":    {hashGet, 2, 2, "hash", reads},
		"hgetall": {hashGetAll, 1, 1, "hash", reads},
		"hkeys":   {allItems, 1, 1, "hash", reads},
		"hlen":    {itemCount, 1, 1, "hash", reads},
		"hmset":   {hashSetMany, 3, many, "hash", adds},
		"hset":    {hashSet, 3, many, "hash", adds},

		"sadd":      {setAdd, 2, many, "set", adds},
		"scard":     {itemCount, 1, 1, "set", reads},
		"sismember": {hasItem, 2, 2, "set", reads},
		"smembers":  {allItems, 1, 1, "set", reads},
		"srem":      {removeItems, 2, many, "set", changes},
	}
})

// otherCommands are those that only the real server has.
const otherCommands = `acl asking bgrewriteaof bitcount bitfield bitop bitpos blmove blmpop blpop brpop brpoplpush bzmpop
	bzpopmax bzpopmin client cluster command copy debug discard dump eval evalsha exec expireat expiretime failover fcall
	function geoadd geodist geohash geopos georadius geosearch getbit getdel getex getrange getset hello hexpire hincrby
	hincrbyfloat hmget hrandfield hscan hsetnx hstrlen httl hvals incrbyfloat latency lcs linsert lmove lmpop lolwut lpos
	lpushx lrem lset ltrim memory migrate module monitor move msetnx multi object pexpiretime pfadd pfcount pfmerge psetex
	psubscribe psync publish pubsub punsubscribe randomkey readonly readwrite rename renamenx replconf replicaof reset restore
	rpoplpush rpushx scan script sdiff sdiffstore setbit setrange sinter sintercard sinterstore slaveof slowlog smismember
	smove sort spop spublish srandmember sscan ssubscribe subscribe substr sunion sunionstore swapdb sync time touch
	unsubscribe unwatch wait watch xack xadd xautoclaim xclaim xdel xgroup xinfo xlen xpending xrange xread xreadgroup
	xrevrange xtrim zadd zcard zcount zdiff zincrby zinter zinterstore zlexcount zmpop zmscore zpopmax zpopmin zrandmember
	zrange zrangebylex zrangebyscore zrank zrem zremrangebyrank zremrangebyscore zrevrange zrevrangebyscore zrevrank zscan
	zscore zunion zunionstore`

const (
	notAnInteger failure = "ERR value is not an integer or out of range"
	syntaxError  failure = "ERR syntax error"
)

func wrongArguments(name string) failure {
	return failure("ERR wrong number of arguments for '" + name + "' command")
}

// execute runs a command, and returns the reply.
func (c *client) execute(words []string) any {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.process.Work(commandCost)
	name, args := strings.ToLower(words[0]), words[1:]
	command, isKnown := commands()[name]
	switch {
	case !isKnown && isListed(name, otherCommands):
		return notSimulated("the command " + strings.ToUpper(name))
	case !isKnown:
		return unknownCommand(words)
	case len(args) < command.minArgs || len(args) > command.maxArgs:
		return wrongArguments(name)
	}
	if refusal := c.refusal(name, command); refusal != "" {
		return refusal
	}
	if command.kind != "" {
		if e := c.find(args[0]); e != nil && e.kind != command.kind {
			return failure("WRONGTYPE Operation against a key holding the wrong kind of value")
		}
	}
	reply := command.run(c, args)
	if _, hasFailed := reply.(failure); command.effect != reads && !hasFailed && reply != nil {
		c.recordCommand(words)
	}
	return reply
}

// refusal returns why the server does not run a command at the moment, or "".
func (c *client) refusal(name string, command command) failure {
	hasPassword := c.config.get("requirepass") != ""
	switch {
	case c.isLoading:
		return ""
	case !c.isLocal && !hasPassword && c.config.get("protected-mode") == "yes":
		return "DENIED Redis is running in protected mode because protected mode is enabled and no password is set for the default user."
	case hasPassword && !c.isAuthenticated && name != "auth":
		return "NOAUTH Authentication required."
	case (command.effect != reads || name == "ping") && c.cannotSave():
		return "MISCONF Redis is configured to save RDB snapshots, but it's currently unable to persist to disk."
	case command.effect != reads && c.appendError != nil && c.rewriteAppendOnlyFile() != nil:
		return failure("MISCONF Errors writing to the AOF file: " + c.appendError.Error())
	case command.effect == adds && !c.makeRoom():
		return "OOM command not allowed when used memory > 'maxmemory'."
	}
	return ""
}

func unknownCommand(words []string) failure {
	text := fmt.Sprintf("ERR unknown command '%.128s', with args beginning with: ", words[0])
	for _, arg := range words[1:min(len(words), 16)] {
		text += fmt.Sprintf("'%.128s' ", arg)
	}
	return failure(text)
}

func parseInteger(text string) (int64, bool) {
	number, err := strconv.ParseInt(text, 10, 64)
	return number, err == nil && strconv.FormatInt(number, 10) == text
}

// count returns 1 for true and 0 for false, which is how Redis replies with either.
func count(isTrue bool) int {
	if isTrue {
		return 1
	}
	return 0
}
