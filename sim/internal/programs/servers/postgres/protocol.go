package postgres

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
)

// A message of PostgreSQL's protocol is a byte for its kind, its length and a body. The client's first has no kind.
const (
	authentication  = "R"
	commandComplete = "C"
	dataRow         = "D"
	errorResponse   = "E"
	passwordMessage = "p"
	query           = "Q"
	readyForQuery   = "Z"
	rowDescription  = "T"
	terminate       = "X"
)

// These begin the bodies of some messages.
const (
	protocolVersion = "\x00\x03\x00\x00"
	asksToEncrypt   = "\x04\xd2"
	isAuthenticated = "\x00\x00\x00\x00"
	needsPassword   = "\x00\x00\x00\x03"
)

const featureNotSupported = "0A000"

var errProtocol = errors.New("invalid message")

// send ignores errors, because the next receive reports them.
func send(w io.Writer, kind, body string) {
	_, _ = w.Write(append(binary.BigEndian.AppendUint32([]byte(kind), uint32(4+len(body))), body...))
}

func receive(r io.Reader) (kind, body string, err error) {
	var first [1]byte
	if _, err := io.ReadFull(r, first[:]); err != nil {
		return "", "", err
	}
	body, err = readBody(r)
	return string(first[:]), body, err
}

func readBody(r io.Reader) (string, error) {
	const maxLength = 16 << 10
	var length uint32
	if err := binary.Read(r, binary.BigEndian, &length); err != nil {
		return "", err
	}
	if length < 4 || length > maxLength {
		return "", errProtocol
	}
	body := make([]byte, length-4)
	_, err := io.ReadFull(r, body)
	return string(body), err
}

// readStartup returns the parameters of a client's first message. Before it, a client may ask for two kinds of encryption.
func readStartup(conn io.ReadWriter) (map[string]string, error) {
	for range 3 {
		body, err := readBody(conn)
		if err != nil || len(body) < len(protocolVersion) {
			return nil, errProtocol
		}
		if strings.HasPrefix(body, asksToEncrypt) {
			_, _ = io.WriteString(conn, "N")
			continue
		}
		parameters := map[string]string{}
		for pair := range slices.Chunk(strings.Split(body[len(protocolVersion):], "\x00"), 2) {
			parameters[pair[0]] = pair[len(pair)-1]
		}
		return parameters, nil
	}
	return nil, errProtocol
}

func sendError(w io.Writer, severity, code, message string) {
	send(w, errorResponse, "S"+severity+"\x00C"+code+"\x00M"+message+"\x00\x00")
}

// describeError returns the severity and the message of an error.
func describeError(body string) string {
	fields := map[byte]string{}
	for field := range strings.SplitSeq(body, "\x00") {
		if field != "" {
			fields[field[0]] = field[1:]
		}
	}
	return fields['S'] + ":  " + fields['M']
}

// sendOne sends the result of "SELECT 1".
func sendOne(w io.Writer) {
	const oneColumn, noTable, integerAsText = "\x00\x01", "\x00\x00\x00\x00\x00\x00", "\x00\x00\x00\x17\x00\x04\xff\xff\xff\xff\x00\x00"
	send(w, rowDescription, oneColumn+"?column?\x00"+noTable+integerAsText)
	send(w, dataRow, oneColumn+"\x00\x00\x00\x011")
	send(w, commandComplete, "SELECT 1\x00")
}
