package httpd

import (
	"bufio"
	"io"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// maxBodyBytes is the size of the largest request that is passed to a program.
const maxBodyBytes = 1 << 20

// runCGI runs a program, and sends its output as the response. The path of the program may be followed by more of the
// request's path. The program learns that, and all else about the request, from environment variables.
func (e *exchange) runCGI(requested, programAndRest string) {
	p := e.process
	program, rest := e.splitProgram(programAndRest)
	size := max(e.request.ContentLength, 0)
	if size > maxBodyBytes {
		p.NotSimulated("a request of more than %d bytes to a CGI program", maxBodyBytes)
		return
	}
	p.Hold(size)
	defer p.Hold(-size)
	body, _ := io.ReadAll(io.LimitReader(e.request.Body, size))
	input, err := p.InputOf(string(body))
	if err != nil {
		return
	}
	defer input.Close()
	output, outputOfChild, err := p.Pipe()
	if err != nil {
		return
	}
	defer output.Close()

	_, _ = p.Start(kernel.Command{
		Args:       p.Args,
		Env:        slices.Concat(p.Env, e.cgiVariables(requested, program, rest)),
		Stdin:      input,
		Stdout:     outputOfChild,
		Background: true,
		Main: func(child *kernel.Process) int {
			err := child.Chdir("." + path.Dir(program))
			if err == nil {
				err = child.Exec([]string{"./" + path.Base(program)})
			}
			e.log(0, "can't execute '%s': %v", path.Base(program), err)
			e.sendNotFound()
			return 1
		},
	})
	_ = outputOfChild.Close()
	e.sendOutput(bufio.NewReader(output))
}

// splitProgram splits a path after its first part that is not a directory.
func (e *exchange) splitProgram(name string) (program, rest string) {
	for i := 1; i < len(name); i++ {
		if name[i] != '/' {
			continue
		}
		if info, err := e.process.Stat("." + name[:i]); err != nil || !info.IsDir() {
			return name[:i], name[i:]
		}
	}
	return name, ""
}

func (e *exchange) cgiVariables(requested, program, rest string) []string {
	r := e.request
	address := e.client.Addr().String()
	if e.isDualStack {
		address = "[" + address + "]"
	}
	variables := []string{
		"GATEWAY_INTERFACE=CGI/1.1",
		"SERVER_PROTOCOL=HTTP/1.1",
		"SERVER_SOFTWARE=busybox httpd/1.35.0",
		"PATH_INFO=" + rest,
		"QUERY_STRING=" + r.URL.RawQuery,
		"REMOTE_ADDR=" + address,
		"REMOTE_PORT=" + strconv.Itoa(int(e.client.Port())),
		"REQUEST_METHOD=" + r.Method,
		"REQUEST_URI=" + requested + e.query(),
		"SCRIPT_FILENAME=" + path.Join(e.process.Dir, program),
		"SCRIPT_NAME=" + program,
	}
	if r.Host != "" {
		variables = append(variables, "HTTP_HOST="+r.Host)
	}
	for name, values := range r.Header {
		variable := strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		if name != "Content-Length" && name != "Content-Type" {
			variable = "HTTP_" + variable
		}
		variables = append(variables, variable+"="+values[len(values)-1])
	}
	return variables
}

// sendOutput sends a program's output. It adds the status line, unless the program has printed its own.
func (e *exchange) sendOutput(output *bufio.Reader) {
	start, _ := output.Peek(len("Status: "))
	if len(start) == 0 {
		return
	}
	if string(start) == "Status: " {
		_, _ = output.Discard(len(start))
		_, _ = io.WriteString(e.conn, "HTTP/1.1 ")
	} else if !strings.HasPrefix(string(start), "HTTP") {
		_, _ = io.WriteString(e.conn, "HTTP/1.1 200 "+http.StatusText(http.StatusOK)+"\r\n")
	}
	_, _ = io.Copy(e.conn, output)
}
