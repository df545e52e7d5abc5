package redis

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/lineedit"
	"github.com/orrery-k8s/orrery/sim/internal/programs/resolver"
)

type cli struct {
	process  *kernel.Process
	flags    getopt.CommandLine
	address  string
	database string
	isRaw    bool

	conn net.Conn // nil while it is not connected
	in   *reader
}

// CLI is the program redis-cli. Its exit code is 0 even if the server answers with an error, unless it has the flag -e.
// So the probe "redis-cli ping" passes without the right password.
func CLI(p *kernel.Process) int {
	flags := getopt.Parse(p, "+h= p= a,pass= n= e c raw no-raw no-auth-warning v,version")
	if flags.Has("v") {
		p.Printf("redis-cli %s\n", version(p))
		return 0
	}
	c := &cli{
		process:  p,
		flags:    flags,
		address:  net.JoinHostPort(flags.Value("h", "127.0.0.1"), flags.Value("p", "6379")),
		database: flags.Value("n", "0"),
		isRaw:    flags.Has("raw") || (p.Stdout.Terminal() == nil && !flags.Has("no-raw")),
	}
	if flags.Has("a") && !flags.Has("no-auth-warning") {
		p.Eprintf("Warning: Using a password with '-a' or '-u' option on the command line interface may not be safe.\n")
	}
	if len(flags.Operands) > 0 {
		return c.run(flags.Operands)
	}
	return c.readCommands()
}

// readCommands runs the lines of the standard input, with a prompt if that is a terminal.
func (c *cli) readCommands() int {
	p := c.process
	isInteractive := p.Stdin.Terminal() != nil
	editor := lineedit.Editor{Process: p}
	c.connect()
	for in := newReader(p, p.Stdin); isInteractive || !p.MetNotSimulated(); in.release() {
		readLine := in.line
		if isInteractive {
			p.ForgetNotSimulated()
			readLine = func() (string, error) { return editor.ReadLine(c.prompt()) }
		}
		line, err := readLine()
		words, isValid := splitWords(line)
		switch {
		case err != nil:
			return 0
		case !isValid:
			p.Print("Invalid argument(s)\n")
		case len(words) == 0:
		case isListed(strings.ToLower(words[0]), "quit exit"):
			return 0
		case isListed(strings.ToLower(words[0]), "help ? clear connect"):
			p.NotSimulated("redis-cli: %s", words[0])
		default:
			c.run(words)
		}
	}
	return kernel.ExitNotSimulated
}

func (c *cli) prompt() string {
	switch {
	case c.conn == nil:
		return "not connected> "
	case c.database != "0":
		return c.address + "[" + c.database + "]> "
	}
	return c.address + "> "
}

func (c *cli) connect() {
	p := c.process
	conn, err := resolver.Dial(p.Context(), p, "tcp", c.address)
	if errors.Is(err, kernel.ErrOutside) {
		p.Exit(resolver.DeclineOutside(p, c.address))
	}
	if err != nil {
		p.Eprintf("Could not connect to Redis at %s: %v\n", c.address, err)
		return
	}
	c.conn, c.in = conn, newReader(p, conn)
	if password := c.flags.Value("a", p.Getenv("REDISCLI_AUTH")); password != "" {
		if reply, _ := c.ask("AUTH", password); reply != ok {
			p.Eprintf("AUTH failed: %v\n", reply)
		}
	}
	if c.database != "0" {
		if reply, _ := c.ask("SELECT", c.database); reply != ok {
			p.Eprintf("SELECT %s failed: %v\n", c.database, reply)
		}
	}
}

func (c *cli) ask(words ...string) (any, error) {
	c.in.release()
	out := bufio.NewWriter(c.conn)
	write(out, array(words))
	if err := out.Flush(); err != nil {
		return nil, err
	}
	return c.in.value(0)
}

// run sends a command, prints the reply, and returns the exit code.
func (c *cli) run(words []string) int {
	p, name := c.process, strings.ToLower(words[0])
	if c.conn == nil {
		if c.connect(); c.conn == nil {
			return 1
		}
	}
	reply, err := c.ask(words...)
	if err != nil {
		return c.disconnect(name, err)
	}
	if name == "select" && reply == ok {
		c.database = words[1]
	}
	message, hasFailed := reply.(failure)
	if what, found := strings.CutPrefix(string(message), notSimulatedPrefix); found {
		return p.NotSimulated("redis: %s", what)
	}
	switch {
	case hasFailed && c.flags.Has("e"):
		p.Eprintf("%s\n", message)
		return 1
	case name == "info" && !hasFailed:
		p.Print(formatRaw(reply))
	case c.isRaw:
		p.Print(formatRaw(reply) + "\n")
	default:
		p.Print(formatForPeople(reply, "") + "\n")
	}
	return 0
}

// disconnect handles a command that got no reply.
func (c *cli) disconnect(name string, err error) int {
	_ = c.conn.Close()
	c.conn = nil
	switch {
	case name == "shutdown":
		return 0
	case errors.Is(err, errProtocol):
		c.process.Eprintf("Error: %v\n", err)
	default:
		c.process.Eprintf("Error: Server closed the connection\n")
	}
	return 1
}

func formatRaw(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case failure:
		return string(value) + "\n"
	case []any:
		lines := make([]string, len(value))
		for i, item := range value {
			lines[i] = formatRaw(item)
		}
		return strings.Join(lines, "\n")
	}
	return fmt.Sprint(value)
}

func formatForPeople(value any, indent string) string {
	switch value := value.(type) {
	case nil:
		return "(nil)"
	case failure:
		return "(error) " + string(value)
	case int64:
		return fmt.Sprint("(integer) ", value)
	case string:
		return quote(value)
	case []any:
		if len(value) == 0 {
			return "(empty array)"
		}
		width := len(strconv.Itoa(len(value)))
		lines := make([]string, len(value))
		for i, item := range value {
			lines[i] = fmt.Sprintf("%*d) %s", width, i+1, formatForPeople(item, indent+strings.Repeat(" ", width+2)))
		}
		return strings.Join(lines, "\n"+indent)
	}
	return fmt.Sprint(value)
}

// quote puts a text in double quotes, and escapes each byte that is not printable ASCII.
func quote(text string) string {
	quoted := []byte{'"'}
	for i := range len(text) {
		escaped := strconv.Quote(text[i : i+1])
		quoted = append(quoted, escaped[1:len(escaped)-1]...)
	}
	return string(append(quoted, '"'))
}
