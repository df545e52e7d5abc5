package mysql

import (
	"crypto/sha1"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
)

// This is the part of MySQL's protocol that is needed to log in. The server greets first, and the client answers with
// its user and a proof of its password.
const (
	greetingMark = "\x0a"
	errorMark    = "\xff"
	okPacket     = "\x00\x00\x00\x02\x00\x00\x00"
	quitCommand  = "\x01"
	pingCommand  = "\x0e"

	// capabilities says that a login has the form of protocol 4.1, and names a database.
	capabilities = "\x09\x82"
	// A real server makes up a challenge for each connection. Nobody can listen in on a simulated one.
	challenge = "simulatedchallenge20"
	// loginHeaderSize is where the user's name begins.
	loginHeaderSize = 32
)

// A session sends and receives packets. Each has three bytes of length, and a sequence number.
type session struct {
	conn     net.Conn
	sequence byte
}

// send ignores errors, because the next receive reports them.
func (s *session) send(packet string) {
	header := binary.LittleEndian.AppendUint32(nil, uint32(len(packet))|uint32(s.sequence)<<24)
	s.sequence++
	_, _ = s.conn.Write(append(header, packet...))
}

func (s *session) receive() (string, error) {
	const maxLength = 16 << 10
	var header uint32
	if err := binary.Read(s.conn, binary.LittleEndian, &header); err != nil {
		return "", err
	}
	length := header & (1<<24 - 1)
	if length > maxLength {
		return "", errors.New("packet too large")
	}
	s.sequence = byte(header>>24) + 1
	packet := make([]byte, length)
	_, err := io.ReadFull(s.conn, packet)
	return string(packet), err
}

func (s *session) sendError(number uint16, state, message string) {
	s.send(string(binary.LittleEndian.AppendUint16([]byte(errorMark), number)) + "#" + state + message)
}

// A failure is an error of the server or of the client, with MySQL's number for it.
type failure struct {
	number         uint16
	state, message string
}

func (f *failure) String() string {
	return fmt.Sprintf("ERROR %d (%s): %s", f.number, f.state, f.message)
}

// parseFailure returns nil for a packet that is not an error.
func parseFailure(packet string) *failure {
	if len(packet) < len("\xffnn#28000") || !strings.HasPrefix(packet, errorMark) {
		return nil
	}
	return &failure{binary.LittleEndian.Uint16([]byte(packet[1:3])), packet[4:9], packet[9:]}
}

func greeting(version string) string {
	const connectionID, characterSetAndStatus = "\x01\x00\x00\x00", "\x21\x02\x00"
	return greetingMark + version + "\x00" + connectionID + challenge[:8] + "\x00" + capabilities + characterSetAndStatus +
		strings.Repeat("\x00", 13) + challenge[8:] + "\x00"
}

type login struct{ user, proof, database string }

func (l login) packet() string {
	header := capabilities + strings.Repeat("\x00", loginHeaderSize-len(capabilities))
	return header + l.user + "\x00" + string(rune(len(l.proof))) + l.proof + l.database + "\x00"
}

func parseLogin(packet string) (l login, isValid bool) {
	user, rest, _ := strings.Cut(packet[min(loginHeaderSize, len(packet)):], "\x00")
	if rest == "" || int(rest[0]) >= len(rest) {
		return l, false
	}
	end := 1 + int(rest[0])
	l.user, l.proof = user, rest[1:end]
	const namesDatabase = 0x08
	if packet[0]&namesDatabase != 0 {
		l.database, _, _ = strings.Cut(rest[end:], "\x00")
	}
	return l, true
}

// proofOf returns what the method mysql_native_password sends for a password.
func proofOf(password string) string {
	if password == "" {
		return ""
	}
	once := sha1.Sum([]byte(password))
	twice := sha1.Sum(once[:])
	proof := sha1.Sum(append([]byte(challenge), twice[:]...))
	subtle.XORBytes(proof[:], proof[:], once[:])
	return string(proof[:])
}
