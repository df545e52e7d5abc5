// Package limits weighs a request's body before it is decoded.
//
// Its size in bytes says little. "{}," is three bytes and decodes to a container of four hundred, and ten lines of YAML
// aliases stand for a billion values. So each format is first skimmed, without building anything.
package limits

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/encoding/protowire"
)

// The limits.
const (
	Bytes   = 3 << 20
	Values  = 100_000
	Depth   = 200
	Entries = 10_000 // of one list or map, which take quadratic time to merge

	yamlMarks = 4 * Values
)

// An Error says which limit a body has passed.
type Error string

func (e Error) Error() string { return string(e) }

var (
	errTooMany = Error(fmt.Sprintf("the body has more than %d values", Values))
	errTooLong = Error(fmt.Sprintf("the body has a list or map of more than %d entries", Entries))
	errTooDeep = Error(fmt.Sprintf("the body is nested more than %d deep", Depth))
	errAliases = Error(fmt.Sprintf("the body's aliases expand to more than %d bytes", Bytes))
	errMarks   = Error(fmt.Sprintf("the body has more than %d lines and punctuation marks: send it as JSON", yamlMarks))
)

// CheckJSON counts the brackets and commas outside strings.
func CheckJSON(body []byte) error {
	var entries [Depth + 2]int // so far, of each list or map that is open
	values, depth, inString := 0, 0, false
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
			continue
		case c == '{' || c == '[':
			values, depth = values+1, depth+1
			entries[depth] = 1
		case c == '}' || c == ']':
			depth = max(depth-1, 0)
		case c == ',':
			values, entries[depth] = values+1, entries[depth]+1
		}
		switch {
		case depth > Depth:
			return errTooDeep
		case entries[depth] > Entries:
			return errTooLong
		case values > Values:
			return errTooMany
		}
	}
	return nil
}

// CheckYAML measures the documents as they would be with their aliases written out. It also fails on bad syntax.
func CheckYAML(body []byte) error {
	// YAML cannot be skimmed without parsing it. But every value needs one of these, which bounds the cost of that.
	marks := 0
	for _, mark := range []byte("\n\r,:?[{") {
		marks += bytes.Count(body, []byte{mark})
	}
	if marks+bytes.Count(body, []byte("- ")) > yamlMarks {
		return errMarks
	}
	var weight scale
	for decoder := yaml.NewDecoder(bytes.NewReader(body)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := weight.addYAML(&document, 0); err != nil {
			return err
		}
	}
}

// CheckProtobuf counts the fields that are strings or messages.
func CheckProtobuf(body []byte) (err error) {
	var weight scale
	eachField(bytes.TrimPrefix(body, protobufMagic), 0, func([]byte) bool {
		err = weight.add(0, 0)
		return err == nil
	})
	return err
}

var protobufMagic = []byte("k8s\x00")

// eachField visits strings and messages, until visit returns false. It takes for a message whatever reads as one,
// since only the schema tells the two apart. No kind is nested to the limit, so what lies beyond must be a string.
func eachField(message []byte, depth int, visit func([]byte) bool) bool {
	for len(message) > 0 && depth < Depth {
		_, kind, length := protowire.ConsumeField(message)
		if length < 0 {
			break
		}
		if kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(message)
			if inner, _ := protowire.ConsumeBytes(message[tag:]); !visit(inner) || !eachField(inner, depth+1, visit) {
				return false
			}
		}
		message = message[length:]
	}
	return true
}

type scale struct{ values, bytes int }

func (s *scale) add(size, depth int) error {
	s.values, s.bytes = s.values+1, s.bytes+size
	switch {
	case depth > Depth:
		return errTooDeep
	case s.values > Values:
		return errTooMany
	case s.bytes > Bytes:
		return errAliases
	}
	return nil
}

func (s *scale) addYAML(node *yaml.Node, depth int) error {
	if node.Alias != nil {
		node = node.Alias
	}
	if len(node.Content) > 2*Entries || node.Kind == yaml.SequenceNode && len(node.Content) > Entries {
		return errTooLong
	}
	err := s.add(len(node.Value), depth)
	for i := 0; i < len(node.Content) && err == nil; i++ {
		err = s.addYAML(node.Content[i], depth+1)
	}
	return err
}
